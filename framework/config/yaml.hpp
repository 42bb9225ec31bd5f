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

  // Files over 10 MB are refused.
  explicit YamlFile(fs::path path);

  [[nodiscard]] const YAML::Node& root() const { return root_; }
  [[nodiscard]] std::string place(const YAML::Node& node) const;

  // The members of a mapping, with `<<` merged in. An empty node has none. Throws if a key is repeated.
  [[nodiscard]] std::vector<Member> members(const YAML::Node& mapping) const;

  // Stores a member in `settings`, with paths made relative to this file.
  void read(const Member& member, Settings& settings) const;
  void read_all(const YAML::Node& mapping, Settings& settings) const;

 private:
  [[nodiscard]] std::vector<Member> members(const YAML::Node& mapping, int depth) const;
  [[nodiscard]] std::string resolve(const std::string& text, Kind kind) const;

  fs::path path_;
  YAML::Node root_;
};

// The scalars in a list, which may be nested, or in a mapping whose keys count from 0. Throws ConfigError.
std::vector<std::string> yaml_list(const YAML::Node& node);

// The entries that were set, as a mapping that YamlFile reads back.
YAML::Node to_yaml(const Settings& settings);

}  // namespace fovea
