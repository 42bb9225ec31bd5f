#include "plugins/source/packet_tap.hpp"

#include "framework/video/libav.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea::gst {
namespace {

// A raw stream has no timestamps. Its pictures' order counts say when each is shown.
class OrderClock {
 public:
  Seconds stamp(const Packet& packet) {
    if (!parser_) {
      parser_.reset(av_parser_init(av::codec_id(packet.codec)));
      parser_->flags |= PARSER_FLAG_COMPLETE_FRAMES;
      context_.reset(avcodec_alloc_context3(nullptr));
      context_->log_level_offset = AV_LOG_TRACE;
    }
    const auto copy = av::copy_packet(packet.bytes);
    std::uint8_t* whole = nullptr;
    int size = 0;
    av_parser_parse2(parser_.get(), context_.get(), &whole, &size, copy->data, copy->size, 0, 0, 0);
    const double order =
        parser_->output_picture_number / (packet.codec == Codec::h264 ? 2.0 : 1.0);  // H.264 counts fields
    if (packet.key && (order == 0 || count_ == 0)) start_ = count_ - order;
    ++count_;
    return (start_ + order) * packet.duration;
  }

 private:
  av::Owned<AVCodecParserContext> parser_;
  av::Owned<AVCodecContext> context_;
  double count_ = 0;
  double start_ = 0;
};

struct Tap {
  std::shared_ptr<PacketRing> ring;
  std::shared_ptr<Watch> watch;
  std::function<void()> instead;
  std::optional<Packet> format;
  bool has_stamps = false;
  OrderClock clock;
  std::string parameter_sets;
  bool has_open_groups = false;

  void describe(GstCaps* caps) {
    const GstStructure* fields = gst_caps_get_structure(caps, 0);
    const std::string_view type = gst_structure_get_name(fields);
    const bool has_start_codes = g_strcmp0(gst_structure_get_string(fields, "stream-format"), "byte-stream") == 0 &&
                                 g_strcmp0(gst_structure_get_string(fields, "alignment"), "au") == 0;
    Packet packet{.codec = type == "image/jpeg" ? Codec::jpeg : (type == "video/x-h264" ? Codec::h264 : Codec::h265)};
    const bool has_size = gst_structure_get(fields, "width", G_TYPE_INT, &packet.size.width, "height", G_TYPE_INT,
                                            &packet.size.height, nullptr);
    if (std::array<int, 2> rate{};
        gst_structure_get_fraction(fields, "framerate", rate.data(), &rate[1]) && rate[0] > 0)
      packet.duration = Seconds(1.0 * rate[1] / rate[0]);
    const bool is_known =
        type == "image/jpeg" || (has_start_codes && (type == "video/x-h264" || type == "video/x-h265"));
    format = has_size && is_known ? std::optional(packet) : std::nullopt;
  }

  // The parser puts parameter sets before IDR pictures only, so a recovery point gets the last that were seen.
  void follow_parameter_sets(std::string& bytes, bool key) {
    constexpr std::string_view start_code("\0\0\1", 3);
    std::string sets;
    bool has_sequence_set = false;
    for (size_t at = bytes.find(start_code); at != std::string::npos && at + 3 < bytes.size();) {
      const unsigned type = static_cast<unsigned char>(bytes[at + 3]) & 31U;
      has_open_groups = has_open_groups || (key && type == 1);
      if (type == 1 || type == 5) break;
      const size_t next = bytes.find(start_code, at + 3);
      if (type == 7 || type == 8) sets += '\0' + bytes.substr(at, next - at);
      has_sequence_set = has_sequence_set || type == 7;
      at = next;
    }
    if (has_sequence_set) parameter_sets = sets;
    if (key && !has_sequence_set) bytes.insert(0, parameter_sets);
  }

  GstBuffer* take(GstBuffer* buffer) {
    if (!format) return buffer;
    Packet packet = *format;
    packet.key = packet.codec == Codec::jpeg || !GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_DELTA_UNIT);
    packet.utc = std::chrono::system_clock::now();
    packet.bytes.resize(gst_buffer_get_size(buffer));
    gst_buffer_extract(buffer, 0, packet.bytes.data(), packet.bytes.size());
    if (packet.codec == Codec::h264) follow_parameter_sets(packet.bytes, packet.key);
    packet.has_open_groups = has_open_groups;
    std::optional<Seconds> stamp;
    if (GST_BUFFER_PTS_IS_VALID(buffer)) stamp = std::chrono::nanoseconds(GST_BUFFER_PTS(buffer));
    has_stamps = has_stamps || stamp;
    if (!has_stamps && packet.codec != Codec::jpeg) stamp = clock.stamp(packet);
    const PacketPlace place{ring, ring->add(std::move(packet), stamp)};
    buffer = gst_buffer_make_writable(buffer);
    add_meta(buffer, PacketMeta{place, place, nullptr, watch});
    if (instead) instead();
    return buffer;
  }
};

}  // namespace

void tap_packets(GstPad* decoder_sink, std::shared_ptr<PacketRing> ring, std::shared_ptr<Watch> watch,
                 std::function<void()> instead) {
  const GstPadProbeCallback probe = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
    auto& tap = *static_cast<Tap*>(data);
    if ((info->type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
      info->data = tap.take(GST_PAD_PROBE_INFO_BUFFER(info));
      return tap.instead ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
    }
    if (GstCaps* caps = nullptr; GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(info)) == GST_EVENT_CAPS) {
      gst_event_parse_caps(GST_PAD_PROBE_INFO_EVENT(info), &caps);
      tap.describe(caps);
    }
    return GST_PAD_PROBE_OK;
  };
  ring->restart();
  const auto watched = static_cast<GstPadProbeType>(  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange): flags
      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM);
  gst_pad_add_probe(decoder_sink, watched, probe, new Tap{std::move(ring), std::move(watch), std::move(instead)},
                    [](gpointer tap) { delete static_cast<Tap*>(tap); });
}

}  // namespace fovea::gst
