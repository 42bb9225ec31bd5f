// Sophgo's libraries print their log to standard output, where it would spoil a program's results, and have no setting
// for that.
#pragma once

#include <string>

namespace fovea::sophgo {

// Gives the library that holds `symbol` Fovea's own printf, puts and std::cout. Failed assertions, after
// which that library ends the process, go to standard error.
void silence_library_of(const void* symbol);

// The first error that such a library has printed on this thread since the last call; empty if there was none.
std::string take_complaint();

}  // namespace fovea::sophgo
