#include "plugins/source/video_file.hpp"

#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "plugins/source/packet_tap.hpp"

namespace fovea::gst {

VideoFile::VideoFile(Element& bin, const fs::path& path, int threads, std::function<void(GstPad*)> on_video)
    : bin_(bin),
      completeness_(check_container(path)),
      decoding_(bin.self(), {[this, threads] { return threads > 0 ? threads : fair_threads(); }, std::move(on_video),
                             [this](const std::string& reason) { fail(reason); },
                             [](GstPad* pad) {
                               tap_packets(pad, std::make_shared<PacketRing>(limits::packet_bytes, false),
                                           std::make_shared<Watch>());
                             }}) {
  GstElement* reader = add_stock_element(bin.self(), "filesrc", "gstreamer");
  g_object_set(reader, "location", path.c_str(), nullptr);
  gst_element_link(reader, decoding_.element());
}

// Only damage shows that a file with no stated length was cut, and libavcodec's threads lose the report of it.
int VideoFile::fair_threads() const {
  return completeness_ == Completeness::unknown ? 1 : share_.threads();
}

bool VideoFile::is_truncated() const {
  return completeness_ == Completeness::truncated || decoding_.ended_on_damage();
}

std::string VideoFile::explain(const GError& error) const {
  if (auto missing = decoding_.missing(); !missing.empty()) return missing;
  if (completeness_ == Completeness::truncated) return "the file is truncated";
  return fmt::format("{}: {}", decoding_.has_video() ? "decoding stopped" : "cannot read it as video", error.message);
}

void VideoFile::fail(const std::string& reason) {
  const Ref<GError> error(g_error_new_literal(GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE, reason.c_str()));
  // Like a child's error, so that the bin words it the same way and posts only the first.
  GST_BIN_GET_CLASS(bin_.self())
      ->handle_message(GST_BIN(bin_.self()), gst_message_new_error(GST_OBJECT(bin_.self()), error.get(), nullptr));
}

}  // namespace fovea::gst
