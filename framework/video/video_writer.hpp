#pragma once

#include "framework/video/packet_ring.hpp"

struct AVFormatContext;

namespace fovea {

// One MP4 or Matroska file, by its ending. It is written in pieces of a second, so a kill loses no more than that.
class VideoWriter {
 public:
  // `path` is an empty file, and `first` a keyframe. This and the others throw Error, naming the file and the cause.
  VideoWriter(fs::path path, const PacketPtr& first, double pixel_aspect);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] std::uintmax_t bytes() const { return bytes_; }
  // Whether a packet has the codec and the size of the first.
  [[nodiscard]] bool takes(const Packet& packet) const { return packet.codec == codec_ && packet.size == size_; }
  [[nodiscard]] Seconds start() const { return start_; }

  void write(const PacketPtr& packet);
  void finish();

 private:
  void write_oldest(bool is_last = false);
  void check(int status) const;

  fs::path path_;
  Codec codec_;
  Size size_;
  Seconds start_;
  std::shared_ptr<AVFormatContext> format_;
  std::deque<PacketPtr> waiting_;
  std::uintmax_t bytes_ = 0;
  size_t count_ = 0;
  bool reorders_ = false;
  Seconds latest_;
  std::int64_t last_decoded_ = INT64_MIN;
};

}  // namespace fovea
