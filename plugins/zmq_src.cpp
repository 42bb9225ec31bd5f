// foveazmqsrc turns one stream of a foveazmqsink back into video, with each result on its frame. It is live, waits for
// the publisher to appear, and follows it through restarts. Frames that were not analysed are left out. Malformed
// messages are dropped, and counted in warnings.
#include <deque>

#include "framework/support/error.hpp"
#include "framework/video/packet_decoder.hpp"
#include "framework/wire/subscriber.hpp"
#include "plugins/base/video.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/analytics.hpp"
#include "plugins/meta/notice.hpp"
#include "plugins/source/listening_src.hpp"

namespace fovea::gst {
namespace {

constexpr size_t most_waiting = 64;  // results whose pictures have not come; the oldest goes on without one

class ZmqSrc final : public ListeningSrc {
 public:
  ZmqSrc(GstElement* self, const Keys& keys) : ListeningSrc(self, keys) { gst_base_src_set_live(base(), TRUE); }

  void start() override {
    const Settings chosen = settings();
    subscriber_ = std::make_unique<wire::Subscriber>(chosen.text("endpoint"), chosen);
    ends_ = chosen.flag("until_end");
    feed_ = {};
    has_ended_ = false;
    damaged_ = warned_ = 0;
    name_.clear();
    subscriber_->subscribe(wire::topic(wire::status_kind));
    chosen.has("stream") ? choose(chosen.text("stream")) : subscriber_->subscribe(wire::topic(wire::result_kind));
  }

  void stop() override { subscriber_.reset(); }

 protected:
  GstFlowReturn listen(GstBuffer*& frame) override {
    if (!feed_.pictures.empty()) return give(frame);
    if (has_ended_) {
      while (!feed_.results.empty()) give_up_oldest();
      return GST_FLOW_EOS;
    }
    try {
      if (auto message = subscriber_->receive(patience)) take(std::move(*message));
    } catch (const Error&) {
      ++damaged_;
    }
    if (const bool was_silent = subscriber_->is_silent(); subscriber_->renew_if_silent() && !was_silent)
      warn(subscriber_->endpoint() + " is silent: nothing publishes there, or the keys differ");
    if (const auto count = subscriber_->malformed() + damaged_; count >= std::max<std::int64_t>(2 * warned_, 1)) {
      warned_ = count;
      warn(fmt::format("{} messages were dropped: {}", count,
                       damaged_ > 0 ? "a picture is damaged" : subscriber_->last_flaw()));
    }
    return GST_FLOW_OK;
  }

 private:
  // Of one run of the publisher's stream.
  struct Feed {
    std::string origin;
    wire::PacketGate gate;
    PacketDecoder decoder;
    std::deque<wire::Result> results;
    std::deque<PacketDecoder::Picture> pictures;
  };

  void choose(const std::string& name) {
    name_ = name;
    for (const size_t kind : {wire::result_kind, wire::picture_kind}) subscriber_->subscribe(wire::topic(kind, name));
    subscriber_->unsubscribe(wire::topic(wire::result_kind));
  }

  void take(wire::Message message) {
    if (name_.empty()) choose(message.stream);
    if (message.stream != name_) {
      if (feed_.origin.empty() && message.sequence > 2 && !std::exchange(has_named_another_, true))
        warn(fmt::format("waiting for the stream '{}'; there is '{}'", name_, message.stream));
      return;
    }
    if (message.origin != feed_.origin) feed_ = {message.origin};
    if (auto* result = std::get_if<wire::Result>(&message.body)) {
      feed_.results.push_back(std::move(*result));
      while (!feed_.results.empty() && (!feed_.results[0].packet || feed_.results.size() > most_waiting))
        give_up_oldest();
    } else if (const auto* picture = std::get_if<wire::Picture>(&message.body)) {
      const Packet& packet = *picture->packet;
      if (!feed_.gate.admits(packet)) return;
      if (!picture->raw) return decode(&packet);
      feed_.pictures.push_back({packet.number, nv12_image(packet.bytes, packet.size, *picture->raw)});
      feed_.pictures.back().image.owner = picture->packet;
    } else if (std::get<wire::Status>(message.body).state == "ended") {
      has_ended_ = ends_;
      decode(nullptr);
    }
  }

  void decode(const Packet* packet) {
    std::ranges::move(feed_.decoder.decode(packet), std::back_inserter(feed_.pictures));
  }

  void give_up_oldest() {
    FrameResult& result = feed_.results.front().result;
    if (!result.events.empty()) {
      FrameResult events{.stream = name_,
                         .frame = no_frame,
                         .utc = result.utc,
                         .events = std::move(result.events),
                         .run = result.run,
                         .counters = result.counters};
      gst_pad_push_event(GST_BASE_SRC_PAD(base()), new_notice(std::move(events)).release());
    }
    feed_.results.pop_front();
  }

  GstFlowReturn give(GstBuffer*& frame) {
    const auto [number, image] = std::move(feed_.pictures.front());
    feed_.pictures.pop_front();
    if (std::ranges::count(feed_.results, number, &wire::Result::packet) == 0) return GST_FLOW_OK;
    while (feed_.results.front().packet != number) give_up_oldest();
    FrameResult result = std::move(feed_.results.front().result);
    feed_.results.pop_front();
    if (result.frame == no_frame) return GST_FLOW_OK;

    GstVideoInfo info = describe_video(image);
    gst_util_double_to_fraction(image.geometry.pixel_aspect, &info.par_n, &info.par_d);
    if (const auto flow = announce_video(base(), info); flow != GST_FLOW_OK) return flow;
    frame = copy_image(image, info).release();
    GST_BUFFER_PTS(frame) = gst_element_get_current_running_time(self());
    const Size from = std::exchange(result.size, image.geometry.stored);
    result.move(Affine::scale(1.0 * info.width / from.width, 1.0 * info.height / from.height),
                {0, 0, info.width, info.height});
    auto found = std::exchange<Findings>(result, {});
    publish(frame, add_meta(frame, ResultMeta{std::move(result)}), std::move(found));
    return GST_FLOW_OK;
  }

  std::unique_ptr<wire::Subscriber> subscriber_;
  std::string name_;
  bool ends_ = false;
  bool has_ended_ = false;
  bool has_named_another_ = false;
  Feed feed_;
  std::int64_t damaged_ = 0;
  std::int64_t warned_ = 0;
};

}  // namespace

const ElementType& zmq_src_type() {
  static const Keys keys =
      Keys{
          {"endpoint", Kind::text, wire::default_endpoint,
           "The publisher: a port on 127.0.0.1, tcp://HOST:PORT or ipc://PATH"},
          {"stream", Kind::text, "", "The stream to take; the first that is heard of if not set"},
          {"until_end", Kind::flag, "false", "End when that stream does, and do not wait for it to start again"},
      } +
      wire::client_keys();
  static const auto type = ListeningSrc::describe("foveazmqsrc", "Receives video with results from foveazmqsink", keys,
                                                  ElementType::make<ZmqSrc>);
  return type;
}

}  // namespace fovea::gst
