#pragma once

#include <cstdlib>

#include "framework/support/system.hpp"
#include "tests/support/common.hpp"

namespace fovea {

// Puts one of the tests' libraries in the place of a vendor's, for as long as it lives. At its end nothing may be left
// with the library, and no call may have broken the contract.
class StandIn {
 public:
  StandIn(const char* variable, const std::string& name, const std::string& behind = {})
      : variable_(variable),
        library_(fmt::format("{}/lib{}-stand-in.so", FOVEA_TEST_STAND_INS, name)),
        faults_(library_function<int()>(library_, fmt::format("fovea_{}_faults", name).c_str())) {
    setenv(variable, (library_ + ':' + behind).c_str(), 1);
  }
  ~StandIn() {
    unsetenv(variable_);
    EXPECT_EQ(outstanding(), 0);
  }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;

  [[nodiscard]] int outstanding() const { return faults_(); }

 private:
  const char* variable_;
  std::string library_;
  int (*faults_)();
};

}  // namespace fovea
