#pragma once

#include <functional>
#include <string>

#include "framework/image/playlist.hpp"
#include "plugins/base/element.hpp"

namespace fovea::gst {

struct StillEvents {
  std::function<void(const std::string& name)> next;       // its frame is pushed next, by the calling thread
  std::function<void(const std::string& reason)> skipped;  // a file could not be decoded
};

struct Playback {
  double rate = 1;    // frames in a second of stream time
  bool live = false;  // they also wait for the clock
  bool loops = false;
  bool nv12 = false;             // stills too, which are otherwise BGR
  std::optional<Colour> colour;  // of dumps; if not set, what GStreamer assumes for their size
  int threads = 0;               // that decode ahead; 0 for a share of the CPUs
};

// Adds to `bin` a source that gives the playlist's frames, upright, with new caps whenever the size changes.
GstElement* add_still_src(GstElement* bin, Playlist playlist, const Playback& playback, StillEvents events);

}  // namespace fovea::gst
