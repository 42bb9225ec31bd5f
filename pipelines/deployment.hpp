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
      own,      // one of stage_kinds
      element,  // any of GStreamer's
      mistaken,
    };

    std::string name;  // of the model, the kind or the element
    Kind kind = Kind::infer;
    Settings settings{infer_stage_keys()};
    std::map<std::string, Settings::Entry> properties;  // of an element

    [[nodiscard]] bool tracks() const { return kind != Kind::infer && (name == "track" || name == "foveatrack"); }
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
  std::optional<Settings> view;
  std::optional<Settings::Entry> effort;                         // for the sources that state none
  fs::path folder;                                               // that paths are relative to
  Mistakes mistakes;                                             // in its file; the parts that have them are left out
  std::map<std::string, std::shared_ptr<const void>> galleries;  // by model, as its check has embedded them

  // With those that the source's own keys stand for: areas to ignore, a tracker for lines, zones or less effort,
  // the lines and zones, and blurring.
  [[nodiscard]] Stages stages_of(const Source& source) const;
  // With the one that feeds the viewer, and with each stream's name in the names of recordings if there may be several.
  [[nodiscard]] std::vector<Output> all_outputs() const;
  // For a stage that infers: its own keys over its model's, and those of its group.
  [[nodiscard]] Settings settings_of(const Stage& stage) const;
  // Whether it has cameras or an API, and so runs until it is stopped.
  [[nodiscard]] bool is_unattended() const;
};

// The keys under a model and under a source. In each table, and in an output's, a lone value stands for the first key.
const Keys& model_section_keys();
const Keys& source_section_keys();
const Keys& api_keys();
const Keys& view_section_keys();

// The element for a source. Throws ConfigError for a key that it does not have.
const gst::ElementType& source_type(const Settings& source);

// The element and the keys of each stage that is Fovea's own, but for `infer`.
struct StageKind {
  const gst::ElementType* type;
  const Keys* keys;
};
const std::map<std::string, StageKind>& stage_kinds();
// Those, and `infer`.
std::vector<std::string> own_stage_names();

// The element for each kind of output.
const std::map<std::string, const gst::ElementType*>& output_kinds();

struct Reading {
  fs::path folder;                               // that its paths start from; if empty, the file's own
  std::optional<std::vector<std::string>> only;  // the names of the sources to read
};

// Throws ConfigError only if the file cannot be read as YAML at all.
Deployment read_deployment(const fs::path& path, const Reading& reading = {});

// A source for `deployment` from YAML or JSON that is not trusted: it has no variables, no `pipeline` and no stages of
// other elements. Throws ConfigError.
Deployment::Source read_request(const std::string& name, const std::string& text, const Deployment& deployment);

// YAML that read_deployment reads back to the same deployment, from any folder, but for the passwords.
std::string deployment_text(const Deployment& deployment);

// Differs whenever the source's pipeline would. It holds passwords.
std::string pipeline_signature(const Deployment& deployment, const Deployment::Source& source);

// What `fovea run SOURCE... --model MODEL` stands for. `flags` may hold keys of models and of sources.
// Several stills from one folder make one source.
Deployment simple_deployment(const std::vector<std::string>& uris, const Settings& flags);

}  // namespace fovea
