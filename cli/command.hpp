#pragma once

#include <string>
#include <vector>

#include "cli/log.hpp"
#include "framework/config/settings.hpp"
#include "pipelines/runner.hpp"

namespace fovea::cli {

struct Command {
  const char* name;
  const char* help;
  const char* operands;  // as the usage line shows them; null if it takes none
  int least_operands;
  int most_operands;  // -1 for any number
  Keys options;       // each becomes a flag; a flag that defaults to false takes no value
  // Returns the exit code, or throws.
  int (*run)(const std::vector<std::string>& operands, Settings& options);
};

// Each is defined in the file of its name.
Command run_command();
Command check_command();
Command inspect_command();
Command eval_command();
Command compare_command();
Command bench_command();
Command doctor_command();
Command schema_command();
Command track_command();
Command view_command();
Command send_command();
Command keys_command();
Command optimize_command();
Command compile_command();
Command simulator_command();
Command completions_command();

const std::vector<Command>& all_commands();

inline constexpr int exit_failed = 1;
inline constexpr int exit_misused = 2;

// The keys of a model, for a command that takes the model as an operand.
Keys without_file(Keys keys);

// Prints the start-up line of each model.
void announce(const Models& models);

// Prints what looks wrong in the findings of each model.
void voice_doubts(const Models& models);

// Takes `token` and `secret_key` from FOVEA_TOKEN and FOVEA_SECRET_KEY, where the command has them and no flag does.
void read_secrets(Settings& options);

}  // namespace fovea::cli
