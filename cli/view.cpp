#include "cli/command.hpp"
#include "client/viewer.hpp"
#include "framework/wire/socket.hpp"
#include "pipelines/trigger.hpp"

#include <csignal>

namespace fovea::cli {
namespace {

int view(const std::vector<std::string>& operands, Settings& options) {
  read_secrets(options);
  bool stopped = false;
  const auto stop = [&] { stopped = true; };
  const std::array triggers{Trigger::on_signal(SIGINT, nullptr, stop), Trigger::on_signal(SIGTERM, nullptr, stop)};
  const Viewer viewer(operands.empty() ? std::vector<std::string>{wire::default_endpoint} : operands, options, options);
  say("the live view is at " + viewer.url());
  while (!stopped) g_main_context_iteration(nullptr, TRUE);
  return 0;
}

}  // namespace

Command view_command() {
  return {"view",     "Serve a live page of what one or more machines publish",
          "ENDPOINT", 0,
          -1,         view_section_keys() + wire::client_keys(),
          view};
}

}  // namespace fovea::cli
