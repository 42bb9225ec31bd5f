#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/config/mistakes.hpp"
#include "framework/config/settings.hpp"
#include "framework/support/files.hpp"

namespace fovea {

namespace gst {
struct ElementType;
}

inline constexpr int deployment_version = 1;

// The keys under `infer`: the model's name, and those that may differ between its stages.
const Keys& infer_stage_keys();

// What to run. Each part's settings are the properties of the element that it becomes.
struct Deployment {
  struct Stage {
    enum class Kind : std::uint8_t {
      infer,
      pyramid,
      element,  // any of GStreamer's
      mistaken,
    };

    std::string name;  // of the model or the element
    Kind kind = Kind::infer;
    Settings settings{infer_stage_keys()};
    std::map<std::string, Settings::Entry> properties;  // of an element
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
  std::optional<Settings> api;
  fs::path folder;    // that paths are relative to
  Mistakes mistakes;  // in its file; the parts that have them are left out

  [[nodiscard]] const Stages& stages_of(const Source& source) const { return source.stages ? *source.stages : stages; }
  // For a stage that infers: its own keys over its model's, and those of its group.
  [[nodiscard]] Settings settings_of(const Stage& stage) const;
  // Whether it has cameras or an API, and so runs until it is stopped.
  [[nodiscard]] bool is_unattended() const;
};

// The keys under a model and under a source. In each table, and in an output's, a lone value stands for the first key.
const Keys& model_section_keys();
const Keys& source_section_keys();
const Keys& api_keys();

// The element for a source. Throws ConfigError for a key that it does not have.
const gst::ElementType& source_type(const Settings& source);

// The element for each kind of output.
const std::map<std::string, const gst::ElementType*>& output_kinds();

// Throws ConfigError only if the file cannot be read as YAML at all.
Deployment read_deployment(const fs::path& path);

// A source for `deployment` from YAML or JSON that is not trusted: it has no variables, no `pipeline` and no stages of
// other elements. Throws ConfigError.
Deployment::Source read_request(const std::string& name, const std::string& text, const Deployment& deployment);

// YAML that read_deployment reads back to the same deployment, from any folder, but for the passwords.
std::string deployment_text(const Deployment& deployment);

// Differs whenever the source's pipeline would. It holds passwords.
std::string pipeline_signature(const Deployment& deployment, const Deployment::Source& source);

// What `fovea run SOURCE... --model MODEL` stands for. `settings` may hold keys of models and of sources.
// Several stills from one folder make one source.
Deployment simple_deployment(const std::vector<std::string>& uris, const Settings& settings);

}  // namespace fovea
