// The size of every queue and pool, each with what happens when it is full.
#pragma once

#include <cstddef>

namespace fovea::limits {

// Frames in flight for each core of a device, divided among the streams. A file waits; a live stream drops its oldest.
inline constexpr size_t frames_per_core = 2;
// Events that wait between those frames. The sender waits.
inline constexpr size_t events_per_stream = 64;
// Runs of one model on one frame. Further objects are flagged, and more tiles are refused.
inline constexpr size_t views_per_frame = 4096;
// Views that go to the device together.
inline constexpr size_t largest_batch = 64;
// Sets of input and output memory that a model may leave with finished jobs, for each core. Further jobs copy their
// outputs and hand the memory back, so that no frame waits for another to be decoded.
inline constexpr size_t requests_per_core = 4;
// Objects of the class Run for one model. One more is refused.
inline constexpr size_t runs_per_model = 256;
// Memory of pyramid levels that is kept for the next frames. What was used longest ago is freed.
inline constexpr size_t idle_level_bytes = size_t{64} << 20U;
// The weights of a model, times the cores of a CPU, up to which each core has its own copy. Beyond it they share one.
inline constexpr size_t copied_weight_bytes = size_t{64} << 20U;

}  // namespace fovea::limits
