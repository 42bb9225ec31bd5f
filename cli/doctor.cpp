#include <algorithm>

#include "cli/command.hpp"
#include "framework/image/still.hpp"
#include "framework/model/devices.hpp"
#include "framework/model/scripts.hpp"
#include "framework/runtime/net.hpp"
#include "framework/video/encoder.hpp"
#include "plugins/elements.hpp"

namespace fovea::cli {
namespace {

struct Need {
  const char* purpose;
  std::vector<std::pair<const char*, const char*>> elements;  // each with its package
};

const std::vector<Need>& needs() {
  constexpr const char* base = "gst-plugins-base";
  constexpr const char* good = "gst-plugins-good";
  constexpr const char* bad = "gst-plugins-bad";
  static const std::vector<Need> all{
      {"Any video", {{"decodebin", base}, {"videoconvert", base}}},
      {"H.264 and H.265", {{"h264parse", bad}, {"h265parse", bad}}},
      {"MPEG-4 and interlaced", {{"avdec_mpeg4", "gst-libav"}, {"avdec_h264", "gst-libav"}}},
      {"MJPEG", {{"jpegdec", good}}},
      {"MP4, Matroska, AVI", {{"qtdemux", good}, {"matroskademux", good}, {"avidemux", good}}},
      {"RTSP and RTP", {{"rtspsrc", good}, {"udpsrc", good}, {"rtpjitterbuffer", good}, {"rtph264depay", good}}},
      {"HTTP", {{"souphttpsrc", good}, {"multipartdemux", good}}},
      {"HLS", {{"hlsdemux", bad}, {"tsdemux", bad}}},
      {"V4L2", {{"v4l2src", good}}}};
  return all;
}

void print(bool works, const std::string& what, const std::string& detail) {
  fmt::print("{:<4}{:<22}{}\n", works ? "ok" : "no", what, detail);
}

void check_media() {
  for (const auto& [purpose, elements] : needs()) {
    std::vector<std::string> missing;
    for (const auto& [name, package] : elements) {
      const gst::Ref<GstElement> element(gst_element_factory_make(name, nullptr));
      if (!element) missing.push_back(fmt::format("{} is missing; install {}", name, package));
    }
    print(missing.empty(), purpose, fmt::to_string(fmt::join(missing, "; ")));
  }
}

// A decoder opens its device on the way to READY.
void check_hardware_decoders() {
  GList* factories = gst_element_factory_list_get_elements(
      GST_ELEMENT_FACTORY_TYPE_DECODER | GST_ELEMENT_FACTORY_TYPE_MEDIA_VIDEO, GST_RANK_MARGINAL);
  std::vector<std::string> names;
  for (const GList* each = factories; each != nullptr; each = each->next) {
    if (!gst_element_factory_list_is_type(GST_ELEMENT_FACTORY(each->data), GST_ELEMENT_FACTORY_TYPE_HARDWARE)) continue;
    const gst::Ref<GstElement> element(gst_element_factory_create(GST_ELEMENT_FACTORY(each->data), nullptr));
    if (!element) continue;
    if (gst_element_set_state(element.get(), GST_STATE_READY) != GST_STATE_CHANGE_FAILURE)
      names.emplace_back(GST_OBJECT_NAME(each->data));
    gst_element_set_state(element.get(), GST_STATE_NULL);
  }
  gst_plugin_feature_list_free(factories);
  print(!names.empty(), "Hardware decoders",
        names.empty() ? "the CPU decodes; for others install a driver and GStreamer's va, nvcodec or v4l2codecs plugin"
                      : fmt::to_string(fmt::join(names, ", ")));
}

// `action` returns what to say if it works.
template <typename Action>
bool check(const std::string& what, const Action& action) {
  try {
    print(true, what, action());
    return true;
  } catch (const Error& error) {
    print(false, what, error.what());
    return false;
  }
}

int doctor(const std::vector<std::string>& /*operands*/, Settings& /*options*/) {
  gst::start_gstreamer();
  fmt::print("Fovea {}, {}, {} CPUs\n", version(), gst::Ref<gchar>(gst_version_string()).get(), usable_cpus());
  check_media();
  check_hardware_decoders();
  check("Encoding video", [] {
    const std::string pixels(nv12_bytes({16, 16}), 'x');
    Encoder().encode(nv12_image(pixels, {16, 16}, bt601), {}, {});
    return "";
  });
  check("Stills", [] {
    const std::array<std::uint8_t, 3> pixel{};
    encode_bgr(pixel.data(), {1, 1}, ".jpg");
    return "";
  });
  check("Python stages", [] {
    scripts();
    return "";
  });
  bool runs_models = false;
  for (const DeviceKind& kind : device_kinds()) {
    runs_models |= check(fmt::format("Device {}", kind.name), [&] {
      const DeviceInfo info = describe_device(kind.name);
      return fmt::format("{}, {} core{}, {}", info.chip, info.cores, info.cores == 1 ? "" : "s", info.library);
    });
  }
  return runs_models ? 0 : exit_failed;
}

}  // namespace

Command doctor_command() {
  return {
      "doctor", "Say which decoders, back ends and devices work, and what to install for the others", nullptr, 0, 0, {},
      doctor};
}

}  // namespace fovea::cli
