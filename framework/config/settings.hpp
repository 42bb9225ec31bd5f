#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace fovea {

enum class Kind : std::uint8_t {
  text,
  path,          // in a YAML file, relative to that file
  name_or_path,  // a path if it has a slash or such a file exists, and otherwise a name to look up
  flag,
  integer,
  number,
  choice,
  list,
  list_or_file,
  numbers,
  pairs,     // "a=1 2,b=3", or a mapping in YAML
  duration,  // "500ms", "10s", "2min" or "1h"; its number is in seconds
  bytes,     // "64kB", "16MB" or "1GiB"
  secret,    // text that is never shown

  ratio,  // "3:2", "3/2" or "1.5"
};

// The one definition of a setting. YAML keys, element properties and command-line flags are all made from it.
struct Key {
  std::string name;  // as in YAML; a dot is one level of nesting
  Kind kind = Kind::text;
  std::string fallback;  // empty if there is no default
  std::string help;
  double min = 0;  // for integer, number, numbers, duration and bytes
  double max = 0;
  std::vector<std::string> choices;
  std::string other_name;  // the property's name, where it cannot be the key's

  // A value as it may be shown, without passwords.
  [[nodiscard]] std::string shown(const std::string& text) const;
  // The name as an element property or a flag: "input.order" is "input-order".
  [[nodiscard]] std::string property() const;
};

using Keys = std::vector<Key>;

Keys operator+(Keys first, const Keys& second);

// Checked values for a table of keys, each with a note of where it came from.
class Settings {
 public:
  struct Entry {
    std::string text;
    std::string origin;
  };

  // `keys` must outlive the settings; the tables are static.
  explicit Settings(const Keys& keys) : keys_(&keys) {}
  // With these entries, from the origin "program".
  Settings(const Keys& keys, const std::map<std::string, std::string>& texts);

  // Throws ConfigError, naming the origin, for an unknown key or an unfit value.
  // A list is written "a,b" or, if its items hold commas, in YAML's brackets.
  void set(const std::string& name, std::string_view text, const std::string& origin);
  // Takes over the entries of `other` whose keys are in this table.
  void overlay(const Settings& other);

  [[nodiscard]] const Keys& keys() const { return *keys_; }
  [[nodiscard]] const std::map<std::string, Entry>& entries() const { return entries_; }
  [[nodiscard]] const Key* find_key(std::string_view name) const;
  [[nodiscard]] bool has(const std::string& name) const { return entries_.contains(name); }
  [[nodiscard]] std::string origin(const std::string& name) const;
  // Equal for settings with the same entries. It holds their secrets.
  [[nodiscard]] std::string signature() const;

  // These give the key's default if it was not set.
  [[nodiscard]] const std::string& text(const std::string& name) const;
  [[nodiscard]] bool flag(const std::string& name) const { return text(name) == "true"; }
  [[nodiscard]] double number(const std::string& name) const;
  [[nodiscard]] int integer(const std::string& name) const { return static_cast<int>(number(name)); }
  [[nodiscard]] std::vector<std::string> list(const std::string& name) const;
  [[nodiscard]] std::vector<float> numbers(const std::string& name) const;
  // The words after each name.
  [[nodiscard]] std::map<std::string, std::vector<std::string>> pairs(const std::string& name) const;

 private:
  const Keys* keys_;
  std::map<std::string, Entry> entries_;
};

// The text that Settings::list reads back as exactly these items.
std::string list_text(const std::vector<std::string>& items);

}  // namespace fovea
