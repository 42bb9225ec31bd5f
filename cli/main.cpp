#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "cli/command.hpp"
#include "framework/support/error.hpp"

namespace fovea::cli {
namespace {

std::string value_name(const Key& key) {
  switch (key.kind) {
    case Kind::choice:
      return fmt::to_string(fmt::join(key.choices, "|"));
    case Kind::flag:
      return "true|false";
    case Kind::path:
      return "PATH";
    case Kind::integer:
    case Kind::number:
      return "N";
    case Kind::numbers:
      return "N,...";
    case Kind::list:
    case Kind::list_or_file:
      return "A,B,...";
    case Kind::duration:
      return "TIME";
    case Kind::bytes:
      return "SIZE";
    case Kind::pairs:
      return "A=N N,...";
    default:
      return "TEXT";
  }
}

void add_options(CLI::App& parser, Settings& options) {
  for (const auto& key : options.keys()) {
    const auto flag = "--" + key.property();
    const auto set = [&options, &key, flag](std::string text) {
      if (key.kind == Kind::pairs) std::ranges::replace(text, '\n', ',');  // between the values of a repeated flag
      options.set(key.name, text, flag);
    };
    if (key.kind == Kind::flag && key.fallback == "false") {
      parser.add_flag_callback(flag, [set] { set("true"); }, key.help);
    } else if (key.kind == Kind::list && key.name == "calibrate") {  // repeated, as names may hold commas
      const auto set_all = [set](const std::vector<std::string>& items) { set(list_text(items)); };
      parser.add_option_function<std::vector<std::string>>(flag, set_all, key.help)
          ->type_name("PATH")
          ->allow_extra_args(false);
    } else {
      parser.add_option_function<std::string>(flag, set, key.help)
          ->type_name(value_name(key))
          ->default_str(key.fallback)
          ->multi_option_policy(key.kind == Kind::pairs ? CLI::MultiOptionPolicy::Join : CLI::MultiOptionPolicy::Throw);
    }
  }
}

int dispatch(int argc, char** argv) {
  const auto& commands = all_commands();
  CLI::App app("Fovea finds objects in video.", "fovea");
  app.set_version_flag("--version", FOVEA_VERSION);
  app.require_subcommand(0, 1);
  std::vector<std::string> operands;
  std::map<std::string, Settings> options;
  for (const auto& command : commands) {
    auto* parser = app.add_subcommand(command.name, command.help);
    if (command.operands != nullptr) {
      // One at a time: as a list, CLI11 would split a file name that is written in brackets.
      parser->add_option(command.operands, operands)
          ->expected(command.least_operands, command.most_operands)
          ->allow_extra_args(false)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
          ->required(command.least_operands > 0);
    }
    add_options(*parser, options.emplace(command.name, command.options).first->second);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw ConfigError("{} (see --help)", error.what());
  }
  for (const auto& command : commands) {
    if (!app.got_subcommand(command.name)) continue;
    if (command.most_operands >= 0 && std::ssize(operands) > command.most_operands)
      throw ConfigError("'{}' is one argument too many (see --help)", operands.back());
    return command.run(operands, options.at(command.name));
  }
  std::fputs(app.help().c_str(), stderr);
  return exit_misused;
}

}  // namespace
}  // namespace fovea::cli

int main(int argc, char** argv) {
  namespace cli = fovea::cli;
  try {
    return cli::dispatch(argc, argv);
  } catch (const fovea::ConfigError& error) {
    cli::log_error(error);
    return cli::exit_misused;
  } catch (const std::exception& error) {
    cli::log_error(error);
    return cli::exit_failed;
  }
}
