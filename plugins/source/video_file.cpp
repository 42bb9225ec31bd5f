#include "plugins/source/video_file.hpp"

#include <algorithm>
#include <map>

#include "framework/image/geometry.hpp"
#include "framework/support/error.hpp"
#include "framework/support/system.hpp"
#include "plugins/base/video.hpp"
#include "plugins/source/h26x_decoder.hpp"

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

// Offers Fovea's decoder just ahead of libav's, so parsers and hardware decoders keep their place.
G_GNUC_BEGIN_IGNORE_DEPRECATIONS  // decodebin's signal takes a GValueArray
    GValueArray* offer_own_decoder(GstCaps* caps, GValueArray* factories) {
  const auto type = media_type(caps);
  if (type != "video/x-h264" && type != "video/x-h265") return nullptr;
  const char* fields = gst_structure_get_string(gst_caps_get_structure(caps, 0), "interlace-mode");
  if (fields != nullptr && std::string_view(fields) != "progressive") return nullptr;
  GstElementFactory* own = gst_element_factory_find(h26x_decoder_type().name);
  if (own == nullptr) return nullptr;
  const auto goes_first = [&](guint index) {
    auto* other = GST_PLUGIN_FEATURE(g_value_get_object(g_value_array_get_nth(factories, index)));
    return gst_plugin_feature_get_rank(other) > GST_RANK_PRIMARY ||
           gst_element_factory_list_is_type(GST_ELEMENT_FACTORY(other), GST_ELEMENT_FACTORY_TYPE_PARSER);
  };
  guint place = 0;
  while (place < factories->n_values && goes_first(place)) ++place;
  GValue value = G_VALUE_INIT;
  g_value_take_object(g_value_init(&value, GST_TYPE_ELEMENT_FACTORY), own);
  GValueArray* sorted = g_value_array_insert(g_value_array_copy(factories), place, &value);
  g_value_unset(&value);
  return sorted;
}
G_GNUC_END_IGNORE_DEPRECATIONS

// `callback` takes the signal's arguments, and then the VideoFile.
template <typename Callback>
void connect(GstElement* element, const char* signal, Callback callback, VideoFile* file) {
  g_signal_connect(element, signal, reinterpret_cast<GCallback>(+callback), file);
}

}  // namespace

VideoFile::VideoFile(Element& bin, const fs::path& path, int threads, std::function<void(GstPad*)> on_video)
    : bin_(bin), completeness_(check_container(path)), threads_(threads), on_video_(std::move(on_video)) {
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
        if (file->video_ == nullptr) file->fail("GStreamer finds no video track in it");
      },
      this);
  connect(
      decoder, "autoplug-sort",
      [](GstElement*, GstPad*, GstCaps* caps, GValueArray* factories, VideoFile*) {
        return offer_own_decoder(caps, factories);
      },
      this);
  ++open_files;
}

VideoFile::~VideoFile() {
  --open_files;
}

bool VideoFile::is_truncated() const {
  const Ref<GstPad> decoded(gst_ghost_pad_get_target(GST_GHOST_PAD(video_.load())));
  return completeness_ == Completeness::truncated || (decoded && ended_on_damage(GST_PAD_PARENT(decoded.get())));
}

std::string VideoFile::explain(const GError& error) const {
  if (const std::scoped_lock lock(mutex_); !missing_.empty() && video_ == nullptr) return missing_;
  if (completeness_ == Completeness::truncated) return "the file is truncated";
  return fmt::format("{}: {}", video_ != nullptr ? "decoding stopped" : "cannot read it as video", error.message);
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
  // Only damage shows that a file with no stated length was cut, and libavcodec's threads lose the report of it.
  const int most = completeness_ == Completeness::unknown ? 1 : most_threads;
  g_object_set(element, "max-threads", threads_ > 0 ? threads_ : std::clamp(usable_cpus() / open_files, 1, most),
               nullptr);
}

void VideoFile::link(GstPad* pad) {
  const Ref<GstCaps> caps(gst_pad_query_caps(pad, nullptr));
  GstPad* none = nullptr;
  if (media_type(caps.get()) != "video/x-raw" || !video_.compare_exchange_strong(none, pad)) return;
  if (gst_caps_can_intersect(caps.get(), Ref<GstCaps>(sampled_video_caps()).get())) {
    on_video_(pad);
    return;
  }
  if (g_strcmp0(gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "format"), "RGB8P") == 0) {
    fail("its pictures use a palette, which GStreamer's demuxers can lose; convert it to another format");
    return;
  }
  bin_.guard([&] {  // a format that cannot be sampled where it lies, such as v210
    GstElement* converter = add_stock_element(bin_.self(), "videoconvert", "gst-plugins-base");
    on_video_(Ref<GstPad>(gst_element_get_static_pad(converter, "src")).get());
    gst_element_sync_state_with_parent(converter);
    gst_pad_link(pad, Ref<GstPad>(gst_element_get_static_pad(converter, "sink")).get());
  });
}

}  // namespace fovea::gst
