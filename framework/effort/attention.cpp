#include "framework/effort/attention.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "framework/support/error.hpp"

namespace fovea {
namespace {

// A file's frame is decided with what the tracker knew this many frames before.
constexpr std::int64_t lag = 3;
// Beyond this, something between the model and the tracker is taken to be holding frames back.
constexpr Seconds longest_wait{20};

// The times between looks: at everything, at where a track was lost, and at changes that no track explains, if they are
// large, small, or have long come to nothing.
constexpr Seconds whole_interval{2};
constexpr Seconds lost_interval{0.5};
constexpr Seconds large_change_interval{0.08};
constexpr Seconds change_interval{0.3};
constexpr Seconds idle_interval{0.5};
constexpr double large_share = 0.02;  // of the cells
constexpr double idle_pace = 0.05;  // the interval is at least this share of the time that changes have come to nothing
constexpr double idle_fading = 0.9;  // of that time, with each look that finds no change
// What is this near to being due joins a look that is taken anyway.
constexpr double soon = 0.6;
constexpr double due = 0.98;  // frames' times are rounded

// In pixels of the model's input: the most that a cell's side has, the surroundings that an object needs to be found,
// and how near to a region's edge a box counts as cut off.
constexpr float cell_pixels = 10;
constexpr float context_pixels = 24;
constexpr float seam_pixels = 2;
constexpr float rim_cells = 2;  // what lies at a seam has not been seen properly
// What a track explains around its box, such as limbs and a shadow, as a share of its size.
constexpr float halo = 0.2F;
constexpr float far = 1e9F;

Box expected(const Prospect& prospect, Seconds later) {
  const auto edge = [&](float Box::* side) {
    return std::lerp(prospect.box.*side, prospect.in_a_second.*side, static_cast<float>(later.count()));
  };
  const Box box{edge(&Box::left), edge(&Box::top), edge(&Box::right), edge(&Box::bottom)};
  return box.has_area() ? box : prospect.box;
}

// Of the frame, for one of the input.
float pixel_size(const View& view) {
  return std::sqrt(view.to_frame({0, 0, 1, 1}).area());
}

// The part of a view that starts at `corner` of its input.
View window(const View& whole, Size corner, Size size) {
  Rect content = whole.content;
  content.x -= corner.width;
  content.y -= corner.height;
  return {size, Box::of(size).clipped(content).pixels(),
          Affine::shift(corner.width, corner.height).then(whole.to_frame)};
}

// What a part of a view shows whole: it reaches out without end where the two have the same edge.
Box uncut(const View& part, const View& whole) {
  const Box all = whole.shown();
  const Box shown = part.shown();
  const float seam = seam_pixels * pixel_size(whole);
  return {shown.left < all.left + 1 ? -far : shown.left + seam, shown.top < all.top + 1 ? -far : shown.top + seam,
          shown.right > all.right - 1 ? far : shown.right - seam,
          shown.bottom > all.bottom - 1 ? far : shown.bottom - seam};
}

}  // namespace

const Keys& effort_keys() {
  static const Keys keys{{"effort",
                          Kind::choice,
                          "full",
                          "Analyse every frame; only where something happens; or also decode only then",
                          0,
                          0,
                          {"full", "adaptive", "economy"}}};
  return keys;
}

std::unique_ptr<Attention> Attention::open(Model& model, const ViewPlan& plan, const Settings& settings) {
  if (settings.text("effort") == "full") return nullptr;
  for (const char* other : {"objects", "every"}) {
    if (settings.has(other)) throw ConfigError("{}: `effort` does not go with `{}`", settings.origin("effort"), other);
  }
  return std::make_unique<Attention>(model, plan);
}

Attention::Attention(Model& model, const ViewPlan& plan)
    : model_(model), plan_(plan), is_tracked_(model.family().finds() == FindingKind::objects) {}

void Attention::Need::add(const Box& other, double its_urgency) {
  if (its_urgency < soon || !other.has_area()) return;
  box = urgency > 0 ? box.around(other) : other;
  urgency = std::max(urgency, its_urgency);
}

Attention::Choice Attention::choose(const Pyramid& frame, Seconds time, Pixels pixels, bool is_live) {
  ++frame_;
  hear_tracker(is_live);
  const auto glance = std::make_shared<Glance>();
  Choice choice{.glance = glance};
  if (pixels != Pixels::own) {
    glance->look = Look::undecoded;
    glance->changes = {{1, 1}, largest_side, {pixels == Pixels::skipped}};
    return choice;
  }
  if (std::exchange(geometry_, frame.geometry()) != geometry_ || (whole_ && time < *whole_)) {
    targets_ = plan_.targets(frame, {}, Subject::video);
    grain_ = largest_side;
    for (const Target& target : targets_) {
      if (target.skipped.empty()) grain_ = std::min(grain_, cell_pixels * pixel_size(target.view));
    }
    whole_.reset();
    prospects_.clear();
  }
  glance->changes = changes_.compare(frame, grain_);
  looked_.resize(glance->changes.values.size());
  in_vain_.resize(looked_.size());

  std::vector<std::uint8_t> explained(looked_.size(), 1);
  for (const Target& target : targets_) glance->changes.within(target.box, [&](size_t cell) { explained[cell] = 0; });
  Need need;
  const bool moves = add_tracks(time, explained, need);
  add_changes(time, explained, need);
  const auto is_sought = [&](const Prospect& track) {
    return track.state == Prospect::State::lost &&
           Box::of(geometry_.stored).contains(expected(track, time - prospects_time_));
  };
  choice.is_busy = is_tracked_ ? moves || std::ranges::any_of(prospects_, is_sought) : need.urgency > 0;
  const double staleness = whole_ ? (time - *whole_) / whole_interval : 1;
  glance->look = Look::none;
  if (std::max(need.urgency, staleness) < due) {
    // While nothing is going on, the tracker has no news.
    const bool follows_look = !pending_.empty() && pending_.back().inside.has_area();
    if (is_tracked_ && (moves || follows_look || need.urgency > 0))
      pending_.push_back({frame_, time, {}, glance->await()});
    return choice;
  }

  glance->look = Look::whole;
  glance->region = Box::of(geometry_.stored);
  glance->inside = {-far, -far, far, far};
  choice.targets = targets_;
  if (const auto part = staleness < due ? part_of(targets_[0].view, need.box, is_live) : std::nullopt) {
    glance->look = Look::region;
    glance->region = part->shown();
    glance->inside = uncut(*part, targets_[0].view);
    choice.targets[0].view = *part;
  }
  note_look(*glance, time);
  return choice;
}

void Attention::hear_tracker(bool is_live) {
  for (; !pending_.empty(); pending_.pop_front()) {
    Pending& look = pending_.front();
    const bool waits = waits_ && !is_live;
    if (waits && look.frame > frame_ - lag) return;
    if (look.answer.wait_for(waits ? longest_wait : Seconds()) != std::future_status::ready) {
      waits_ = waits_ && !waits;
      return;
    }
    try {
      prospects_ = look.answer.get();
      prospects_time_ = look.time;
    } catch (const std::future_error&) {
      if (look.inside.has_area())
        whole_.reset();  // what that frame showed is no change any more, and nobody has seen it
    }
  }
}

// Returns whether any of them is on the move.
bool Attention::add_tracks(Seconds time, std::vector<std::uint8_t>& explained, Need& need) {
  const ChangeMap& changed = changes_.map();
  bool is_busy = false;
  for (const Prospect& track : prospects_) {
    Seconds seen = track.seen;
    for (const Pending& look : pending_) {
      if (look.inside.contains(expected(track, look.time - prospects_time_))) seen = look.time;
    }
    const Box now = expected(track, time - prospects_time_);
    const bool moves = changed.any(track.seen_box) || changed.any(now);
    if (track.state == Prospect::State::lost) {
      const Box middle = Box::centred(now.centre_x(), now.centre_y(), 1, 1);
      changed.within(middle, [&](size_t cell) { need.add(now, (time - looked_[cell]) / lost_interval); });
      continue;
    }
    if (!moves && track.state == Prospect::State::followed) continue;
    is_busy = is_busy || moves;
    const Box swept = track.seen_box.around(now).grown(halo * std::sqrt(now.area()));
    changed.within(swept, [&](size_t cell) {
      explained[cell] = 1;
      in_vain_[cell] = {};
    });
    need.add(track.is_ambiguous ? Box::of(geometry_.stored) : swept, (time - seen) / track.patience);
  }
  return is_busy;
}

void Attention::add_changes(Seconds time, const std::vector<std::uint8_t>& explained, Need& need) {
  const ChangeMap& changed = changes_.map();
  const auto count =
      std::inner_product(explained.begin(), explained.end(), changed.values.begin(), 0, std::plus(), std::less());
  const Seconds usual =
      count > large_share * static_cast<double>(explained.size()) ? large_change_interval : change_interval;
  for (size_t cell = 0; cell < explained.size(); ++cell) {
    if (changed.values[cell] == 0 || explained[cell] != 0) continue;
    const Seconds interval = std::clamp(idle_pace * in_vain_[cell], usual, idle_interval);
    const double urgency = (time - looked_[cell]) / interval;
    if (urgency >= soon) need.add(changed.box(cell), urgency);
  }
}

// The smallest of a few inputs that holds what is needed. It keeps the scale and the grid of the whole view, so that
// the model finds in it what it would have found there.
std::optional<View> Attention::part_of(const View& whole, const Box& needed, bool is_live) const {
  const int step = model_.input_step();
  if (!is_tracked_ || step == 0 || !plan_.has_one_view() || !targets_[0].skipped.empty()) return std::nullopt;
  const float context = std::max(context_pixels, (rim_cells * changes_.map().side / pixel_size(whole)) + seam_pixels);
  const Rect wanted = whole.to_frame.inverse()(needed).grown(context).clipped(whole.content).pixels();
  if (wanted.width < 1 || wanted.height < 1) return std::nullopt;
  const auto side = [&](int all, int quarters) {
    return std::min(all, ((all * quarters / 4) + step - 1) / step * step);
  };
  // Centred on what is wanted, as far as the grid allows.
  const auto start = [&](int from, int length, int size, int all) -> std::optional<int> {
    const int last = std::min(from, all - size) / step * step;
    const int first = std::max(0, from + length - size + step - 1) / step * step;
    return first <= last ? std::optional((first + last) / (2 * step) * step) : std::nullopt;
  };
  for (const auto& [across, down] : {std::pair{2, 2}, {4, 2}, {2, 4}, {4, 3}}) {
    const Size size{side(whole.input.width, across), side(whole.input.height, down)};
    const auto x = start(wanted.x, wanted.width, size.width, whole.input.width);
    const auto y = start(wanted.y, wanted.height, size.height, whole.input.height);
    if (!x || !y || size == whole.input) continue;
    if (model_.engine(size).ready() || !is_live) return window(whole, {*x, *y}, size);
  }
  return std::nullopt;
}

void Attention::note_look(Glance& glance, Seconds time) {
  const ChangeMap& changed = changes_.map();
  const Box seen = Box::of(geometry_.stored).intersection(glance.inside.grown(-rim_cells * changed.side));
  changed.within(seen, [&](size_t cell) {
    const Seconds gap = time - std::exchange(looked_[cell], time);
    if (!is_tracked_ || !whole_ || gap >= whole_interval) {
      in_vain_[cell] = {};
    } else {
      in_vain_[cell] = changed.values[cell] != 0 ? in_vain_[cell] + gap : idle_fading * in_vain_[cell];
    }
  });
  glance.look == Look::whole ? changes_.accept_all() : changes_.accept(seen);
  if (glance.look == Look::whole) whole_ = time;
  if (is_tracked_) pending_.push_back({frame_, time, glance.inside, glance.await()});
}

}  // namespace fovea
