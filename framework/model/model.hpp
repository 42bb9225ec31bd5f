#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "framework/model/diagnosis.hpp"
#include "framework/model/engine.hpp"
#include "framework/model/family.hpp"
#include "framework/model/input_shape.hpp"
#include "framework/model/model_info.hpp"
#include "framework/model/store.hpp"

namespace fovea {

// The file, how to run it, and the keys of a recipe.
const Keys& model_keys();

// Video has a steady shape, for which an input may be compiled. Stills, tiles and objects do not.
enum class Subject : std::uint8_t { video, still };

// A model file with its recipe, ready to run. It is thread-safe.
class Model {
 public:
  // Callers that give the same settings share one model. Throws ConfigError if the file or the recipe is unfit.
  static std::shared_ptr<Model> open(const Settings& settings, Families families);

  Model(const Settings& settings, Families families);

  [[nodiscard]] const ModelFile& file() const { return file_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  // The file that the user named, which may be an archive.
  [[nodiscard]] const fs::path& path() const { return located_.archive.empty() ? located_.file : located_.archive; }
  // The most views that run together.
  [[nodiscard]] int batch() const { return plan_.batch; }
  // How the file is built at its own size.
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const ModelInfo& info() const { return info_; }
  [[nodiscard]] Diagnosis& diagnosis() const { return diagnosis_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] const Family& family() const { return family_; }
  // The recipe of the file as it is, with the origin of each entry.
  [[nodiscard]] const Settings& entries() const { return entries_; }
  // The recipe of the graph that runs.
  [[nodiscard]] const Settings& run_entries() const { return run_entries_; }
  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  [[nodiscard]] std::optional<int> class_count() const { return class_count_; }
  // By class number, from 0.
  [[nodiscard]] std::vector<std::string> all_labels() const;
  [[nodiscard]] const std::shared_ptr<Scheduler>& scheduler() const { return scheduler_; }

  // What was done to the graph, or why nothing was.
  [[nodiscard]] std::string rewrites() const;
  // The start-up line: how the model is fed, and what of that was assumed.
  [[nodiscard]] std::string summary() const;

  // What is known to be wrong with the file, though it runs; empty if nothing is.
  [[nodiscard]] std::string flaw() const;
  // What looks wrong in all that it has found so far; empty if nothing does.
  [[nodiscard]] std::string doubt() const;

  // The whole frame in the input shape that suits it.
  [[nodiscard]] View view(const FrameGeometry& frame, Subject subject) const;
  // The same for a region of the upright frame.
  [[nodiscard]] View view(const FrameGeometry& frame, const Box& region, Subject subject) const;
  // Video may be run at any size whose sides are multiples of this; 0 if the input has one size.
  [[nodiscard]] int input_step() const { return verdict_.resize && shape_choice_ != "model" ? step_ : 0; }
  // Starts compiling on the first call for a size, and returns at once.
  Engine& engine(Size input);

 private:
  void plan_batch(const Settings& settings);
  void plan_rewrites(const Settings& settings);
  void check_size() const;

  LocatedModel located_;
  std::string name_;
  ModelFile file_;
  Graph graph_;
  ModelInfo info_;
  Settings stated_;
  const Family& family_;
  Settings entries_;
  Settings run_entries_;
  Recipe recipe_;
  std::optional<int> class_count_;
  std::string shape_choice_;
  Plan plan_;
  Verdict verdict_;
  int step_ = size_step;  // input sides are multiples of it
  std::shared_ptr<Scheduler> scheduler_;
  mutable Diagnosis diagnosis_;
  std::mutex mutex_;  // guards engines_
  std::map<Size, Engine> engines_;
};

}  // namespace fovea
