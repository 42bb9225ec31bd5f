#pragma once

#include "framework/config/settings.hpp"
#include "framework/support/shelf.hpp"
#include "framework/video/video_writer.hpp"

namespace fovea {

const Keys& recorder_keys();

// Records the packets of one stream: whole, in segments, or as clips. It never replaces a file. After an Error it has
// closed its file, and goes on in a new one ten seconds later. It is thread-safe.
class Recorder {
 public:
  // Throws ConfigError for keys that do not go together.
  static void check(const Settings& settings);
  // Its file, before any time is added to the name.
  static fs::path path_for(const Settings& settings, const std::string& stream);

  // `opened` hears of each file.
  Recorder(const Settings& settings, const std::string& stream, double pixel_aspect,
           std::function<void(const fs::path&)> opened);

  // It finishes its file if it can.
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // After a gap in their numbers, packets are left out up to a keyframe. Returns whether it wrote any.
  bool add(const PacketPtr& packet);
  // For clips: the analysis has come to the frame shown at `time`, on which one may be due.
  bool reach(Seconds time, bool starts_clip);
  void finish();

 private:
  bool write_due();
  bool write(const PacketPtr& packet);
  void forget_before(Seconds time);
  void close();

  fs::path path_;
  bool is_dated_;
  bool makes_clips_;
  Seconds segment_;
  Seconds before_;
  Seconds after_;
  std::uintmax_t keep_;
  double pixel_aspect_;
  std::function<void(const fs::path&)> opened_;
  std::mutex mutex_;  // guards all below
  Shelf shelf_;
  std::unique_ptr<VideoWriter> writer_;
  std::deque<PacketPtr> held_;
  size_t held_bytes_ = 0;
  std::optional<Seconds> clip_end_;
  std::int64_t next_number_ = -1;
  Seconds retry_time_ = Seconds::min();
};

}  // namespace fovea
