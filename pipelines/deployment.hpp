#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/config/settings.hpp"
#include "framework/support/files.hpp"

namespace fovea {

namespace gst {
struct ElementType;
}

// The keys under `infer`: the model's name, and those that may differ between its stages.
const Keys& infer_stage_keys();

// What to run. Each part's settings are the properties of the element that it becomes.
struct Deployment {
  struct Stage {
    std::string model;  // to infer with; empty for a pyramid
    Settings settings{infer_stage_keys()};
  };
  using Stages = std::vector<Stage>;

  struct Source {
    std::string name;
    Settings settings;
    std::optional<Stages> stages;  // in place of the deployment's
  };

  struct Output {
    std::string kind;
    Settings settings;
  };

  std::map<std::string, Settings> models;
  std::map<std::string, Settings> groups;
  Stages stages;
  std::vector<Source> sources;
  std::vector<Output> outputs;

  [[nodiscard]] const Stages& stages_of(const Source& source) const { return source.stages ? *source.stages : stages; }
  // For a stage that infers: its own keys over its model's, and those of its group.
  [[nodiscard]] Settings settings_of(const Stage& stage) const;
};

// The keys under a model and under a source. In each table, and in an output's, a lone value stands for the first key.
const Keys& model_section_keys();
const Keys& source_section_keys();

// The element for a source. Throws ConfigError for a key that it does not have.
const gst::ElementType& source_type(const Settings& source);

// The element for each kind of output.
const std::map<std::string, const gst::ElementType*>& output_kinds();

// Throws ConfigError, with file and line, at the first mistake.
Deployment read_deployment(const fs::path& path);

// YAML that read_deployment reads back to the same deployment, from any folder.
std::string deployment_text(const Deployment& deployment);

// What `fovea run SOURCE... --model MODEL` stands for. `settings` may hold keys of models and of sources.
// Several stills from one folder make one source.
Deployment simple_deployment(const std::vector<std::string>& uris, const Settings& settings);

}  // namespace fovea
