// Sophgo's libraries print their log to standard output, where it would spoil a program's results, and have no setting
// for that.
#pragma once

#include <string>

namespace fovea::sophgo {

// Turns the calls to printf and its kin from the library that holds `symbol` to Fovea's own. Failed assertions, after
// which that library ends the process, go to standard error.
void silence_library_of(const void* symbol);

// The first error that such a library has printed on this thread since the last call; empty if there was none.
std::string take_complaint();

}  // namespace fovea::sophgo
