#include "pipelines/calibration.hpp"

#include "framework/support/error.hpp"
#include "plugins/base/ref.hpp"
#include "plugins/elements.hpp"
#include "plugins/source/camera.hpp"

namespace fovea {
namespace {

using Frame = CalibrationFrame;

template <typename T>
std::vector<T> spread(std::vector<T> all, size_t count) {
  if (all.size() <= count) return all;
  std::vector<T> some(count);
  for (size_t i = 0; i < count; ++i) some[i] = std::move(all[i * all.size() / count]);
  return some;
}

Frame fitted(const Image& image, const Model& model, Subject subject) {
  const View view = model.view(image.geometry, subject);
  const PixelFormat& wanted = model.recipe().pixels;
  Frame frame{view.input, std::vector<std::uint8_t>(size_t{3} * view.input.height * view.input.width)};
  sample(image, view, {.order = wanted.order, .pad = wanted.pad},
         dense_tensor("", ElementType::u8, {1, 3, view.input.height, view.input.width}, frame.planes.data()));
  return frame;
}

void play(const Settings& source, std::function<void(Image)> show) {
  gst::start_gstreamer();
  const gst::Ref<GstElement> pipeline(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr))));
  gst_element_link(gst::add_element(pipeline.get(), gst::src_type(), source),
                   gst::add_callback_sink(pipeline.get(), [](const FrameResult& /*result*/) {}, std::move(show)));
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  const auto awaited = static_cast<GstMessageType>(  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange): flags
      GST_MESSAGE_ERROR | GST_MESSAGE_EOS);
  const gst::Ref<GstMessage> message(
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), GST_CLOCK_TIME_NONE, awaited));
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR) throw Error("{}", gst::error_of(message.get())->message);
}

}  // namespace

Image CalibrationFrame::image(ChannelOrder order) const {
  Image image{.geometry = {.stored = size}};
  for (size_t c = 0; c < 3; ++c) {
    const size_t plane = order == ChannelOrder::rgb ? c : 2 - c;
    image.components[c] = {planes.data() + (plane * planes.size() / 3), size.width};
  }
  return image;
}

std::vector<Frame> calibration_frames(const std::string& uri, const Model& model, size_t count, Subject subject) {
  Settings source(gst::src_type().keys);
  source.set("uri", uri, "command line");
  if (gst::is_camera(source))
    throw ConfigError("a camera has no end, so it cannot calibrate; record some of it, and give that file");
  if (const auto path = gst::source_path(source); fs::is_directory(path)) {
    std::vector<std::string> names;
    for (const auto& still : spread(Playlist::of_stills(path, {}).entries(), count)) names.push_back(still.name);
    source.set("files", list_text(names), "calibration");
    subject = Subject::still;
  }

  // A video's length is known only at its end, so the frames are thinned out whenever there are too many.
  std::vector<Frame> frames;
  size_t seen = 0;
  size_t step = 1;
  play(source, [&](const Image& image) {
    if (seen++ % step != 0) return;
    frames.push_back(fitted(image, model, subject));
    if (frames.size() < 2 * count) return;
    frames = spread(std::move(frames), count);
    step *= 2;
  });
  if (frames.empty()) throw Error("{} holds no frame that can be read", uri);
  return spread(std::move(frames), count);
}

Footage split_footage(const std::vector<std::string>& uris, const Model& model, size_t calibration_count,
                      size_t held_out_count) {
  constexpr std::string_view stretches = "ccc.hhhhh.ccc..hhhhh";
  const size_t each = std::max(stretches.size(), 2 * held_out_count / uris.size());
  Footage footage;
  for (const auto& uri : uris) {
    auto frames = calibration_frames(uri, model, each, Subject::video);
    for (size_t i = 0; i < frames.size(); ++i) {
      const char use = stretches[i * stretches.size() / frames.size()];
      if (use != '.') (use == 'c' ? footage.calibration : footage.held_out).push_back(std::move(frames[i]));
    }
  }
  return {spread(std::move(footage.calibration), calibration_count),
          spread(std::move(footage.held_out), held_out_count)};
}

}  // namespace fovea
