#include "framework/video/recorder.hpp"

#include <algorithm>

#include "framework/result/event_filter.hpp"
#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr Seconds retry_pause{10};

bool names_file(const fs::path& location) {
  const auto ending = lower_case(location.extension().string());
  return ending == ".mp4" || ending == ".mkv";
}

}  // namespace

fs::path Recorder::path_for(const Settings& settings, const std::string& stream) {
  constexpr std::string_view mark = "{stream}";
  auto location = settings.text("location");
  if (!names_file(location)) location += fmt::format("/{}.mp4", mark);
  const auto name = safe_name(stream);
  for (size_t at = 0; (at = location.find(mark, at)) != std::string::npos; at += name.size())
    location.replace(at, mark.size(), name);
  return location;
}

const Keys& recorder_keys() {
  static const Keys keys{
      {"location", Kind::path, "", "An .mp4 or .mkv file, in whose name {stream} stands for the source's, or a folder"},
      {"segment", Kind::duration, "0s", "Start a new file at the first keyframe after this long", 0, 1e7},
      {"keep", Kind::bytes, "0B", "The most to keep of each stream; its oldest files are deleted", 0, 1e16},
      {"events", Kind::list, "", "Record only clips around events of these kinds"},
      {"before", Kind::duration, "5s", "How long before the event a clip starts, at least", 0, 600},
      {"after", Kind::duration, "5s", "How long after the last event it ends", 0, 86'400},
  };
  return keys;
}

void Recorder::check(const Settings& settings) {
  const fs::path location = settings.text("location");
  if (location.empty()) throw ConfigError("set `location` to an .mp4 or .mkv file, or a folder");
  if (!names_file(location) && !fs::is_directory(location) &&
      (location.has_extension() || fs::exists(location) || location == "-")) {
    throw ConfigError("{}: {} is not an .mp4 or .mkv file, or a folder", settings.origin("location"),
                      location.string());
  }
  const EventFilter checks_kinds(settings);
  for (const char* key : {"before", "after"}) {
    if (settings.has(key) && !settings.has("events"))
      throw ConfigError("{}: `{}` needs `events`", settings.origin(key), key);
  }
}

Recorder::Recorder(const Settings& settings, const std::string& stream, double pixel_aspect,
                   std::function<void(const fs::path&)> opened)
    : path_(path_for(settings, stream)),
      makes_clips_(settings.has("events")),
      segment_(settings.number("segment")),
      before_(settings.number("before")),
      after_(settings.number("after")),
      keep_(static_cast<std::uintmax_t>(settings.number("keep"))),
      pixel_aspect_(pixel_aspect),
      opened_(std::move(opened)),
      shelf_(path_, keep_) {
  is_dated_ = makes_clips_ || segment_ > Seconds() || keep_ > 0 || !names_file(settings.text("location"));
}

Recorder::~Recorder() {
  try {
    close();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): whoever wants to know calls finish
  }
}

bool Recorder::add(const PacketPtr& packet) {
  const std::scoped_lock lock(mutex_);
  if (!makes_clips_) return write(packet);
  held_bytes_ += held_.emplace_back(packet)->bytes.size();
  for (; held_bytes_ > limits::pre_roll_bytes; held_.pop_front()) held_bytes_ -= held_.front()->bytes.size();
  return write_due();
}

bool Recorder::reach(Seconds time, bool starts_clip) {
  const std::scoped_lock lock(mutex_);
  // A clip stays open for as long as a new one would start inside it.
  const bool is_over = clip_end_ && time - before_ > *clip_end_;
  if (is_over) clip_end_.reset();
  if (!clip_end_) forget_before(time - before_);
  if (starts_clip) clip_end_ = time + after_;
  if (is_over) close();
  return write_due();
}

// Up to the last keyframe that is no later.
void Recorder::forget_before(Seconds time) {
  auto first = held_.begin();
  for (auto packet = first; packet != held_.end() && (*packet)->time <= time + Seconds(1); ++packet) {
    if ((*packet)->key && (*packet)->time <= time) first = packet;
  }
  std::for_each(held_.begin(), first, [&](const PacketPtr& packet) { held_bytes_ -= packet->bytes.size(); });
  held_.erase(held_.begin(), first);
}

// What is written stays held from its keyframe on, since the next clip may need it.
bool Recorder::write_due() {
  if (!clip_end_) return false;
  const Seconds end = *clip_end_;
  bool wrote = false;
  const auto from = std::ranges::lower_bound(held_, writer_ ? next_number_ : 0, {}, &Packet::number);
  for (auto packet = from; packet != held_.end() && (*packet)->time <= end; ++packet) wrote = write(*packet) || wrote;
  if (wrote) forget_before(std::min(end - after_, (*from)->time));
  return wrote;
}

bool Recorder::write(const PacketPtr& packet) {
  if (packet->time < retry_time_ || (!packet->key && (!writer_ || packet->number != next_number_))) return false;
  try {
    if (writer_ && packet->key) {
      const bool is_long = segment_ > Seconds() && packet->time - writer_->start() > segment_ - (packet->duration / 2);
      if (is_long || !writer_->takes(*packet) || (keep_ > 0 && writer_->bytes() > keep_ / 8)) close();
    }
    shelf_.make_room((writer_ ? writer_->bytes() : 0) + (keep_ / 16));
    if (!writer_) {
      const auto path = create_unused(is_dated_ ? shelf_.name(packet->utc) : path_);
      try {
        writer_ = std::make_unique<VideoWriter>(path, packet, pixel_aspect_);
      } catch (const Error&) {
        fs::remove(path);
        throw;
      }
      opened_(path);
    }
    writer_->write(packet);
  } catch (const std::exception&) {
    retry_time_ = packet->time + retry_pause;
    if (const auto broken = std::move(writer_)) shelf_.add(broken->path());
    throw;
  }
  next_number_ = packet->number + 1;
  return true;
}

void Recorder::close() {
  const auto writer = std::move(writer_);
  if (!writer) return;
  const std::shared_ptr<void> however_it_ends(nullptr, [&](void* /*nothing*/) { shelf_.add(writer->path()); });
  writer->finish();
}

void Recorder::finish() {
  const std::scoped_lock lock(mutex_);
  clip_end_.reset();
  close();
}

}  // namespace fovea
