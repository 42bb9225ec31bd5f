#pragma once

#include "framework/support/error.hpp"
#include "postprocess/decoder.hpp"

namespace fovea {

// The keys of a model, of its views, of its place on the device and of the filter: those of foveadetect.
const Keys& analyser_keys();

// A model with its recipe, views and decoder: from a picture to findings, without GStreamer. Several threads may use
// one at once, which keeps the device busy and fills batches.
class Analyser {
 public:
  // Throws ConfigError for a mistake.
  explicit Analyser(const Settings& settings);
  Analyser(std::initializer_list<std::pair<const std::string, std::string>> entries)
      : Analyser(Settings(analyser_keys(), entries)) {}

  [[nodiscard]] const std::shared_ptr<Model>& model() const { return model_; }
  [[nodiscard]] const ViewPlan& plan() const { return plan_; }

  // Blocks until the findings are in `result`, in pixels of the stored frame. With `objects`, the model looks at those
  // that `result` has.
  void analyse(const std::shared_ptr<const Pyramid>& pyramid, FrameResult& result, Subject subject = Subject::video);
  // The same for a still on its own.
  [[nodiscard]] FrameResult analyse(Image still);

 private:
  std::shared_ptr<Model> model_;
  ViewPlan plan_;
  Decoder decoder_;
  Scheduler::Lane lane_;
};

}  // namespace fovea
