#include "tests/support/elements.hpp"

#include <gst/video/video.h>

#include <utility>

#include "plugins/elements.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea::gst {
namespace {

constexpr GstClockTime patience = 60 * GST_SECOND;
constexpr GstClockTime frame_time = GST_SECOND / 25;

}  // namespace

std::string model(const std::string& name) {
  return fmt::format("\"{}/{}.onnx\"", FOVEA_TEST_MODELS, name);
}

std::string rgb_caps(Size size) {
  return fmt::format("video/x-raw,format=RGB,width={},height={},framerate=25/1,pixel-aspect-ratio=1/1", size.width,
                     size.height);
}

GstBuffer* marked_frame(Size size, const Rect& marker, int number) {
  const size_t stride = GST_ROUND_UP_4(3 * size.width);
  std::vector<std::uint8_t> pixels(stride * size.height);
  for (int y = marker.y; y < marker.y + marker.height; ++y) {
    for (int x = marker.x; x < marker.x + marker.width; ++x) pixels[(y * stride) + (size_t{3} * x)] = 255;
  }
  GstBuffer* frame = gst_buffer_new_memdup(pixels.data(), pixels.size());
  GST_BUFFER_PTS(frame) = number * frame_time;
  GST_BUFFER_DURATION(frame) = frame_time;
  return frame;
}

Harness::Harness(const std::string& description, bool live)
    : bus_(gst_bus_new()), harness_(gst_harness_new_parse(description.c_str())) {
  gst_element_set_bus(harness_->element, bus_.get());
  gst_harness_set_live(harness_, live);
}

Harness::~Harness() {
  gst_bus_set_flushing(bus_.get(), TRUE);
  gst_harness_teardown(harness_);
}

void Harness::set_size(Size size) const {
  gst_harness_set_src_caps_str(harness_, rgb_caps(size).c_str());
}

Ref<GstBuffer> Harness::pull() const {
  Ref<GstBuffer> frame(gst_harness_pull(harness_));
  if (!frame) throw Error("no frame came out");
  return frame;
}

FrameResult Harness::pull_result() const {
  const auto frame = pull();
  const auto* meta = find_meta<ResultMeta>(frame.get());
  if (meta == nullptr) throw Error("the frame has no result");
  return meta->result;
}

Ref<GstMessage> Harness::await(GstMessageType type) const {
  Ref<GstMessage> message(gst_bus_timed_pop_filtered(bus_.get(), patience, type));
  if (!message) throw Error("no {} message came", gst_message_type_get_name(type));
  return message;
}

Pipeline::Pipeline(const std::string& description)
    : pipeline_(GST_ELEMENT(gst_object_ref_sink(
          gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, nullptr)))) {
  if (!GST_IS_PIPELINE(get())) {
    const Ref<GstElement> lone =
        std::exchange(pipeline_, Ref<GstElement>(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr)))));
    gst_bin_add(GST_BIN(get()), lone.get());
  }
  if (const Ref<GstElement> last{gst_bin_get_by_name(GST_BIN(get()), "last")}) {
    gst_element_link(last.get(), add_callback_sink(get(), [this](const FrameResult& result) {
                       const std::scoped_lock lock(mutex_);
                       results_.push_back(result);
                     }));
  }
}

Pipeline::~Pipeline() {
  gst_element_set_state(get(), GST_STATE_NULL);
}

void Pipeline::set_state(GstState state) const {
  gst_element_set_state(get(), state);
  ASSERT_EQ(gst_element_get_state(get(), nullptr, nullptr, patience), GST_STATE_CHANGE_SUCCESS);
}

std::string Pipeline::run() {
  gst_element_set_state(get(), GST_STATE_PLAYING);
  const auto ends = static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR);  // NOLINT: flags
  const Ref<GstMessage> message(gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(get()), patience, ends));
  if (!message) return "the pipeline hangs";
  return GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS ? "" : error_of(message.get())->message;
}

std::vector<FrameResult> Pipeline::take_results() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(results_, {});
}

}  // namespace fovea::gst
