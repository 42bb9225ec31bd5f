#include "pipelines/schema.hpp"

#include "cli/command.hpp"
#include "framework/support/text.hpp"

namespace fovea::cli {
namespace {

int schema(const std::vector<std::string>& operands, Settings& /*options*/) {
  const std::map<std::string, std::string (*)()> texts{
      {"deployment", schema_text}, {"api", openapi_text}, {"keys", reference_text}};
  const auto name = operands.empty() ? "deployment" : operands[0];
  if (!texts.contains(name))
    throw ConfigError("there is no schema '{}'; {}", name, suggest(name, {"deployment", "api", "keys"}));
  fmt::print("{}", texts.at(name)());
  return 0;
}

}  // namespace

Command schema_command() {
  return {
      "schema", "Print the JSON Schema of a deployment, the OpenAPI of the api, or the page of keys", "WHICH", 0, 1, {},
      schema};
}

}  // namespace fovea::cli
