#include <fmt/ranges.h>

#include "cli/command.hpp"

namespace fovea::cli {
namespace {

// Where it offers nothing, the shell offers files.
constexpr const char* script = R"(_fovea() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words=
  if ((COMP_CWORD == 1)); then
    words='{}'
  else
    case "${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}} $current" in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _fovea fovea
)";

int completions(const std::vector<std::string>& /*operands*/, Settings& /*options*/) {
  std::vector<std::string> names;
  std::string cases;
  for (const Command& command : all_commands()) {
    names.emplace_back(command.name);
    std::string flags = "--help";
    for (const Key& key : command.options) {
      flags += " --" + key.property();
      if (key.kind != Kind::choice) continue;
      cases +=
          fmt::format("      '{} --{} '*) words='{}' ;;\n", command.name, key.property(), fmt::join(key.choices, " "));
    }
    cases += fmt::format("      '{} '*' -'*) words='{}' ;;\n", command.name, flags);
  }
  fmt::print(script, fmt::join(names, " "), cases);
  return 0;
}

}  // namespace

Command completions_command() {
  return {"completions", "Print the completions for Bash", nullptr, 0, 0, {}, completions};
}

}  // namespace fovea::cli
