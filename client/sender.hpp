#pragma once

#include <functional>

#include "framework/config/settings.hpp"
#include "framework/support/files.hpp"

namespace fovea {

// `timeout`, and the CURVE keys of a client.
const Keys& sender_keys();

struct SendOutcome {
  std::int64_t sent = 0;
  std::int64_t had = 0;  // that the receiver had already
  std::int64_t unreadable = 0;
};

// Pushes a folder's stills to a foveafeedback that listens, each when the one before has been taken. `flawed` hears why
// one cannot be read. Throws Error if the receiver refuses, or stays silent.
SendOutcome send_stills(const fs::path& folder, const std::string& endpoint, const Settings& settings,
                        const std::function<void(const std::string&)>& flawed);

}  // namespace fovea
