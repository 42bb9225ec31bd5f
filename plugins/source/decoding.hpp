#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "plugins/base/element.hpp"

namespace fovea::gst {

// A decodebin for the first video track of whatever it is given. This must outlive the element's streaming.
class Decoding {
 public:
  // All are called on streaming threads.
  struct Hooks {
    std::function<int()> threads;
    std::function<void(GstPad*)> video;  // with the pad of decoded frames, before anything has passed it
    std::function<void(const std::string& reason)> fail;
    std::function<void(GstPad*)> packets;  // with the pad by which they enter a decoder
  };

  Decoding(GstElement* bin, Hooks hooks);
  Decoding(const Decoding&) = delete;
  Decoding& operator=(const Decoding&) = delete;

  [[nodiscard]] GstElement* element() const { return decoder_; }
  [[nodiscard]] bool has_video() const { return video_ != nullptr; }
  // Ask at the end of the stream, on its thread.
  [[nodiscard]] bool ended_on_damage() const;
  // What to install, if that is why there is no video; otherwise empty.
  [[nodiscard]] std::string missing() const;

 private:
  bool should_decode(GstCaps* caps) const;
  void note_undecodable(GstCaps* caps);
  void configure(GstElement* element) const;
  void link(GstPad* pad);

  GstElement* bin_;
  Hooks hooks_;
  GstElement* decoder_;
  std::atomic<GstPad*> video_ = nullptr;
  mutable std::mutex mutex_;  // guards missing_: each track has its own thread
  std::string missing_;
};

}  // namespace fovea::gst
