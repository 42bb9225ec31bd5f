// Reading and writing Settings as YAML, with file and line in every error. Not a public header.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

#include "framework/config/settings.hpp"
#include "framework/support/files.hpp"

namespace fovea {

class YamlFile {
 public:
  struct Member {
    std::string key;
    std::string place;  // "file:line" of the key
    YAML::Node value;
  };

  enum class Variables : std::uint8_t { plain, expanded };

  // Files over 10 MB, or whose aliases expand past that, are refused.
  // Paths in it start from `folder`, if that is not empty, and otherwise from its own.
  explicit YamlFile(const fs::path& path, Variables variables = Variables::plain, const fs::path& folder = {});
  // Text that stands for a file of this name in that folder.
  YamlFile(const std::string& text, std::string name, fs::path folder, Variables variables = Variables::plain);

  [[nodiscard]] const YAML::Node& root() const { return root_; }
  [[nodiscard]] std::string place(const YAML::Node& node) const;

  // The members of a mapping, with `<<` merged in. An empty node has none. Throws if a key is repeated.
  [[nodiscard]] std::vector<Member> members(const YAML::Node& mapping) const;

  // A value with ${NAME} and ${NAME:-default} taken from `variable`, if the file has variables. $${ gives ${.
  [[nodiscard]] std::string expand(const Member& member, const std::string& text) const;

  // Stores a member in `settings`, with paths made relative to this file.
  void read(const Member& member, Settings& settings) const;
  void read_all(const YAML::Node& mapping, Settings& settings) const;

 private:
  [[nodiscard]] std::vector<Member> members(const YAML::Node& mapping, int depth) const;
  [[nodiscard]] std::string resolve(const std::string& text, Kind kind) const;

  std::string name_;
  fs::path folder_;
  Variables variables_;
  YAML::Node root_;
};

// From the environment, or else from the file of this name in variables_dir(). Empty if it is not set.
std::string variable(const std::string& name);
// FOVEA_VARIABLES_DIR; empty if there is none.
fs::path variables_dir();

// The scalars in a list, which may be nested, or in a mapping whose keys count from 0. Throws ConfigError.
std::vector<std::string> yaml_list(const YAML::Node& node);

// The entries that were set, as a mapping that YamlFile reads back.
YAML::Node to_yaml(const Settings& settings);

// The text that `expand` reads back as this one.
std::string escape_variables(std::string text);

}  // namespace fovea
