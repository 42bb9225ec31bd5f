#include "framework/draw/painter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <ranges>
#include "framework/draw/lettering.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr Seconds trail_length{2};
constexpr Seconds trail_step{0.1};
constexpr size_t most_words = 2000;
constexpr int mask_strength = 110;
constexpr float least_point_score = 0.3F;
constexpr Rgb ink{12, 14, 20};
constexpr Rgb white{245, 245, 245};

Rgb colour_of(std::int64_t number) {
  constexpr std::array<Rgb, 10> palette{{{56, 217, 169},
                                         {255, 184, 77},
                                         {106, 176, 255},
                                         {255, 125, 156},
                                         {190, 242, 100},
                                         {196, 155, 255},
                                         {94, 224, 240},
                                         {255, 148, 102},
                                         {250, 224, 90},
                                         {240, 150, 230}}};
  return palette.at(static_cast<std::uint64_t>(number) % palette.size());
}

// The name, the best class of each model, and the texts.
std::vector<std::string> answers(const Findings& found) {
  std::vector<std::string> words;
  if (!found.name.empty()) words.push_back(found.name);
  const std::string* model = nullptr;
  for (const Class& each : found.classes) {
    if (model == nullptr || *model != each.model) words.push_back(each.label);
    model = &each.model;
  }
  for (const Text& each : found.texts) words.push_back(each.text);
  return words;
}

// The overlay's pixels, within its bounds and the canvas.
template <typename T>
std::pair<Stencil, Rect> pixels_of(T overlay, const Canvas& canvas) {
  const Rect at = overlay.bounds.intersection(Box::of(canvas.size())).pixels();
  const Size size{std::max(at.width, 0), std::max(at.height, 0)};
  overlay.move(Affine::shift(-at.x, -at.y), {0, 0, size.width, size.height});
  return {{size, draw_pixels(overlay, size)}, at};
}

// The first class is left as it is: it is the background.
void draw_map(Canvas& canvas, const ClassMap& map) {
  const auto [classes, at] = pixels_of(map, canvas);
  std::array<bool, 256> occurs{};
  for (const std::uint8_t id : *map.cells) occurs[id] = true;
  Stencil region = classes;
  for (std::uint8_t id = 1; id < no_class; ++id) {
    if (!occurs[id]) continue;
    std::ranges::transform(classes.cover, region.cover.begin(),
                           [id](std::uint8_t each) { return each == id ? 255 : 0; });
    canvas.blend(region, at.x, at.y, colour_of(id), mask_strength);
  }
}

}  // namespace

void Painter::draw(Canvas& canvas, FrameResult result) {
  const auto [width, height] = canvas.size();
  if (result.size != canvas.size())
    result.move(Affine::scale(1.0 * width / result.size.width, 1.0 * height / result.size.height),
                {0, 0, width, height});
  const int side = std::min(width, height);
  if (const int size = std::max(12, side / 50); std::exchange(letter_size_, size) != size || words_.size() > most_words)
    words_.clear();
  pen_ = 2 * std::max(1, (side + 180) / 720);
  draw_trails(canvas, result);
  draw_findings(canvas, result);
  for (const Counter& counter : result.counters) draw_counter(canvas, counter);
  draw_words(canvas, answers(result), 0, 0, white);
}

void Painter::draw_findings(Canvas& canvas, const Findings& found) {
  for (const ClassMap& map : found.maps) draw_map(canvas, map);
  for (const Object& object : std::views::reverse(found.objects)) draw_object(canvas, object);
}

void Painter::draw_object(Canvas& canvas, const Object& object) {
  const Rgb colour = colour_of(object.track != 0 ? object.track : object.class_id);
  if (object.mask) {
    auto [stencil, at] = pixels_of(*object.mask, canvas);
    for (auto& cover : stencil.cover) cover *= 255;
    canvas.blend(stencil, at.x, at.y, colour, mask_strength);
  }
  draw_findings(canvas, object.attached);
  const Rect box = object.box.pixels();
  const int pen = object.predicted ? pen_ / 2 : pen_;
  for (const int y : {box.y, box.y + box.height - pen}) canvas.fill({box.x, y, box.width, pen}, colour);
  for (const int x : {box.x, box.x + box.width - pen}) canvas.fill({x, box.y, pen, box.height}, colour);
  for (const auto& [x, y, score] : object.points) {
    if (score >= least_point_score) canvas.line(x, y, x, y, 2 * pen_, colour);
  }
  auto words = answers(object.attached);
  words.insert(words.begin(), {object.label, object.track != 0 ? fmt::format("#{}", object.track)
                                                               : fmt::format("{:.0f}%", 100 * object.score)});
  draw_words(canvas, words, box.x, box.y, colour);
}

void Painter::draw_trails(Canvas& canvas, const FrameResult& result) {
  for (const Object& object : result.objects) {
    if (object.track == 0) continue;
    auto& trail = trails_[object.track];
    const TrackRecord::Step now{object.box.centre_x(), object.box.bottom, result.time};
    if (trail.empty() || now.time - trail.back().time >= trail_step) trail.push_back(now);
    while (now.time - trail.front().time > trail_length) trail.pop_front();
    for (size_t i = 0; i < trail.size(); ++i) {
      const auto& next = i + 1 < trail.size() ? trail[i + 1] : now;
      canvas.line(trail[i].x, trail[i].y, next.x, next.y, pen_, colour_of(object.track));
    }
  }
  std::erase_if(trails_, [&](const auto& entry) {
    return std::chrono::abs(result.time - entry.second.back().time) > trail_length;
  });
}

void Painter::draw_counter(Canvas& canvas, const Counter& counter) {
  const Box frame = Box::of(canvas.size());
  const size_t count = counter.points.size() / 2;
  const auto x = [&](size_t i) { return std::clamp(counter.points[2 * (i % count)], -10.0F, 10.0F) * frame.right; };
  const auto y = [&](size_t i) {
    return std::clamp(counter.points[(2 * (i % count)) + 1], -10.0F, 10.0F) * frame.bottom;
  };
  if (count < 2) return;
  for (size_t i = 0; i < (counter.is_line() ? 1 : count); ++i) canvas.line(x(i), y(i), x(i + 1), y(i + 1), pen_, white);
  const auto [in, out] = counter.total();
  draw_words(canvas,
             {counter.name, counter.is_line() ? fmt::format("in {}  out {}", in, out) : fmt::to_string(in - out)},
             static_cast<int>(x(0)), static_cast<int>(y(0)), white);
}

void Painter::draw_words(Canvas& canvas, const std::vector<std::string>& words, int x, int y, Rgb colour) {
  if (words.empty()) return;
  const int gap = letter_size_ / 3;
  Rect plate{0, 0, gap, letter_size_ * 13 / 20 * 2};
  for (const auto& text : words) {
    static const auto letter =
        library_function<decltype(fovea_letter)>(library_dir() / "libfovea-lettering.so", "fovea_letter");
    const auto [word, is_new] = words_.try_emplace(text);
    if (is_new) letter(as_utf8(text), letter_size_, word->second.stencil, word->second.top);
    plate.width += word->second.stencil.size.width + gap;
  }
  plate.x = std::max(0, std::min(x, canvas.size().width - plate.width));
  plate.y = std::max(0, y - plate.height);
  canvas.fill(plate, colour);
  x = plate.x + gap;
  for (const auto& text : words) {
    const Word& word = words_.at(text);
    canvas.blend(word.stencil, x, plate.y + word.top, ink);
    x += word.stencil.size.width + gap;
  }
}

}  // namespace fovea
