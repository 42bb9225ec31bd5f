#pragma once

#include <optional>

#include "framework/image/pyramid.hpp"
#include "framework/model/model.hpp"

namespace fovea {

// Where in a frame a model looks.
const Keys& view_keys();

// One thing for a model to look at.
struct Target {
  enum class Kind : std::uint8_t { frame, region, tile, object };

  Kind kind = Kind::frame;
  int index = 0;           // among the regions or the tiles
  int parent = no_object;  // the object's id
  int level = 0;           // that is sampled; the view still maps to the frame
  View view;
  Box box;  // the region or tile, in the stored frame
  // For a tile: what all the tiles of its region cover. Its sides that lie inside this are seams.
  Box tiled;
  std::string skipped;                    // why it cannot be run; empty if it can
  std::shared_ptr<const Pyramid> source;  // an earlier view of the object, in place of the frame
  std::int64_t track = 0;                 // of the object, or of the one that it lies in
  float weight = 1;                       // of this view among the track's
  bool shares_frame = false;              // with others, and together they cover much of it
};

// Turns the view keys into the targets of each frame.
class ViewPlan {
 public:
  // Throws ConfigError for keys that do not go together. The model must outlive the plan.
  ViewPlan(const Model& model, const Settings& settings);

  // The labels and model names of the objects that it wants, in lower case; empty if it looks at the frame.
  [[nodiscard]] const std::vector<std::string>& objects() const { return objects_; }
  [[nodiscard]] bool has_one_view() const { return objects_.empty() && regions_.size() <= 1 && tile_levels_.empty(); }
  [[nodiscard]] bool uses_levels() const;

  // `found` has numbered objects in the stored frame. Throws ConfigError if there would be too many tiles.
  [[nodiscard]] std::vector<Target> targets(const Pyramid& pyramid, const Findings& found, Subject subject) const;

  // The parts of that, for a caller that chooses among the objects. The first adds an object and those inside it.
  void add_objects(const Pyramid& pyramid, const Object& outer, std::vector<Target>& targets) const;
  [[nodiscard]] bool wants(const Object& object) const { return object.is_among(objects_); }
  // `in_frame` is its box at the frame's scale, which the limits on its size are for.
  [[nodiscard]] Target object_target(const Pyramid& pyramid, const Object& object, int level,
                                     const Box& in_frame) const;

 private:
  // `region` is in the upright level.
  [[nodiscard]] Target target(const LevelShape& shape, int level, const Box& region, Subject subject) const;
  void add_tiles(const Pyramid& pyramid, int level, const Box& area, std::vector<Target>& targets) const;

  void align(const Pyramid& pyramid, const Object& object, Target& target) const;

  const Model& model_;
  int level_;
  std::vector<Box> regions_;
  std::vector<int> tile_levels_;
  Size tile_size_;
  double tile_overlap_;
  std::vector<std::string> objects_;
  float min_size_;
  float max_size_;
  float margin_;
  std::vector<Point> places_;  // of the landmarks, in the input
};

}  // namespace fovea
