#pragma once

#include <functional>
#include <string>

#include "framework/image/container.hpp"
#include "plugins/source/decoder_share.hpp"
#include "plugins/source/decoding.hpp"

namespace fovea::gst {

// The elements inside foveasrc that decode the first video track of a file. It must outlive them.
class VideoFile {
 public:
  // `on_video` is called on a streaming thread with the pad of decoded frames, before anything has passed it.
  // With `threads` 0, the CPUs are divided among the files that the process is decoding.
  VideoFile(Element& bin, const fs::path& path, int threads, std::function<void(GstPad*)> on_video);

  // Ask at the end of the stream, on its thread.
  [[nodiscard]] bool is_truncated() const;

  // What to tell the user of an error that one of the elements has posted.
  [[nodiscard]] std::string explain(const GError& error) const;

 private:
  [[nodiscard]] int fair_threads() const;
  void fail(const std::string& reason);

  Element& bin_;
  Completeness completeness_;
  DecoderShare share_;
  Decoding decoding_;
};

}  // namespace fovea::gst
