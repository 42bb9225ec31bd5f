// The size of every queue and pool, each with what happens when it is full.
#pragma once

#include <chrono>
#include <cstddef>

namespace fovea::limits {

// Frames in flight for each core of a device, divided among the streams. A file waits; a live stream drops its oldest.
inline constexpr size_t frames_per_core = 2;
// Frames of a live stream that need no run, and wait behind those that do. Beyond it the newest is dropped.
inline constexpr size_t idle_frames_per_stream = 8;
// Events that wait between those frames. The sender waits.
inline constexpr size_t events_per_stream = 64;
// Decoded frames of a camera that its pipeline has not taken yet. The oldest is dropped.
inline constexpr size_t frames_per_camera = 3;
// How long the packets last that wait for a camera's decoder. The oldest are dropped, and with them the frames up to
// the next keyframe. The camera's `buffer` limits their bytes.
inline constexpr size_t packet_seconds = 2;
// How long `effort: economy` holds packets when no keyframe comes. They are then decoded.
inline constexpr std::chrono::seconds longest_hold{10};
// For how long a camera's decoder may wait for the stages while it gives out held frames. It then drops as usual.
inline constexpr std::chrono::seconds catching_up{1};
// The body of a request to the HTTP API. A longer one is refused.
inline constexpr size_t request_bytes = 64'000;
// Sources that the API may bring a deployment to. One more is refused.
inline constexpr size_t most_sources = 2000;
// Runs of one model on one frame. Further objects are flagged, and more tiles are refused.
inline constexpr size_t views_per_frame = 4096;
// Views that go to the device together.
inline constexpr size_t largest_batch = 64;
// Sets of input and output memory that a model may leave with finished jobs, for each core. Further jobs copy their
// outputs and hand the memory back, so that no frame waits for another to be decoded.
inline constexpr size_t requests_per_core = 4;
// Objects of the class Run for one model. One more is refused.
inline constexpr size_t runs_per_model = 256;
// How long a job may take on a BPU or an NNIE. It then fails, and its memory stays apart until the device is done.
inline constexpr std::chrono::seconds npu_timeout{10};
// Copies of frames in a BPU's memory that are kept for the next ones, for each model file. The oldest is freed once no
// request shows it.
inline constexpr size_t idle_bpu_frames = 8;
// Memory of pyramid levels that is kept for the next frames. What was used longest ago is freed.
inline constexpr size_t idle_level_bytes = size_t{64} << 20U;
// The weights of a model, times the cores of a CPU, up to which each core has its own copy. Beyond it they share one.
inline constexpr size_t copied_weight_bytes = size_t{64} << 20U;

// The compressed packets of a file that wait for their frames' results; for a camera, its `buffer`. The oldest go.
inline constexpr size_t packet_bytes = 64'000'000;
// What an output of a live source has yet to write. Further frames are dropped, and beyond twice this events too.
inline constexpr size_t output_bytes = 32'000'000;
// The packets that are kept to start a clip with. The oldest go.
inline constexpr size_t pre_roll_bytes = 128'000'000;
// What waits for all subscribers of a ZeroMQ endpoint. Beyond it they are cut off, and connect again. Each also has a
// queue of its own length, beyond which its messages are dropped.
inline constexpr size_t published_bytes = size_t{256} << 20U;
// A ZeroMQ message. A longer one is dropped.
inline constexpr size_t message_bytes = size_t{64} << 20U;
// What a page of the viewer has not taken yet. Beyond it the page is cut off, and connects again.
inline constexpr size_t page_bytes = 64'000'000;

}  // namespace fovea::limits
