#include "framework/config/settings.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>

#include <cmath>

#include "framework/support/error.hpp"
#include "framework/support/secrets.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

double parse_decimal(std::string_view text) {
  const auto value = to_number(text);
  if (!value) throw ConfigError("'{}' is not a number", trim(text));
  return *value;
}

// Also reads fractions, since "1/255" is how people think of a scale.
double parse_number(std::string_view text, std::string_view dividers = "/") {
  const size_t divider = text.find_first_of(dividers);
  if (divider == std::string_view::npos) return parse_decimal(text);
  return parse_decimal(text.substr(0, divider)) / parse_decimal(text.substr(divider + 1));
}

double parse_quantity(Kind kind, std::string_view text) {
  using Units = std::map<std::string, double>;
  static const Units times{{"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}, {"d", 86400}};
  static const Units sizes{{"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},    {"tb", 1e12},
                           {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  const Units& units = kind == Kind::duration ? times : sizes;
  const size_t end = text.find_last_of("0123456789") + 1;
  const auto unit = units.find(lower_case(trim(text.substr(end))));
  if (end > 0 && unit != units.end()) return parse_decimal(text.substr(0, end)) * unit->second;
  throw ConfigError("'{}' needs a number and a unit of {}", text,
                    kind == Kind::duration ? "time, as in 500ms, 10s, 2min or 1h" : "size, as in 64kB, 16MB or 1GiB");
}

std::vector<std::string> parse_list(const std::string& text) {
  if (!text.starts_with('[')) return split(text, ",");
  try {
    return YAML::Load(text).as<std::vector<std::string>>();
  } catch (const YAML::Exception&) {
    throw ConfigError("'{}' is not a list such as [a, b]", text);
  }
}

// Nesting carries no meaning, so anchors may be written in pairs or by level, and a size as 640x384.
std::vector<std::string> number_pieces(std::string_view text) {
  return split(text, ",x[]\" ");
}

std::map<std::string, std::vector<std::string>> parse_pairs(const std::string& text) {
  std::map<std::string, std::vector<std::string>> pairs;
  std::vector<std::string>* words = nullptr;
  for (const std::string_view item : parse_list(text)) {
    const size_t equals = item.find('=');
    if (equals != std::string_view::npos) {
      const auto [pair, is_new] = pairs.try_emplace(std::string(trim(item.substr(0, equals))));
      if (!is_new) throw ConfigError("'{}' is given twice", pair->first);
      words = &pair->second;
    }
    if (words == nullptr) throw ConfigError("'{}' is not of the form name=values", item);
    std::ranges::move(split(item.substr(equals + 1), " []"), std::back_inserter(*words));
  }
  return pairs;
}

void check_range(const Key& key, double value) {
  if (!(value >= key.min && value <= key.max)) throw ConfigError("{} is not from {} to {}", value, key.min, key.max);
}

// Returns the text to keep.
std::string checked(const Key& key, const std::string& text) {
  switch (key.kind) {
    case Kind::flag: {
      bool value = false;
      if (!YAML::convert<bool>::decode(YAML::Node(text), value)) throw ConfigError("'{}' is not true or false", text);
      return value ? "true" : "false";
    }
    case Kind::integer:
      if (const double value = parse_number(text); value != std::floor(value)) {
        throw ConfigError("{} is not a whole number", text);
      }
      [[fallthrough]];
    case Kind::number:
    case Kind::ratio: {
      const double value = parse_number(text, key.kind == Kind::ratio ? "/:" : "/");
      check_range(key, value);
      return fmt::to_string(value);
    }
    case Kind::numbers:
      if (number_pieces(text).empty()) throw ConfigError("it needs at least one number");
      for (const auto& piece : number_pieces(text)) check_range(key, parse_number(piece));
      return text;
    case Kind::choice:
      if (std::ranges::count(key.choices, lower_case(text)) == 0) {
        throw ConfigError("'{}' is not known; {}", text, suggest(text, key.choices));
      }
      return lower_case(text);
    case Kind::list:
    case Kind::list_or_file:
      parse_list(text);
      return text;
    case Kind::duration:
    case Kind::bytes:
      if (const double value = parse_quantity(key.kind, text); value < key.min || value > key.max) {
        throw ConfigError("{} is not from {:g} to {:g} {}", text, key.min, key.max,
                          key.kind == Kind::duration ? "seconds" : "bytes");
      }
      return text;
    case Kind::pairs:
      parse_pairs(text);
      return text;
    default:
      return text;
  }
}

}  // namespace

std::string Key::shown(const std::string& text) const {
  return kind == Kind::secret && !text.empty() ? hidden : hide_secrets(text);
}

std::string Key::property() const {
  std::string property = other_name.empty() ? name : other_name;
  std::ranges::replace(property, '.', '-');
  std::ranges::replace(property, '_', '-');
  return property;
}

Keys operator+(Keys first, const Keys& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Settings::Settings(const Keys& keys, const std::map<std::string, std::string>& texts) : keys_(&keys) {
  for (const auto& [name, text] : texts) set(name, text, "program");
}

const Key* Settings::find_key(std::string_view name) const {
  const auto found = std::ranges::find(*keys_, name, &Key::name);
  return found == keys_->end() ? nullptr : &*found;
}

void Settings::set(const std::string& name, std::string_view text, const std::string& origin) {
  const Key* key = find_key(name);
  if (key == nullptr) {
    std::vector<std::string> names;
    for (const auto& known : *keys_) names.push_back(known.name);
    throw ConfigError("{}: unknown key '{}'; {}", origin, name, suggest(name, names));
  }
  try {
    entries_[name] = {checked(*key, std::string(text)), origin};
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}: {}", origin, name, error.what());
  }
}

void Settings::overlay(const Settings& other) {
  for (const auto& [name, entry] : other.entries_) {
    if (find_key(name) != nullptr) entries_[name] = entry;
  }
}

std::string Settings::origin(const std::string& name) const {
  return has(name) ? entries_.at(name).origin : "default";
}

std::string Settings::signature() const {
  std::string all;
  for (const auto& [name, entry] : entries_) all += fmt::format("{}={:?}\n", name, entry.text);
  return all;
}

const std::string& Settings::text(const std::string& name) const {
  if (has(name)) return entries_.at(name).text;
  const Key* key = find_key(name);
  if (key == nullptr) throw std::logic_error("no such key: " + name);
  return key->fallback;
}

double Settings::number(const std::string& name) const {
  const auto& value = text(name);
  const Kind kind = find_key(name)->kind;
  return kind == Kind::duration || kind == Kind::bytes ? parse_quantity(kind, value) : parse_number(value);
}

std::vector<std::string> Settings::list(const std::string& name) const {
  return parse_list(text(name));
}

std::vector<float> Settings::numbers(const std::string& name) const {
  std::vector<float> values;
  for (const auto& piece : number_pieces(text(name))) values.push_back(static_cast<float>(parse_number(piece)));
  return values;
}

std::map<std::string, std::vector<std::string>> Settings::pairs(const std::string& name) const {
  return parse_pairs(text(name));
}

std::string list_text(const std::vector<std::string>& items) {
  YAML::Emitter out;
  out << YAML::Flow << items;
  return out.c_str();
}

}  // namespace fovea
