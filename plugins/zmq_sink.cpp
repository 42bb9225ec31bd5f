// foveazmqsink publishes results, statuses and pictures on ZeroMQ, as framework/wire/fovea.proto describes. It passes
// on the source's own H.264 where it can, and otherwise encodes, but only while someone is subscribed to the pictures.
// It never waits for a subscriber: one that is far behind loses messages. Sinks of one process may share an
// endpoint.
#include "framework/image/resize.hpp"
#include "framework/image/still.hpp"
#include "framework/video/encoder.hpp"
#include "framework/wire/publisher.hpp"
#include "plugins/base/result_sink.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea::gst {
namespace {

using Channel = wire::Publisher::Channel;

wire::Picture make_picture(const Image& picture, const std::string& format, Encoder& encoder, Packet wanted) {
  wanted.size = picture.geometry.stored;
  if (format == "video") {
    Packet packet = encoder.encode(picture, wanted.time, {}, wanted.key);
    packet.number = wanted.number;
    return {std::make_shared<const Packet>(std::move(packet))};
  }
  wanted.key = true;
  wanted.codec = Codec::jpeg;
  wanted.bytes = format == "jpeg" ? encode_jpeg(picture, {largest_side, largest_side}) : packed_nv12(picture);
  return {std::make_shared<const Packet>(std::move(wanted)),
          format == "nv12" ? std::optional(picture.colour) : std::nullopt};
}

class ZmqSink final : public ResultSink {
 public:
  using ResultSink::ResultSink;

  void start() override {
    ResultSink::start();
    const Settings chosen = settings();
    publisher_ = wire::Publisher::open(chosen);
    format_ = chosen.text("pictures");
    height_ = format_ == "nv12" && !chosen.has("height") ? largest_side : chosen.integer("height");
    may_pass_on_ = format_ == "video" && !chosen.has("height");
  }

  void stop() override {
    ResultSink::stop();
    channel_.reset();
    last_sent_.reset();
    publisher_.reset();
  }

 protected:
  void write(FrameResult result, GstBuffer* frame) override {
    const PacketPlace* place = frame != nullptr ? passable(frame) : nullptr;
    // The numbers of the source's packets and of encoded ones must not mix under one origin.
    const bool has_switched = frame != nullptr && std::exchange(passes_on_, place != nullptr) != (place != nullptr);
    if (!channel_ || (has_switched && audience_ != 0)) {
      channel_.reset();
      channel_ = std::make_shared<Channel>(publisher_, result.stream);
      audience_ = 0;
    }
    const auto audience = frame != nullptr && format_ != "none" ? channel_->audience() : 0;
    const bool has_newcomer = frame != nullptr && std::exchange(audience_, audience) != audience;
    if (audience != 0) ask_decoder(frame, place != nullptr ? Watch::prompt : Watch::pixels);
    if (audience == 0) {
      if (frame != nullptr) last_sent_.reset();
      channel_->send(wire::Result{std::move(result)});
    } else if (place != nullptr) {
      pass_on(std::move(result), *place, has_newcomer);
    } else {
      encode(std::move(result), stream().picture(frame), has_newcomer);
    }
  }

 private:
  // Browsers decode H.264 of 8-bit 4:2:0, and do not turn it.
  const PacketPlace* passable(GstBuffer* frame) const {
    const PacketMeta* packets = may_pass_on_ ? own_packets(frame) : nullptr;
    const GstVideoFormat format = stream().info().finfo->format;
    const bool suits = packets != nullptr && packets->decoded.packet && packets->decoded.packet->codec == Codec::h264 &&
                       !packets->decoded.packet->has_open_groups &&
                       (format == GST_VIDEO_FORMAT_I420 || format == GST_VIDEO_FORMAT_NV12) &&
                       stream().geometry().orientation == Orientation();
    return suits ? &packets->decoded : nullptr;
  }

  void pass_on(FrameResult result, const PacketPlace& place, bool has_newcomer) {
    channel_->send(wire::Result{std::move(result), place.packet->number});
    auto packets = place.ring->needed(last_sent_.get(), *place.packet);
    if (!packets.empty()) last_sent_ = packets.back();
    if (has_newcomer && last_sent_) {
      auto group = place.ring->needed(nullptr, *last_sent_);
      if (group.size() > packets.size()) packets = std::move(group);
    }
    for (PacketPtr& packet : packets) channel_->send(wire::Picture{std::move(packet)});
  }

  void encode(FrameResult result, const Image& picture, bool has_newcomer) {
    const Packet wanted{.number = next_number_, .time = result.time, .key = has_newcomer};
    const bool has_room = !is_live() || encoder_.use_count() <= 1 + pictures_under_way || has_newcomer;
    channel_->send(wire::Result{std::move(result), has_room ? std::optional(next_number_++) : std::nullopt});
    if (!has_room) return count_dropped(1);
    defer(
        [channel = channel_, encoder = encoder_, picture, wanted, format = format_, height = height_] {
          return channel->send(make_picture(upright_video(picture, height), format, *encoder, wanted)), true;
        },
        0);
  }

  static constexpr int pictures_under_way = 2;  // each holds the encoder

  std::shared_ptr<wire::Publisher> publisher_;
  std::string format_;
  int height_ = 0;
  bool may_pass_on_ = false;
  std::shared_ptr<Channel> channel_;
  std::uint64_t audience_ = 0;
  bool passes_on_ = false;
  PacketPtr last_sent_;
  std::shared_ptr<Encoder> encoder_ = std::make_shared<Encoder>();
  std::int64_t next_number_ = 0;
};

}  // namespace

const ElementType& zmq_sink_type() {
  static const Keys keys =
      Keys{
          {"endpoint", Kind::text, wire::default_endpoint,
           "Where to listen: a port on 127.0.0.1, tcp://ADDRESS:PORT or ipc://PATH"},
          {"pictures", Kind::choice, "video", "The form of the pictures", 0, 0, {"video", "jpeg", "nv12", "none"}},
          {"height", Kind::integer, "480",
           "The most lines of pictures that are encoded. Set, it also scales NV12, and nothing is passed on", 16,
           largest_side},
      } +
      wire::server_keys();
  static const auto type =
      ResultSink::type<ZmqSink>("foveazmqsink", "Publishes results and pictures on ZeroMQ", keys, sampled_video_caps);
  return type;
}

}  // namespace fovea::gst
