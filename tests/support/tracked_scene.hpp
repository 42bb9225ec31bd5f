#pragma once

#include "framework/tracking/tracks.hpp"
#include "framework/zones/zones.hpp"

namespace fovea {

inline Object at(float x, float y, float score = 0.9F, const std::string& label = "person") {
  return {.box = {x - 40, y - 80, x + 40, y}, .score = score, .label = label};
}

// A tracker, and a line along y = 500.
struct Scene {
  FrameGeometry geometry{{1000, 1000}};
  Tracks tracks{Settings(track_keys())};
  Zones zones{Settings(zone_keys(), {{"lines", "door=0 0.5 1 0.5"}, {"zones", "yard=0 0.5 1 0.5 1 1 0 1"}})};

  FrameResult step(int frame, std::vector<Object> objects, std::vector<Object> weak = {}) {
    FrameResult result{{.objects = std::move(objects), .weak = std::move(weak)}, "a", frame, Seconds(frame / 25.0)};
    tracks.follow(result, geometry);
    zones.judge(result, geometry);
    return result;
  }

  // The crossings and the entries of one object with its foot at these heights.
  std::pair<std::int64_t, std::int64_t> count(const std::vector<float>& heights) {
    FrameResult last;
    for (int frame = 0; const float y : heights) last = step(frame++, {at(500, y)});
    return {last.counters[0].total().in + last.counters[0].total().out, last.counters[1].total().in};
  }
};

}  // namespace fovea
