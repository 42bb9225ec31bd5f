#include "cli/command.hpp"
#include "cli/vendor_tools.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"

namespace fovea::cli {
namespace {

constexpr VendorTool horizon{"horizon-sim", "Horizon's BPU simulator from the Python package dgdk",
                             "56 MB to download, 10 MB on disk", horizon_licence};
constexpr VendorTool sophgo{"sophgo-sim", "Sophgo's runtime and simulator from the Python package tpu-mlir",
                            "293 MB to download, 23 MB on disk", sophgo_licence};

int simulator(const std::vector<std::string>& operands, Settings& options) {
  const std::vector<std::string> chips{"x5", "bm1684x", "bm1688"};
  const auto chip = lower_case(operands[0]);
  if (std::ranges::count(chips, chip) == 0) {
    throw ConfigError("there is no simulator of '{}'; {}", operands[0], suggest(chip, chips));
  }
  fmt::print("{}\n", install(chip == "x5" ? horizon : sophgo, options).string());
  return 0;
}

}  // namespace

Command simulator_command() {
  return {"simulator", "Install the vendor's simulator of a chip (x5, bm1684x or bm1688), and show its folder",
          "CHIP",      1,
          1,           consent_keys(),
          simulator};
}

}  // namespace fovea::cli
