#include "plugins/source/decoding.hpp"

#include <map>

#include "framework/support/error.hpp"
#include "plugins/base/video.hpp"
#include "plugins/source/h26x_decoder.hpp"

namespace fovea::gst {
namespace {

std::string_view media_type(GstCaps* caps) {
  return caps != nullptr && gst_caps_get_size(caps) > 0 ? gst_structure_get_name(gst_caps_get_structure(caps, 0)) : "";
}

bool is_picture(std::string_view type) {
  return type.starts_with("video/") || type.starts_with("image/");
}

constexpr const char* first_track = "fovea-first-track";  // on an element, until it has announced all its pads

// The packets of a second decoder would be recorded among those of the first. `pad` is one of decodebin's.
bool is_further_track(GstPad* pad, std::string_view type) {
  if (type != "video/x-h264" && type != "video/x-h265" && type != "image/jpeg") return false;
  const Ref<GstPad> track(gst_ghost_pad_get_target(GST_GHOST_PAD(pad)));
  auto* demuxer = G_OBJECT(GST_PAD_PARENT(track.get()));
  g_object_replace_data(demuxer, first_track, nullptr, track.get(), nullptr, nullptr);
  return g_object_get_data(demuxer, first_track) != track.get();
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

// H.264 may have recovery points and never a keyframe, so its depayloader waits for one only after it has seen one.
void wait_for_keyframes(GstElement* depayloader) {
  const bool is_h264 = g_str_equal(G_OBJECT_TYPE_NAME(depayloader), "GstRtpH264Depay") != FALSE;
  if (!is_h264) return g_object_set(depayloader, "wait-for-keyframe", TRUE, nullptr);
  const GstPadProbeCallback watch = [](GstPad* pad, GstPadProbeInfo* info, gpointer /*data*/) {
    if (GST_BUFFER_FLAG_IS_SET(GST_PAD_PROBE_INFO_BUFFER(info), GST_BUFFER_FLAG_DELTA_UNIT)) return GST_PAD_PROBE_OK;
    g_object_set(GST_PAD_PARENT(pad), "wait-for-keyframe", TRUE, nullptr);
    return GST_PAD_PROBE_REMOVE;
  };
  gst_pad_add_probe(Ref<GstPad>(gst_element_get_static_pad(depayloader, "src")).get(), GST_PAD_PROBE_TYPE_BUFFER, watch,
                    nullptr, nullptr);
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

}  // namespace

Decoding::Decoding(GstElement* bin, Hooks hooks)
    : bin_(bin), hooks_(std::move(hooks)), decoder_(add_stock_element(bin, "decodebin", "gst-plugins-base")) {
  connect(
      decoder_, "autoplug-continue",
      [](GstElement*, GstPad* pad, GstCaps* caps, Decoding* self) -> gboolean {
        return !is_further_track(pad, media_type(caps)) && self->should_decode(caps);
      },
      this);
  connect(
      decoder_, "unknown-type",
      [](GstElement*, GstPad*, GstCaps* caps, Decoding* self) { self->note_undecodable(caps); }, this);
  connect(
      decoder_, "element-added", [](GstElement*, GstElement* element, Decoding* self) { self->configure(element); },
      this);
  connect(decoder_, "pad-added", [](GstElement*, GstPad* pad, Decoding* self) { self->link(pad); }, this);
  connect(
      decoder_, "no-more-pads",
      [](GstElement*, Decoding* self) {
        if (self->video_ == nullptr) self->hooks_.fail("GStreamer finds no video track in it");
      },
      this);
  connect(
      decoder_, "autoplug-sort",
      [](GstElement*, GstPad*, GstCaps* caps, GValueArray* factories, Decoding*) {
        return offer_own_decoder(caps, factories);
      },
      this);
}

bool Decoding::ended_on_damage() const {
  const Ref<GstPad> decoded(has_video() ? gst_ghost_pad_get_target(GST_GHOST_PAD(video_.load())) : nullptr);
  return decoded && gst::ended_on_damage(GST_PAD_PARENT(decoded.get()));
}

std::string Decoding::missing() const {
  const std::scoped_lock lock(mutex_);
  return has_video() ? "" : missing_;
}

// Sound and subtitles are left as they are, unlinked.
bool Decoding::should_decode(GstCaps* caps) const {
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
    hooks_.fail(error.what());
    return false;
  }
}

void Decoding::note_undecodable(GstCaps* caps) {
  const auto type = media_type(caps);
  const std::scoped_lock lock(mutex_);
  if (is_picture(type))
    missing_ = fmt::format("no GStreamer element here reads {}; install {}", type, package_for(type));
}

void Decoding::configure(GstElement* element) const {
  connect(
      element, "no-more-pads", [](GObject* demuxer, gpointer) { g_object_set_data(demuxer, first_track, nullptr); },
      nullptr);
  if (has_property(element, "max-threads")) g_object_set(element, "max-threads", hooks_.threads(), nullptr);
  // A recording or a viewer may start at any keyframe.
  if (has_property(element, "config-interval")) g_object_set(element, "config-interval", -1, nullptr);
  GstElementFactory* factory = gst_element_get_factory(element);
  if (factory != nullptr && gst_element_factory_list_is_type(factory, GST_ELEMENT_FACTORY_TYPE_DECODER)) {
    if (const Ref<GstPad> sink{gst_element_get_static_pad(element, "sink")}) hooks_.packets(sink.get());
  }
  // After lost packets, a model would otherwise be shown smeared pictures.
  if (has_property(element, "wait-for-keyframe")) wait_for_keyframes(element);
}

void Decoding::link(GstPad* pad) {
  const Ref<GstCaps> caps(gst_pad_query_caps(pad, nullptr));
  GstPad* none = nullptr;
  if (media_type(caps.get()) != "video/x-raw" || !video_.compare_exchange_strong(none, pad)) return;
  if (gst_caps_can_intersect(caps.get(), Ref<GstCaps>(sampled_video_caps()).get())) {
    hooks_.video(pad);
    return;
  }
  if (g_strcmp0(gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "format"), "RGB8P") == 0) {
    hooks_.fail("its pictures use a palette, which GStreamer's demuxers can lose; convert it to another format");
    return;
  }
  try {  // a format that cannot be sampled where it lies, such as v210
    GstElement* converter = add_stock_element(bin_, "videoconvert", "gst-plugins-base");
    hooks_.video(Ref<GstPad>(gst_element_get_static_pad(converter, "src")).get());
    gst_element_sync_state_with_parent(converter);
    gst_pad_link(pad, Ref<GstPad>(gst_element_get_static_pad(converter, "sink")).get());
  } catch (const Error& error) {
    hooks_.fail(error.what());
  }
}

}  // namespace fovea::gst
