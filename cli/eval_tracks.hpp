#pragma once

#include "framework/config/settings.hpp"

namespace fovea::cli {

// The keys that `eval` has for tracks.
const Keys& eval_track_keys();

// `eval --mot`. Returns the exit code.
int eval_tracks(const Settings& options);

}  // namespace fovea::cli
