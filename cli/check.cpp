#include "cli/command.hpp"

namespace fovea::cli {
namespace {

int check(const std::vector<std::string>& operands, Settings& /*options*/) {
  announce(Runner(read_deployment(operands[0])).models());
  say(operands[0] + " is valid");
  return 0;
}

}  // namespace

Command check_command() {
  return {"check", "Validate a deployment and its models, and start nothing", "DEPLOYMENT", 1, 1, {}, check};
}

}  // namespace fovea::cli
