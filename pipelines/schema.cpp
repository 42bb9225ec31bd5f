#include "pipelines/schema.hpp"

#include <nlohmann/json.hpp>

#include "framework/effort/attention.hpp"
#include "framework/model/placement.hpp"
#include "framework/support/system.hpp"
#include "pipelines/deployment.hpp"
#include "plugins/base/element.hpp"

namespace fovea {
namespace {

using Json = nlohmann::ordered_json;

// Any value may also be written as text: in quotes, as a fraction or from a variable.
Json value_schema(const Key& key) {
  Json schema{{"description", key.help}};
  switch (key.kind) {
    case Kind::flag:
      schema["type"] = {"boolean", "string"};
      break;
    case Kind::integer:
    case Kind::number:
    case Kind::ratio:
      schema.update({{"type", {key.kind == Kind::integer ? "integer" : "number", "string"}},
                     {"minimum", key.min},
                     {"maximum", key.max}});
      break;
    case Kind::choice:
      schema["anyOf"] = {{{"enum", key.choices}}, {{"type", {"boolean", "string"}}, {"pattern", R"(\$\{)"}}};
      break;
    case Kind::duration:
    case Kind::bytes:
      schema.update({{"type", "string"}, {"pattern", R"([0-9] ?[A-Za-z]+$|\$\{)"}});
      break;
    case Kind::list:
    case Kind::list_or_file:
    case Kind::numbers:
    case Kind::pairs:
      schema["type"] = {"array", "object", "number", "string"};
      break;
    default:
      schema["type"] = {"number", "string"};
  }
  if (const auto plain = Json::parse(key.fallback, nullptr, false); !key.fallback.empty())
    schema["default"] = plain.is_discarded() ? Json(key.fallback) : plain;
  return schema;
}

Json mapping(Json properties) {
  return {{"type", "object"}, {"additionalProperties", false}, {"properties", std::move(properties)}};
}

// A lone value stands for the first key.
Json section_schema(const Keys& keys) {
  Json properties;
  for (const Key& key : keys) {
    properties[key.name] = value_schema(key);
    const size_t dot = key.name.find('.');
    if (dot == std::string::npos) continue;
    Json& nested = properties[key.name.substr(0, dot)];
    if (nested.is_null()) nested = mapping(Json::object());
    nested["properties"][key.name.substr(dot + 1)] = value_schema(key);
  }
  Json schema = mapping(properties);
  schema["type"] = {"object", "number", "string", "null"};
  return schema;
}

Json list_of_kinds(const Json& kinds, bool takes_others) {
  return {{"type", "array"},
          {"items",
           {{"type", {"object", "string"}},
            {"maxProperties", 1},
            {"properties", kinds},
            {"additionalProperties", takes_others}}}};
}

Json stages_schema(bool takes_elements) {
  Json kinds{{"infer", section_schema(infer_stage_keys())}};
  for (const auto& [name, kind] : stage_kinds()) kinds[name] = section_schema(*kind.keys);
  return list_of_kinds(kinds, takes_elements);
}

Json by_name(const Json& schema) {
  return {{"type", {"object", "null"}}, {"additionalProperties", schema}};
}

std::string range_text(const Key& key) {
  if (key.kind == Kind::choice) return fmt::format("`{}`", fmt::join(key.choices, "`, `"));
  const auto range = fmt::format("{:g} to {:g}", key.min, key.max);
  const std::map<Kind, std::string> texts{{Kind::flag, "`true`, `false`"},
                                          {Kind::integer, "Whole, " + range},
                                          {Kind::number, range},
                                          {Kind::ratio, "Ratio, " + range},
                                          {Kind::numbers, "Numbers, " + range},
                                          {Kind::duration, "Time, " + range + " s"},
                                          {Kind::bytes, "Size, " + range + " B"},
                                          {Kind::list, "List"},
                                          {Kind::list_or_file, "List or file"},
                                          {Kind::pairs, "Mapping"},
                                          {Kind::path, "Path"},
                                          {Kind::name_or_path, "Name or path"}};
  return texts.contains(key.kind) ? texts.at(key.kind) : "Text";
}

std::string table_text(const std::string& title, const Keys& keys) {
  auto text = fmt::format("\n## {}\n\n| Key | Takes | Default | Meaning |\n|---|---|---|---|\n", title);
  for (const Key& key : keys)
    text += fmt::format("| `{}` | {} | {} | {} |\n", key.name, range_text(key), key.fallback, key.help);
  return text;
}

}  // namespace

std::string schema_text() {
  const Json stages{{"$ref", "#/definitions/stages"}};
  Json source = section_schema(source_section_keys());
  source["properties"]["stages"] = stages;
  Json outputs;
  for (const auto& [kind, type] : output_kinds()) outputs[kind] = section_schema(type->keys);
  Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "A Fovea deployment"}};
  schema.update(mapping({{"version", {{"const", deployment_version}}},
                         {"effort", value_schema(effort_keys()[0])},
                         {"groups", by_name(section_schema(group_keys()))},
                         {"models", by_name(section_schema(model_section_keys()))},
                         {"stages", stages},
                         {"sources", by_name(source)},
                         {"outputs", list_of_kinds(outputs, false)},
                         {"api", section_schema(api_keys())},
                         {"view", section_schema(view_section_keys())}}));
  schema["patternProperties"]["^x-"] = true;
  schema["definitions"]["stages"] = stages_schema(true);
  return schema.dump(1) + '\n';
}

std::string openapi_text() {
  Json api = Json::parse(read_file(data_dir() / "configs" / "openapi.json", UINT32_MAX));
  Json source = section_schema(source_section_keys());
  source["properties"].erase("pipeline");
  source["properties"]["stages"] = stages_schema(false);
  api["components"]["schemas"]["Settings"] = source;
  api["info"]["version"] = FOVEA_VERSION;
  return api.dump(1) + '\n';
}

std::string reference_text() {
  std::string text =
      "# Keys\n\nAll the keys of a [deployment](../deployments.md). `fovea schema keys` writes this page from the "
      "tables\n"
      "that deployments, flags and properties are read with.\n";
  text += table_text("A source", source_section_keys()) + table_text("A model", model_section_keys());
  std::vector<std::string> names;
  for (const Key& key : infer_stage_keys()) names.push_back(key.name);
  text += fmt::format(
      "\n## The stage `infer`\n\nA name under `models`, and those of a model's keys that may differ by stage: `{}`.\n",
      fmt::join(names, "`, `"));
  for (const auto& [name, kind] : stage_kinds()) text += table_text(fmt::format("The stage `{}`", name), *kind.keys);
  text += table_text("A group", group_keys());
  for (const auto& [kind, type] : output_kinds()) text += table_text(fmt::format("The output `{}`", kind), type->keys);
  return text + table_text("The API", api_keys()) + table_text("The view", view_section_keys());
}

}  // namespace fovea
