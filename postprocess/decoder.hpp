#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/model/pass.hpp"

namespace fovea {

// Which of a model's findings to keep, and under what name.
const Keys& filter_keys();

// Findings, and the object that they belong to.
struct Attachment {
  int parent = no_object;
  Findings found;
  const Target* target = nullptr;  // in the pass, if the model looked at an object
};

// Turns the outputs of one model's jobs into labelled findings.
class Decoder {
 public:
  // `settings` has the filter keys. `changes` may have keys of a recipe, to replace the model's.
  // Throws ConfigError if `classes` names one that the model does not have.
  Decoder(const Model& model, const Settings& settings, const Settings* changes = nullptr);

  // From then on, findings also have the `weak` boxes that a tracker can use.
  void keep_weak() { keeps_weak_ = true; }

  // The model's, in results.
  [[nodiscard]] const std::string& name() const { return name_; }

  // In pixels of the stored frame, and finite. Throws if a job failed, or if the scores show that the model is
  // misread.
  [[nodiscard]] std::vector<Attachment> decode(const Pass& pass) const;

 private:
  [[nodiscard]] Findings decode(const Job& job, Size frame) const;
  [[nodiscard]] Findings decode_frame(const Pass& pass) const;
  void add_names(Findings& found) const;

  const Model& model_;
  Recipe recipe_;
  bool changed_ = false;  // from the recipe that the model was checked with
  Filter filter_;
  bool keeps_weak_ = false;
  std::string name_;
  std::shared_ptr<const std::vector<std::string>> labels_;
};

}  // namespace fovea
