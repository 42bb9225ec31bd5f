#include "plugins/video_file.hpp"

#include <algorithm>
#include <map>

#include "framework/image/container.hpp"
#include "framework/image/geometry.hpp"
#include "framework/support/error.hpp"
#include "framework/support/system.hpp"

namespace fovea::gst {
namespace {

constexpr int most_threads = 8;  // each holds a frame, and libavcodec gains little beyond this

std::atomic<int> open_files = 0;

std::string_view media_type(GstCaps* caps) {
  return caps != nullptr && gst_caps_get_size(caps) > 0 ? gst_structure_get_name(gst_caps_get_structure(caps, 0)) : "";
}

bool is_picture(std::string_view type) {
  return type.starts_with("video/") || type.starts_with("image/");
}

const char* package_for(std::string_view type) {
  static const std::map<std::string_view, const char*> packages{
      {"video/quicktime", "gst-plugins-good"},   {"video/x-matroska", "gst-plugins-good"},
      {"video/webm", "gst-plugins-good"},        {"video/x-msvideo", "gst-plugins-good"},
      {"video/x-flv", "gst-plugins-good"},       {"video/mpegts", "gst-plugins-bad"},
      {"video/x-av1", "gst-plugins-rs (dav1d)"}, {"video/x-ms-asf", "gst-plugins-ugly"},
  };
  return packages.contains(type) ? packages.at(type) : "gst-libav and gst-plugins-bad";
}

// `callback` takes the signal's arguments, and then the VideoFile.
template <typename Callback>
void connect(GstElement* element, const char* signal, Callback callback, VideoFile* file) {
  g_signal_connect(element, signal, reinterpret_cast<GCallback>(+callback), file);
}

}  // namespace

VideoFile::VideoFile(Element& bin, const fs::path& path, int threads, std::function<void(GstPad*)> on_video)
    : bin_(bin), path_(path), threads_(threads), on_video_(std::move(on_video)) {
  GstElement* reader = add_stock_element(bin.self(), "filesrc", "gstreamer");
  GstElement* decoder = add_stock_element(bin.self(), "decodebin", "gst-plugins-base");
  g_object_set(reader, "location", path.c_str(), nullptr);
  gst_element_link(reader, decoder);
  connect(
      decoder, "autoplug-continue",
      [](GstElement*, GstPad*, GstCaps* caps, VideoFile* file) -> gboolean { return file->should_decode(caps); }, this);
  connect(
      decoder, "unknown-type",
      [](GstElement*, GstPad*, GstCaps* caps, VideoFile* file) { file->note_undecodable(caps); }, this);
  connect(
      decoder, "element-added", [](GstElement*, GstElement* element, VideoFile* file) { file->configure(element); },
      this);
  connect(decoder, "pad-added", [](GstElement*, GstPad* pad, VideoFile* file) { file->link(pad); }, this);
  connect(
      decoder, "no-more-pads",
      [](GstElement*, VideoFile* file) {
        if (!file->linked_) file->fail("it has no video track");
      },
      this);
  ++open_files;
}

VideoFile::~VideoFile() {
  --open_files;
}

std::string VideoFile::explain(const GError& error) const {
  if (const std::scoped_lock lock(mutex_); !missing_.empty() && !linked_) return missing_;
  if (is_truncated_container(path_)) return "the file is truncated";
  return fmt::format("{}: {}", linked_ ? "decoding stopped" : "cannot read it as video", error.message);
}

void VideoFile::fail(const std::string& reason) {
  const Ref<GError> error(g_error_new_literal(GST_STREAM_ERROR, GST_STREAM_ERROR_WRONG_TYPE, reason.c_str()));
  // Like a child's error, so that the bin words it the same way and posts only the first.
  GST_BIN_GET_CLASS(bin_.self())
      ->handle_message(GST_BIN(bin_.self()), gst_message_new_error(GST_OBJECT(bin_.self()), error.get(), nullptr));
}

// Sound and subtitles are left as they are, unlinked.
bool VideoFile::should_decode(GstCaps* caps) {
  const auto type = media_type(caps);
  if (!is_picture(type))
    return !type.starts_with("audio/") && !type.starts_with("text/") && !type.starts_with("subpicture/");
  Size size;
  gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &size.width, "height", G_TYPE_INT,
                    &size.height, nullptr);
  try {
    check_frame_size(size.width, size.height);
    return true;
  } catch (const Error& error) {
    fail(error.what());
    return false;
  }
}

void VideoFile::note_undecodable(GstCaps* caps) {
  const auto type = media_type(caps);
  const std::scoped_lock lock(mutex_);
  if (is_picture(type))
    missing_ = fmt::format("no GStreamer element here reads {}; install {}", type, package_for(type));
}

void VideoFile::configure(GstElement* element) const {
  if (g_object_class_find_property(G_OBJECT_GET_CLASS(element), "max-threads") == nullptr) return;
  g_object_set(element, "max-threads",
               threads_ > 0 ? threads_ : std::clamp(usable_cpus() / open_files, 1, most_threads), nullptr);
}

void VideoFile::link(GstPad* pad) {
  const Ref<GstCaps> caps(gst_pad_query_caps(pad, nullptr));
  if (media_type(caps.get()) == "video/x-raw" && !linked_.exchange(true)) on_video_(pad);
}

}  // namespace fovea::gst
