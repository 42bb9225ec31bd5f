#include "plugins/source/connection.hpp"

#include <fmt/ranges.h>

#include <array>
#include <map>

#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/secrets.hpp"
#include "framework/support/text.hpp"
#include "plugins/base/video.hpp"
#include "plugins/meta/metas.hpp"
#include "plugins/source/packet_tap.hpp"

namespace fovea::gst {
namespace {

using Protocol = Camera::Protocol;
using Cause = Connection::Failure::Kind;

constexpr guint reordering_ms = 200;  // how long a missing UDP packet is waited for
constexpr const char* good = "gst-plugins-good";

Ref<GstPad> pad_of(GstElement* element, const char* name) {
  return Ref<GstPad>(gst_element_get_static_pad(element, name));
}

std::string_view factory_name(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  return factory != nullptr ? GST_OBJECT_NAME(factory) : "";
}

// Such as "image/jpeg 1280x720 at 30/1".
std::string modes_text(GstCaps* caps) {
  std::vector<std::string> modes;
  for (guint i = 0; i < gst_caps_get_size(caps); ++i) {
    const GstStructure* mode = gst_caps_get_structure(caps, i);
    const auto field = [&](const char* name) {
      const GValue* value = gst_structure_get_value(mode, name);
      return value != nullptr ? std::string(Ref<gchar>(gst_value_serialize(value)).get()) : "any";
    };
    modes.push_back(fmt::format("{} {}x{} at {}", gst_structure_get_name(mode), field("width"), field("height"),
                                field("framerate")));
  }
  return fmt::to_string(fmt::join(modes, "; "));
}

// GStreamer's sentence for the user often says only that a resource could not be read.
std::string error_text(GstMessage* message) {
  GError* parsed = nullptr;
  gchar* details = nullptr;
  gst_message_parse_error(message, &parsed, &details);
  const Ref<GError> error(parsed);
  const auto lines = split(details != nullptr ? Ref<gchar>(details).get() : "", "\n");
  return hide_secrets(lines.size() > 1 ? fmt::format("{} ({})", error->message, lines[1]) : error->message);
}

}  // namespace

GstElement* parse_fragment(const std::string& text) {
  // GStreamer's parser takes caps only between two elements.
  const bool ends_in_caps = g_regex_match_simple(R"(!\s*['"]?(video|image)/[^!]*$)", text.c_str(), {}, {}) != 0;
  const std::string whole = ends_in_caps ? text + " ! identity" : text;
  GError* failure = nullptr;
  GstElement* bin =
      gst_parse_bin_from_description_full(whole.c_str(), FALSE, nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &failure);
  if (bin == nullptr) throw ConfigError("pipeline: {}", hide_secrets(Ref<GError>(failure)->message));
  // The parser would also ghost the sink pads that wait for a demuxer, and they could then not be linked.
  if (const Ref<GstPad> last(gst_bin_find_unlinked_pad(GST_BIN(bin), GST_PAD_SRC)); last) {
    gst_element_add_pad(bin, gst_ghost_pad_new("src", last.get()));
    return bin;
  }
  gst_object_unref(gst_object_ref_sink(bin));
  throw ConfigError("pipeline: its last element must have a fixed pad that gives video");
}

Connection::Connection(const Camera& camera, bool udp, const std::shared_ptr<PacketRing>& ring, Events events)
    : camera_(camera),
      events_(std::move(events)),
      pipeline_(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr)))),
      sink_(add("fakesink", "gstreamer")),
      decoding_(
          pipeline_.get(),
          {[this] { return camera_.threads; }, [this](GstPad* pad) { gst_pad_link(pad, pad_of(sink_, "sink").get()); },
           [this](const std::string& reason) { events_.failure({reason}); },
           [this, ring](GstPad* pad) {
             const std::function<void()> heard = [this] { events_.frame({.arrived = Clock::now()}); };
             tap_packets(pad, ring, watch_, camera_.is_decoded ? nullptr : heard);
             decoder_sink_.reset(GST_PAD(gst_object_ref(pad)));
           }}) {
  const GstBusSyncHandler on_message = [](GstBus* /*bus*/, GstMessage* message, gpointer self) {
    static_cast<Connection*>(self)->handle(Ref<GstMessage>(message).get());
    return GST_BUS_DROP;
  };
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline_.get()), on_message, this, nullptr);
  prepare_sink();
  try {
    add_source(udp);
  } catch (const Error&) {
    gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
    throw;
  }
  // What is not live, such as HLS, comes in bursts and is let out at its own speed.
  const auto paused = gst_element_set_state(pipeline_.get(), GST_STATE_PAUSED);
  if (paused == GST_STATE_CHANGE_NO_PREROLL) g_object_set(sink_, "sync", FALSE, nullptr);
  if (paused == GST_STATE_CHANGE_FAILURE ||
      gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    events_.failure({"it does not start"});
  }
}

Connection::~Connection() {
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
}

void Connection::end_stream() {
  gst_pad_send_event(decoder_sink_.get(), gst_event_new_eos());
}

void Connection::prepare_sink() {
  g_object_set(sink_, "sync", TRUE, "signal-handoffs", TRUE, "enable-last-sample", FALSE, nullptr);
  connect(
      sink_, "handoff",
      [](GstElement*, GstBuffer* frame, GstPad* pad, Connection* self) {
        const auto* packets = find_meta<PacketMeta>(frame);
        const auto held = std::chrono::duration_cast<Clock::duration>(packets != nullptr ? packets->held : Seconds());
        self->events_.frame(
            {Ref<GstBuffer>(gst_buffer_ref(frame)), Ref<GstCaps>(gst_pad_get_current_caps(pad)), Clock::now() - held});
      },
      this);
  // A hardware decoder is to give system memory, and any decoder may leave its padding.
  const GstPadProbeCallback answer = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer /*data*/) {
    GstQuery* query = GST_PAD_PROBE_INFO_QUERY(info);
    if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
      gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
    } else if (GstCaps* filter = nullptr; GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
      gst_query_parse_caps(query, &filter);
      Ref<GstCaps> caps(sampled_video_caps());
      if (filter != nullptr) caps.reset(gst_caps_intersect_full(filter, caps.get(), GST_CAPS_INTERSECT_FIRST));
      gst_query_set_caps_result(query, caps.get());
    } else {
      return GST_PAD_PROBE_OK;
    }
    return GST_PAD_PROBE_HANDLED;
  };
  gst_pad_add_probe(pad_of(sink_, "sink").get(), GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, answer, nullptr, nullptr);
}

void Connection::add_source(bool udp) {
  if (camera_.protocol == Protocol::rtsp) return add_rtsp(udp);
  if (camera_.protocol == Protocol::http) return add_http();
  if (camera_.protocol == Protocol::rtp || camera_.protocol == Protocol::udp) return add_udp();
  const bool is_device = camera_.protocol == Protocol::device;
  GstElement* source = is_device ? add("v4l2src", good) : parse_fragment(camera_.location);
  is_device ? g_object_set(source, "device", camera_.location.c_str(), nullptr)
            : static_cast<void>(gst_bin_add(GST_BIN(pipeline_.get()), source));
  choose_mode(source);
}

void Connection::log_in(GstElement* source) const {
  if (camera_.username.empty()) return;
  g_object_set(source, "user-id", camera_.username.c_str(), "user-pw", camera_.password.c_str(), nullptr);
}

void Connection::add_rtsp(bool udp) {
  GstElement* source = add("rtspsrc", good);
  // Silence is seen by the caller, so rtspsrc's own change of transport is turned off.
  g_object_set(source, "location", camera_.location.c_str(), "latency", udp ? reordering_ms : 0, "timeout", guint64{0},
               nullptr);
  gst_util_set_object_arg(G_OBJECT(source), "protocols", udp ? "udp+udp-mcast" : "tcp");
  if (has_property(source, "add-reference-timestamp-meta"))
    g_object_set(source, "add-reference-timestamp-meta", TRUE, nullptr);
  log_in(source);
  add_packet_queue();
  connect(
      source, "select-stream",
      [](GstElement*, guint number, GstCaps* caps, Connection* self) -> gboolean {
        int none = -1;
        return g_strcmp0(gst_structure_get_string(gst_caps_get_structure(caps, 0), "media"), "video") == 0 &&
               self->video_stream_.compare_exchange_strong(none, static_cast<int>(number));
      },
      this);
  connect(
      source, "pad-added",
      [](GstElement*, GstPad* pad, Connection* self) { gst_pad_link(pad, pad_of(self->packets_, "sink").get()); },
      this);
}

void Connection::add_http() {
  GstElement* source = add("souphttpsrc", good);
  g_object_set(source, "location", camera_.location.c_str(), "retries", 0, nullptr);
  log_in(source);
  gst_element_link(source, decoding_.element());
  connect(
      pipeline_.get(), "deep-element-added",
      [](GstBin*, GstBin*, GstElement* element, Connection* self) { self->vet(element); }, this);
}

void Connection::vet(GstElement* element) {
  const auto name = factory_name(element);
  if (name == "multipartdemux") {
    g_object_set(element, "single-stream", TRUE, nullptr);  // or decodebin waits for further tracks
    g_object_set(sink_, "sync", FALSE, nullptr);
  }
  const bool reads =
      GST_IS_URI_HANDLER(element) && gst_uri_handler_get_uri_type(GST_URI_HANDLER(element)) == GST_URI_SRC;
  if (!reads || name == "souphttpsrc") return;
  // A playlist could name this machine's files.
  if (has_property(element, "num-buffers")) g_object_set(element, "num-buffers", 0, nullptr);
  events_.failure({"its playlist names something that is not on HTTP"});
}

void Connection::add_udp() {
  GstElement* source = add("udpsrc", good);
  g_object_set(source, "address", camera_.host.c_str(), "port", camera_.port, "buffer-size", 1 << 21, "reuse", FALSE,
               nullptr);
  if (camera_.protocol == Protocol::udp) {
    gst_element_link(source, decoding_.element());
    return;
  }
  const std::map<std::string, const char*> names{{"h264", "H264"}, {"h265", "H265"}, {"mjpeg", "JPEG"}};
  const Ref<GstCaps> caps(gst_caps_new_simple("application/x-rtp", "media", G_TYPE_STRING, "video", "clock-rate",
                                              G_TYPE_INT, 90'000, "encoding-name", G_TYPE_STRING,
                                              names.at(camera_.codec), nullptr));
  g_object_set(source, "caps", caps.get(), nullptr);
  GstElement* orderer = add("rtpjitterbuffer", good);
  g_object_set(orderer, "latency", reordering_ms, nullptr);
  gst_element_link_many(source, orderer, add_packet_queue(), nullptr);
}

// A decoder that cannot keep up would otherwise let RTP's buffer grow without end.
GstElement* Connection::add_packet_queue() {
  packets_ = add("queue", "gstreamer");
  g_object_set(packets_, "max-size-buffers", 0, "max-size-bytes", camera_.buffer, "max-size-time",
               guint64{limits::packet_seconds * GST_SECOND}, "silent", TRUE, nullptr);
  gst_util_set_object_arg(G_OBJECT(packets_), "leaky", "downstream");
  const GstPadProbeCallback count = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer self) {
    static_cast<Connection*>(self)->count_losses(GST_PAD_PROBE_INFO_BUFFER(info));
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(pad_of(packets_, "src").get(), GST_PAD_PROBE_TYPE_BUFFER, count, this, nullptr);
  gst_element_link(packets_, decoding_.element());
  return packets_;
}

void Connection::count_losses(GstBuffer* packet) {
  std::array<std::uint8_t, 2> bytes{};
  gst_buffer_extract(packet, 2, bytes.data(), bytes.size());
  const auto number = static_cast<std::uint16_t>(GST_READ_UINT16_BE(bytes.data()));
  const auto gap = static_cast<std::int16_t>(number - std::exchange(next_packet_, number + 1));
  if (had_packets_.exchange(true) && gap > 0) events_.lost_packets(gap);
}

void Connection::choose_mode(GstElement* source) {
  const Ref<GstCaps> wanted(gst_caps_from_string("video/x-raw; image/jpeg; video/x-h264; video/x-h265"));
  if (const auto& size = camera_.size) {
    gst_caps_set_simple(wanted.get(), "width", G_TYPE_INT, size->width, "height", G_TYPE_INT, size->height, nullptr);
  }
  if (std::array<int, 2> rate{}; camera_.rate > 0) {
    gst_util_double_to_fraction(camera_.rate, rate.data(), &rate[1]);
    gst_caps_set_simple(wanted.get(), "framerate", GST_TYPE_FRACTION, rate[0], rate[1], nullptr);
  }
  if (!camera_.size && camera_.rate == 0) {
    gst_element_link(source, decoding_.element());
    return;
  }
  gst_element_set_state(pipeline_.get(), GST_STATE_READY);  // a device says what it has once it is open
  const Ref<GstCaps> offered(gst_pad_query_caps(pad_of(source, "src").get(), nullptr));
  if (!gst_caps_can_intersect(offered.get(), wanted.get()) ||
      !gst_element_link_filtered(source, decoding_.element(), wanted.get())) {
    throw Error("it has no mode of that `size` and `rate`; it offers {}", modes_text(offered.get()));
  }
}

void Connection::handle(GstMessage* message) {
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS) {
    gint64 length = 0;
    const bool is_file =
        camera_.protocol == Protocol::http && gst_element_query_duration(sink_, GST_FORMAT_TIME, &length) && length > 0;
    events_.failure({"it ended the stream", is_file ? Cause::finished : Cause::other});
  }
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_ERROR) return;
  if (g_error_matches(error_of(message).get(), GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_AUTHORIZED)) {
    events_.failure(
        {camera_.username.empty() ? "it wants a login; set `username` and `password`" : "it refused the login",
         Cause::login});
  } else if (auto missing = decoding_.missing(); !missing.empty()) {
    events_.failure({std::move(missing)});
  } else {
    events_.failure({error_text(message), video_stream_ >= 0 && !had_packets_ ? Cause::transport : Cause::other});
  }
}

}  // namespace fovea::gst
