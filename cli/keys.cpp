#include "cli/command.hpp"
#include "framework/wire/socket.hpp"

namespace fovea::cli {
namespace {

int keys(const std::vector<std::string>& /*operands*/, Settings& /*options*/) {
  const auto [shown, secret] = wire::new_key_pair();
  fmt::print("public: '{}'\nsecret: '{}'\n", shown, secret);
  return 0;
}

}  // namespace

Command keys_command() {
  return {"keys", "Make a pair of CURVE keys for ZeroMQ", nullptr, 0, 0, {}, keys};
}

}  // namespace fovea::cli
