#include "cli/command.hpp"
#include "client/sender.hpp"

namespace fovea::cli {
namespace {

int send(const std::vector<std::string>& operands, Settings& options) {
  read_secrets(options);
  const auto [sent, had, unreadable] =
      send_stills(operands[0], operands[1], options, [](const std::string& flaw) { log(Level::warning, flaw); });
  say(fmt::format("{} stills were taken, {} were there already, and {} could not be read", sent, had, unreadable));
  return unreadable > 0 ? exit_failed : 0;
}

}  // namespace

Command send_command() {
  return {"send", "Push a folder's stills to an accuracy test that listens", "DIR_AND_ENDPOINT", 2, 2, sender_keys(),
          send};
}

}  // namespace fovea::cli
