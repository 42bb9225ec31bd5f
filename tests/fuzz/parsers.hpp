#pragma once

#include <string>
#include <string_view>

namespace fovea::test {

// Gives bytes to the parser that has a folder of this name in samples/, and uses what it returns as Fovea would.
// Returns its refusal, or nothing if it took them. Any other exception is a fault, and passes.
std::string try_parser(const std::string& name, std::string_view bytes);

}  // namespace fovea::test
