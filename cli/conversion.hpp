// What the commands that make one model from another share: `fovea compile` and `fovea optimize`.
#pragma once

#include <string>
#include <vector>

#include "pipelines/calibration.hpp"

namespace fovea::cli {

// The settings of the model to convert, from the flags that are keys of a recipe or `rewrite`.
Settings source_model_settings(const std::string& file, const Settings& options);

// These throw ConfigError. `done` is the verb for the message, such as "compiled".
void require_footage(const Settings& options);
void check_convertible(const Model& model, const char* done);

void write_frames(const fs::path& file, const std::vector<CalibrationFrame>& frames);

// What the outputs show, in pixels of the input, under the name `signature` and labelled by class number.
Findings signed_findings(const Outputs& outputs, const Model& model, const Filter& filter,
                         const std::string& signature);

// The findings of two models as one frame's, for an Agreement.
FrameResult side_by_side(const Findings& first, const Findings& second, Size input);

// The entries of a recipe whose model takes pixels as they are.
Settings plain_pixels();

// The text of a recipe that needs no other file and leaves nothing for the family to assume.
std::string standalone_recipe(const Settings& stated, const std::string& command);

// The files of a converted model, and its recipe beside them.
class Product {
 public:
  // `output` must have the first of the `endings`. Throws ConfigError if any file would replace one that is not an
  // earlier result of `command`, and Error if none can be written.
  Product(const std::string& command, fs::path output, std::vector<std::string> endings, const Model& source);

  // Copies a file for each ending. None is replaced until all are written.
  void write(const std::vector<fs::path>& files, const std::string& recipe) const;

 private:
  [[nodiscard]] fs::path with_ending(const std::string& ending) const;

  fs::path output_;
  std::vector<std::string> endings_;
};

}  // namespace fovea::cli
