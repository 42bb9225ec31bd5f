#include "framework/config/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <algorithm>
#include <set>

#include <fmt/ranges.h>
#include <map>
#include <span>
#include <sstream>
#include "framework/support/error.hpp"
#include "framework/support/system.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr std::uintmax_t largest_yaml = 10'000'000;
constexpr size_t longest_list = 1'000'000;
constexpr int deepest_nesting = 4;

// Aliases can make a short file expand without end, so both depth and length are bounded.
void flatten(const YAML::Node& node, int depth, std::vector<std::string>& items, size_t& visited) {
  if (++visited > longest_list) throw ConfigError("the list has more than {} items", longest_list);
  if (node.IsScalar()) {
    items.push_back(node.Scalar());
  } else if (node.IsSequence() && depth < deepest_nesting) {
    for (const auto& item : node) flatten(item, depth + 1, items, visited);
  } else {
    throw ConfigError("each item must be a word or a number");
  }
}

// Ultralytics writes labels as {0: cat, 1: dog}.
void read_numbered(const YAML::Node& node, std::vector<std::string>& items) {
  items.resize(node.size());
  for (const auto& member : node) {
    const auto index = member.first.as<size_t>(items.size());
    if (index >= items.size() || !member.second.IsScalar() || !items[index].empty()) {
      throw ConfigError("the items must be numbered from 0 without gaps");
    }
    items[index] = member.second.Scalar();
  }
}

std::vector<std::string> read_pairs(const YAML::Node& mapping) {
  std::vector<std::string> items;
  size_t visited = 0;
  for (const auto& member : mapping) {
    std::vector<std::string> words;
    if (!member.second.IsMap()) flatten(member.second, 0, words, visited);
    for (const auto& part : member.second.IsMap() ? member.second : YAML::Node()) {
      if (part.first.Scalar() != "points" && part.first.Scalar() != "classes") {
        throw ConfigError("unknown key '{}'; {}", part.first.Scalar(),
                          suggest(part.first.Scalar(), {"points", "classes"}));
      }
      const size_t first = words.size();
      flatten(part.second, 0, words, visited);
      for (auto& word : std::span(words).subspan(first)) {
        if (part.first.Scalar() == "classes" && to_number(word))
          throw ConfigError("`classes` takes labels here, and not numbers");
        std::ranges::replace(word, ' ', '_');
      }
    }
    if (member.first.Scalar().contains('=')) throw ConfigError("a name may not hold =");
    items.push_back(fmt::format("{}={}", member.first.Scalar(), fmt::join(words, " ")));
  }
  return items;
}

// An alias is the node that it names, so each collection is measured once, by where it starts.
class ExpandedSize {
 public:
  std::uintmax_t of(const YAML::Node& node) {
    if (!node.IsSequence() && !node.IsMap()) return node.Scalar().size() + 1;
    // One that holds itself finds this mark.
    const auto [known, is_new] = sizes_.try_emplace({node.Mark().pos, node.IsMap()}, largest_yaml + 1);
    if (!is_new) return known->second;
    std::uintmax_t size = 1;
    for (auto item = node.begin(); item != node.end() && size <= largest_yaml; ++item) {
      size += node.IsMap() ? of(item->first) + of(item->second) : of(*item);
    }
    return known->second = size;
  }

 private:
  std::map<std::pair<int, bool>, std::uintmax_t> sizes_;
};

// yaml-cpp takes a comma outside brackets for an endless row of empty documents, so a first pass looks for that.
class StallWatch final : public YAML::EventHandler {
 public:
  static void check(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (StallWatch watch; parser.HandleNextDocument(watch);) {
    }
  }

 private:
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(last_, mark.pos) == mark.pos) throw YAML::ParserException(mark, "a stray comma or bracket");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, Anchor /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, Anchor /*anchor*/) override {}
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, Anchor /*anchor*/,
                const std::string& /*value*/) override {}
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, Anchor /*anchor*/,
                       Style /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, Anchor /*anchor*/, Style /*style*/) override {
  }
  void OnMapEnd() override {}

  int last_ = -1;
};

bool takes_list(Kind kind) {
  return kind == Kind::list || kind == Kind::list_or_file || kind == Kind::numbers || kind == Kind::pairs;
}

std::vector<std::string> escaped_list(const Settings& settings, const std::string& name) {
  auto items = settings.list(name);
  std::ranges::transform(items, items.begin(), escape_variables);
  return items;
}

}  // namespace

YamlFile::YamlFile(const fs::path& path, Variables variables, const fs::path& folder)
    : YamlFile(read_text(path, largest_yaml), path, folder.empty() ? path.parent_path() : folder, variables) {}

YamlFile::YamlFile(const std::string& text, std::string name, fs::path folder, Variables variables)
    : name_(std::move(name)), folder_(std::move(folder)), variables_(variables) {
  try {
    StallWatch::check(text);
    for (const auto& document : YAML::LoadAll(text)) {
      if (document.IsNull()) continue;
      if (!root_.IsNull()) throw ConfigError("{}: a second document starts here; remove the '---'", place(document));
      root_.reset(document);
    }
  } catch (const YAML::Exception& error) {
    // The parser trips over these some way further on, and nobody can see them.
    for (const auto& [bytes, name] : {std::pair{"\t", "a tab"}, {"\xc2\xa0", "a no-break space"}}) {
      if (const size_t at = text.find(bytes); at != std::string::npos) {
        throw ConfigError("{}:{}: not valid YAML: this line has {}; use plain spaces", name_,
                          1 + std::ranges::count(text.substr(0, at), '\n'), name);
      }
    }
    // The parser's message would show the value, which may be a password.
    if (error.msg.contains("anchor")) {
      throw ConfigError("{}:{}: not valid YAML: there is no such anchor; put a value that starts with * or & in quotes",
                        name_, error.mark.line + 1);
    }
    const bool has_variables = variables_ == Variables::expanded && text.contains("${") && error.msg.contains("flow");
    if (has_variables)
      throw ConfigError("{}:{}: not valid YAML: {}; inside brackets, put \"${{NAME}}\" in quotes", name_,
                        error.mark.line + 1, error.msg);
    throw ConfigError("{}:{}: not valid YAML: {}", name_, error.mark.line + 1, error.msg);
  }
  ExpandedSize sizes;
  std::uintmax_t total = 0;
  for (const auto& member : root_.IsMap() ? root_ : YAML::Node()) {
    total += sizes.of(member.second);
    if (total <= largest_yaml) continue;
    throw ConfigError("{}: {}: with it, the aliases expand to more than {} bytes", place(member.first),
                      member.first.Scalar(), largest_yaml);
  }
}

std::string YamlFile::place(const YAML::Node& node) const {
  return fmt::format("{}:{}", name_, std::max(node.Mark().line, 0) + 1);
}

std::vector<YamlFile::Member> YamlFile::members(const YAML::Node& mapping) const {
  return members(mapping, 0);
}

std::vector<YamlFile::Member> YamlFile::members(const YAML::Node& mapping, int depth) const {
  if (mapping.IsNull()) return {};
  if (!mapping.IsMap()) throw ConfigError("{}: expected 'key: value' lines", place(mapping));
  if (depth > deepest_nesting) throw ConfigError("{}: '<<' is nested too deeply", place(mapping));
  std::vector<Member> found;
  std::vector<Member> merged;
  std::set<std::string> seen;
  for (const auto& pair : mapping) {
    const auto& key = pair.first.Scalar();
    if (!seen.insert(key).second) throw ConfigError("{}: '{}' is given twice", place(pair.first), key);
    if (key == "<<") {
      for (const auto& other :
           pair.second.IsSequence() ? pair.second.as<std::vector<YAML::Node>>() : std::vector{pair.second}) {
        std::ranges::move(members(other, depth + 1), std::back_inserter(merged));
      }
    } else {
      found.push_back({key, place(pair.first), pair.second});
    }
  }
  for (const auto& member : merged) {
    if (seen.insert(member.key).second) found.push_back(member);
  }
  return found;
}

std::string YamlFile::resolve(const std::string& text, Kind kind) const {
  const bool is_path = kind == Kind::path || kind == Kind::name_or_path || kind == Kind::list_or_file;
  if (!is_path || text == "-" || text.starts_with("hf:") || text.contains("://")) return text;
  const auto beside = folder_ / text;
  std::error_code too_long;  // as a list of labels may be
  const bool is_name = kind != Kind::path && !text.contains('/') && !fs::exists(beside, too_long);
  return is_name ? text : beside.string();
}

fs::path variables_dir() {
  return environment("FOVEA_VARIABLES_DIR");
}

std::string variable(const std::string& name) {
  auto value = environment(name.c_str());
  const fs::path file = variables_dir() / name;
  if (!value.empty() || variables_dir().empty() || name.contains('/') || !fs::is_regular_file(file)) return value;
  value = read_file(file, largest_yaml);
  return value.erase(value.find_last_not_of("\r\n") + 1);
}

std::string YamlFile::expand(const Member& member, const std::string& text) const {
  if (variables_ == Variables::plain) return text;
  std::string expanded;
  size_t done = 0;
  for (size_t start = 0; (start = text.find("${", done)) != std::string::npos && expanded.size() <= largest_yaml;) {
    const bool escaped = start > done && text[start - 1] == '$';
    expanded.append(text, done, start - done);
    const size_t end = escaped ? start : text.find('}', start);
    if (end == std::string::npos)
      throw ConfigError("{}: {}: a ${{ has no }}; write $${{ for the signs themselves", member.place, member.key);
    done = end + 1;
    if (escaped) continue;
    const auto inside = text.substr(start + 2, end - start - 2);
    const size_t fallback = inside.find(":-");
    const auto name = inside.substr(0, fallback);
    const auto value = variable(name);
    if (value.empty() && fallback == std::string::npos) {
      throw ConfigError("{}: {}: the environment variable {} is not set", member.place, member.key, name);
    }
    expanded += value.empty() ? inside.substr(fallback + 2) : value;
  }
  if (expanded.size() > largest_yaml)
    throw ConfigError("{}: {}: it expands to more than {} bytes", member.place, member.key, largest_yaml);
  return expanded.append(text, done);
}

std::string escape_variables(std::string text) {
  for (size_t at = 0; (at = text.find("${", at)) != std::string::npos; at += 3) text.insert(at, "$");
  return text;
}

void YamlFile::read(const Member& member, Settings& settings) const {
  const Key* key = settings.find_key(member.key);
  if (const auto& tag = member.value.Tag(); tag.size() > 1 && tag.starts_with('!')) {
    throw ConfigError("{}: {}: put a value that starts with ! in quotes", member.place, member.key);
  }
  // What stands there may be a piece of a password.
  if (key == nullptr && member.value.IsNull() && (member.key.contains(':') || settings.has("password"))) {
    throw ConfigError("{}: a key has no value; put a space after each colon, and quotes around text with a comma",
                      member.place);
  }
  const auto inside = [&](const Key& other) { return other.name.starts_with(member.key + '.'); };
  if (std::ranges::any_of(settings.keys(), inside)) {
    for (const auto& inner : members(member.value)) {
      read({member.key + '.' + inner.key, inner.place, inner.value}, settings);
    }
    return;
  }
  if (key == nullptr || member.value.IsScalar()) {
    settings.set(member.key, key != nullptr ? resolve(expand(member, member.value.Scalar()), key->kind) : "",
                 member.place);
    return;
  }
  std::vector<std::string> items;
  try {
    if (member.value.IsNull()) throw ConfigError("it has no value");
    if (!takes_list(key->kind)) throw ConfigError("it takes a single value");
    items = key->kind == Kind::pairs && member.value.IsMap() ? read_pairs(member.value) : yaml_list(member.value);
  } catch (const ConfigError& error) {
    throw ConfigError("{}: {}: {}", member.place, member.key, error.what());
  }
  for (auto& item : items) item = expand(member, item);
  settings.set(member.key, list_text(items), member.place);
}

void YamlFile::read_all(const YAML::Node& mapping, Settings& settings) const {
  for (const auto& member : members(mapping)) read(member, settings);
}

std::vector<std::string> yaml_list(const YAML::Node& node) {
  std::vector<std::string> items;
  size_t visited = 0;
  node.IsMap() ? read_numbered(node, items) : flatten(node, 0, items, visited);
  return items;
}

YAML::Node to_yaml(const Settings& settings) {
  YAML::Node mapping(YAML::NodeType::Map);
  for (const auto& key : settings.keys()) {
    if (!settings.has(key.name)) continue;
    const auto text = escape_variables(settings.text(key.name));
    YAML::Node value(text);
    if (key.kind == Kind::list || (takes_list(key.kind) && text.starts_with('['))) {
      value = key.kind == Kind::numbers ? YAML::Node(settings.numbers(key.name))
                                        : YAML::Node(escaped_list(settings, key.name));
      value.SetStyle(YAML::EmitterStyle::Flow);
    }
    if (const size_t dot = key.name.find('.'); dot != std::string::npos) {
      mapping[key.name.substr(0, dot)][key.name.substr(dot + 1)] = value;
    } else {
      mapping[key.name] = value;
    }
  }
  return mapping;
}

}  // namespace fovea
