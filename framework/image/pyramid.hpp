// A frame at several sizes, numbered as in edge NPU SDKs. Level 0 is the frame, and each fourth level up to 20 is a
// base that halves the one before. The three levels after a base scale a region of it by 64 / (64 + factor). Levels 24
// to 29 enlarge a region of the frame.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>

#include "framework/config/settings.hpp"
#include "framework/image/image.hpp"
#include "framework/support/system.hpp"

namespace fovea {

inline constexpr int level_count = 30;

// `factors` and `regions`.
const Keys& pyramid_keys();

// Where a level lies in its frame.
struct LevelShape {
  FrameGeometry geometry;
  Affine to_frame;  // from its stored pixels to the frame's

  // Its region is outside the frame, or the frame is too small for it.
  [[nodiscard]] bool empty() const { return geometry.stored.width < 1 || geometry.stored.height < 1; }
};

// What the levels that are not bases show.
class PyramidPlan {
 public:
  // Whole pictures, with the levels between two bases evenly spaced.
  PyramidPlan() = default;
  // Throws ConfigError for a factor or a region that its level cannot have.
  explicit PyramidPlan(const Settings& settings);

  // Throws ConfigError if there is no such level.
  [[nodiscard]] LevelShape shape(const FrameGeometry& frame, int level) const;
  bool operator==(const PyramidPlan&) const = default;

 private:
  std::map<int, int> factors_;
  std::map<int, Box> regions_;
};

// Makes each level when it is first asked for, from pooled memory. It is thread-safe.
class Pyramid {
 public:
  // Unless the frame has an owner, its pixels must outlive the pyramid.
  explicit Pyramid(Image frame, PyramidPlan plan = {}, std::int64_t frame_id = 0, Seconds time = {});

  [[nodiscard]] std::int64_t frame_id() const { return frame_id_; }
  [[nodiscard]] Seconds time() const { return time_; }
  [[nodiscard]] const FrameGeometry& geometry() const { return frame_.geometry; }
  [[nodiscard]] LevelShape shape(int level) const { return plan_.shape(frame_.geometry, level); }

  // Level 0 is the frame itself. The others are as `scale` gives them, and may outlive the pyramid.
  // Throws Error if the level is empty, or larger than a frame may be.
  [[nodiscard]] Image level(int level) const;

 private:
  struct Slot {
    std::mutex mutex;  // held while the level is made; a base's is taken after those of the levels made from it
    std::optional<Image> image;
  };

  [[nodiscard]] Image make(int level, const LevelShape& wanted) const;

  Image frame_;
  PyramidPlan plan_;
  std::int64_t frame_id_;
  Seconds time_;
  mutable std::array<Slot, level_count> slots_;
};

}  // namespace fovea
