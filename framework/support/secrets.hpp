#pragma once

#include <string>

namespace fovea {

inline constexpr const char* hidden = "***";

// Any text, with the passwords of its addresses hidden: in `user:password@`, even if that is malformed, the values of a
// query, and what follows a name such as `password=`. It errs towards hiding too much.
std::string hide_secrets(std::string text);

// Whether a property of this name holds one.
bool is_secret_name(const std::string& name);

}  // namespace fovea
