#include "framework/model/view_plan.hpp"

#include <algorithm>
#include <cmath>

#include "framework/result/best_view.hpp"
#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

// Eyes, nose and corners of the mouth, from the picture's left, where ArcFace and its successors were trained to have
// them in 112x112 pixels.
constexpr std::array face_places{38.2946F, 51.6963F, 73.5318F, 51.5014F, 56.0252F,
                                 71.7366F, 41.5493F, 92.3655F, 70.7299F, 92.2041F};
constexpr double face_side = 112;

// Names the key in what `read` throws.
template <typename Read>
auto reading(const Settings& settings, const char* key, const Read& read) {
  try {
    return read(key);
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}: {}", settings.origin(key), key, error.what());
  }
}

std::vector<Point> read_places(const std::vector<std::string>& words, Size input) {
  const bool is_face = words.size() == 1 && lower_case(words[0]) == "face";
  std::vector<float> numbers(face_places.begin(), is_face ? face_places.end() : face_places.begin());
  for (const auto& word : std::span(words).subspan(is_face ? 1 : 0)) {
    const auto number = to_number(word);
    if (!number) throw ConfigError("'{}' is not a number or face", word);
    numbers.push_back(static_cast<float>(*number));
  }
  if (numbers.size() % 2 != 0 || numbers.size() == 2) throw ConfigError("it takes an x and a y for two or more points");
  const bool fractions = std::ranges::all_of(numbers, [](float number) { return number <= 1; });
  const double side = is_face ? face_side : 1;
  const Affine scale = is_face || fractions ? Affine::scale(input.width / side, input.height / side) : Affine{};
  std::vector<Point> places;
  for (size_t i = 0; i < numbers.size(); i += 2) places.emplace_back(numbers[i] * scale.xx, numbers[i + 1] * scale.yy);
  return places;
}

std::vector<int> read_levels(const std::vector<float>& numbers) {
  std::vector<int> levels(numbers.begin(), numbers.end());
  if (!std::ranges::equal(levels, numbers,
                          [](int level, float number) { return static_cast<float>(level) == number; })) {
    throw ConfigError("levels are whole numbers");
  }
  std::ranges::sort(levels);
  levels.erase(std::ranges::unique(levels).begin(), levels.end());
  return levels;
}

void check_combination(const Settings& settings) {
  if (settings.text("tiles").contains('x')) {
    throw ConfigError("{}: `tiles` takes pyramid levels, such as 0 or 0,4, and not a grid; `tile_size` sets their size",
                      settings.origin("tiles"));
  }
  const auto refuse = [&](const char* key, const char* other, bool together) {
    if (!settings.has(key) || settings.has(other) != together) return;
    throw ConfigError("{}: `{}` {} `{}`", settings.origin(key), key, together ? "does not go with" : "needs", other);
  };
  for (const char* key : {"min_size", "max_size", "margin", "landmarks"}) refuse(key, "objects", false);
  for (const char* key : {"tile_size", "tile_overlap"}) refuse(key, "tiles", false);
  for (const char* key : {"regions", "tiles"}) refuse(key, "objects", true);
  if (settings.number("min_size") > settings.number("max_size")) {
    throw ConfigError("{}: `min_size` is above `max_size`", settings.origin("min_size"));
  }
}

// Where tiles start along one side: evenly spread, on whole pixels, with at least the overlap.
std::vector<float> tile_starts(float start, float length, int tile, double overlap) {
  const double room = std::max<double>(length - static_cast<float>(tile), 0);
  const double steps = std::ceil((room / (tile * (1 - overlap))) - 1e-6);
  std::vector<float> starts{start};
  for (int step = 1; step <= steps; ++step)
    starts.push_back(start + static_cast<float>(std::round(room * step / steps)));
  return starts;
}

Affine upright_to_frame(const LevelShape& shape) {
  return shape.geometry.stored_to_upright().inverse().then(shape.to_frame);
}

}  // namespace

const Keys& view_keys() {
  constexpr int last_level = level_count - 1;
  static const Keys keys{
      {"level", Kind::integer, "0", "The pyramid level to look at; 0 is the frame", 0, last_level},
      {"regions", Kind::numbers, "", "Left, top, right and bottom of each, in pixels of the level or in fractions", 0,
       1e5},
      {"tiles", Kind::numbers, "", "Pyramid levels to cover with tiles as well, for small objects", 0, last_level},
      {"tile_size", Kind::numbers, "", "Width and height of a tile in its level; the model's input if not set", 16,
       largest_side},
      {"tile_overlap", Kind::number, "0.2", "The least share of a tile that its neighbour also shows", 0, 0.9},
      {"objects", Kind::list, "",
       "Look at earlier objects instead: those with these labels or from these models, or all"},
      {"min_size", Kind::integer, "2", "The shortest side that such an object may have, in pixels", 1, largest_side},
      {"max_size", Kind::integer, "16384", "The longest side that it may have", 1, largest_side},
      {"margin", Kind::number, "0", "What is added on each side of it, as a share of its width or height", 0, 10},
      {"landmarks", Kind::list, "",
       "Align it so that its points lie at these x and y in the input, or as usual for a face"},
  };
  return keys;
}

ViewPlan::ViewPlan(const Model& model, const Settings& settings)
    : model_(model),
      level_(settings.integer("level")),
      regions_(reading(settings, "regions", [&](const char* key) { return to_regions(settings.numbers(key)); })),
      tile_levels_(reading(settings, "tiles", [&](const char* key) { return read_levels(settings.numbers(key)); })),
      tile_size_(settings.has("tile_size") ? read_size(settings, "tile_size") : model.recipe().size),
      tile_overlap_(settings.number("tile_overlap")),
      objects_(settings.list("objects")),
      min_size_(static_cast<float>(settings.number("min_size"))),
      max_size_(static_cast<float>(settings.number("max_size"))),
      margin_(static_cast<float>(settings.number("margin"))),
      places_(reading(settings, "landmarks",
                      [&](const char* key) { return read_places(settings.list(key), model.recipe().size); })) {
  check_combination(settings);
  if (settings.has("objects") && objects_.empty())
    throw ConfigError("{}: `objects` is empty", settings.origin("objects"));
  if (regions_.size() > limits::views_per_frame) {
    throw ConfigError("{}: there are more than {} `regions`", settings.origin("regions"), limits::views_per_frame);
  }
  for (auto& name : objects_) name = lower_case(name);
}

bool ViewPlan::uses_levels() const {
  return level_ > 0 || (!tile_levels_.empty() && tile_levels_.back() > 0);
}

std::vector<Target> ViewPlan::targets(const Pyramid& pyramid, const Findings& found, Subject subject) const {
  std::vector<Target> targets;
  if (!objects_.empty()) {
    for (const Object& object : found.objects) add_objects(pyramid, object, targets);
    return targets;
  }
  const LevelShape shape = pyramid.shape(level_);
  const Size size = shape.geometry.upright();
  for (int index = 0; const Box& region : regions_.empty() ? std::vector{Box{0, 0, 1, 1}} : regions_) {
    Target whole = target(shape, level_, region_in(region, size), subject);
    whole.kind = regions_.empty() ? Target::Kind::frame : Target::Kind::region;
    whole.index = index++;
    targets.push_back(whole);
    if (!whole.skipped.empty()) continue;
    for (const int level : tile_levels_) add_tiles(pyramid, level, whole.box, targets);
  }
  for (int index = 0; Target& each : targets) {
    if (each.kind == Target::Kind::tile) each.index = index++;
  }
  return targets;
}

Target ViewPlan::target(const LevelShape& shape, int level, const Box& region, Subject subject) const {
  if (shape.empty()) return {.skipped = fmt::format("level {} is empty", level)};
  const Box inside = region.intersection(Box::of(shape.geometry.upright()));
  if (!inside.has_area()) return {.skipped = level == 0 ? "outside the frame" : fmt::format("outside level {}", level)};
  View view = model_.view(shape.geometry, inside, subject);
  view.to_frame = view.to_frame.then(shape.to_frame);
  return {.level = level, .view = view, .box = upright_to_frame(shape)(inside)};
}

void ViewPlan::add_tiles(const Pyramid& pyramid, int level, const Box& area, std::vector<Target>& targets) const {
  const LevelShape shape = pyramid.shape(level);
  const Box inside = upright_to_frame(shape).inverse()(area).intersection(Box::of(shape.geometry.upright()));
  if (shape.empty() || !inside.has_area()) return;
  const auto columns = tile_starts(inside.left, inside.width(), tile_size_.width, tile_overlap_);
  const auto rows = tile_starts(inside.top, inside.height(), tile_size_.height, tile_overlap_);
  if (level == level_ && columns.size() * rows.size() == 1) return;  // the whole region is that tile
  if (targets.size() + (columns.size() * rows.size()) > limits::views_per_frame) {
    throw ConfigError(
        "level {} takes {}x{} tiles, and a frame may have {} in all; choose a smaller level or a larger `tile_size`",
        level, columns.size(), rows.size(), limits::views_per_frame);
  }
  for (const float top : rows) {
    for (const float left : columns) {
      const Box box = Affine::shift(left, top)(Box::of(tile_size_)).intersection(inside);
      Target& tile = targets.emplace_back(target(shape, level, box, Subject::still));
      tile.kind = Target::Kind::tile;
      tile.tiled = area;
    }
  }
}

void ViewPlan::add_objects(const Pyramid& pyramid, const Object& outer, std::vector<Target>& targets) const {
  const auto add = [&](const Object& object) {
    if (object.predicted || !wants(object)) return;
    Target& added = targets.emplace_back(object_target(pyramid, object, level_, object.box));
    if (added.skipped.empty() && targets.size() > limits::views_per_frame) added.skipped = "too many objects";
    added.track = outer.track;
    added.weight = view_quality(object, pyramid.geometry().stored);
  };
  add(outer);
  for_each_object(outer.attached, add);
}

Target ViewPlan::object_target(const Pyramid& pyramid, const Object& object, int level, const Box& in_frame) const {
  const Box& box = object.box;
  const Box grown = Box::centred(box.centre_x(), box.centre_y(), box.width() * (1 + (2 * margin_)),
                                 box.height() * (1 + (2 * margin_)));
  const LevelShape shape = pyramid.shape(level);
  Target found = target(shape, level, upright_to_frame(shape).inverse()(grown), Subject::still);
  if (std::min(in_frame.width(), in_frame.height()) < min_size_) found.skipped = "too small";
  if (std::max(in_frame.width(), in_frame.height()) > max_size_) found.skipped = "too large";
  if (found.skipped.empty() && !places_.empty()) align(pyramid, object, found);
  found.kind = Target::Kind::object;
  found.parent = object.id;
  return found;
}

void ViewPlan::align(const Pyramid& pyramid, const Object& object, Target& target) const {
  if (object.points.size() != places_.size()) {
    target.skipped = fmt::format("it has {} landmarks, not {}", object.points.size(), places_.size());
    return;
  }
  const Size input = model_.recipe().size;
  const Point centre(input.width / 2.0, input.height / 2.0);
  std::vector<Point> points;
  std::vector<Point> places;
  for (size_t i = 0; i < places_.size(); ++i) {
    if (object.points[i].score <= 0) continue;
    points.emplace_back(object.points[i].x, object.points[i].y);
    places.push_back(centre + ((places_[i] - centre) / (1 + (2.0 * margin_))));
  }
  const auto view = aligned_view(pyramid.geometry(), points, places, input);
  if (!view) {
    target.skipped = "its landmarks give no direction";
    return;
  }
  target.view = *view;
  target.box = view->shown();
}

}  // namespace fovea
