#pragma once

#include <gst/video/video.h>

#include <cstdint>
#include <optional>
#include <string>

#include "framework/image/image.hpp"
#include "framework/result/result.hpp"
#include "framework/support/timeline.hpp"

namespace fovea::gst {

// What the events on a pad have said about the frames that follow. Only the streaming thread uses it.
class VideoStream {
 public:
  // `pad` is the one that the frames pass. Without a name, the stream is called after the file upstream.
  explicit VideoStream(GstPad* pad = nullptr, std::string name = {});

  // Give it every event. Throws Error for frames over the size limit.
  void follow(GstEvent* event);

  [[nodiscard]] const GstVideoInfo& info() const { return info_; }
  [[nodiscard]] FrameGeometry geometry() const;
  [[nodiscard]] std::int64_t frames() const { return frames_; }
  // How often the timestamps stood still or went back.
  [[nodiscard]] std::int64_t jumps() const { return timeline_.jumps(); }

  // The result on a writable buffer. A buffer that has none is numbered and timed here.
  FrameResult& result_on(GstBuffer* buffer);

  // The buffer's result as outputs give it: in the upright frame, and with other elements' standard detections.
  // Throws if outputs were left undecoded, since the frame would pass for an empty one.
  FrameResult upright_result(GstBuffer* buffer);

  // The buffer's pixels, which it holds.
  [[nodiscard]] Image picture(GstBuffer* buffer) const;

 private:
  FrameResult next_result(GstBuffer* buffer);

  GstPad* pad_;
  std::string name_;
  GstVideoInfo info_{};
  GstSegment segment_{};
  Orientation orientation_;
  std::int64_t frames_ = 0;
  std::optional<Seconds> origin_;  // this and next_time_ are stream times
  Seconds next_time_{};
  Timeline timeline_;
  bool sought_ = true;  // the next segment says where time starts
};

// The name of the stream from a path or URI: the file's without its ending, the folder's, or the host's.
std::string stream_name(const std::string& uri);

}  // namespace fovea::gst
