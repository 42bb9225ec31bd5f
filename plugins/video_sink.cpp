// foveavideosink records MP4 or Matroska: whole, in segments, or as clips around events. Where the frames are as
// foveasrc decoded them it writes the source's own packets, as they come and whatever the analysis drops. Otherwise it
// encodes the frames that reach it. A file waits for it, and a live source does not. It never replaces a file.
#include "framework/draw/painter.hpp"
#include "framework/image/resize.hpp"
#include "framework/result/event_filter.hpp"
#include "framework/video/encoder.hpp"
#include "framework/video/recorder.hpp"
#include "plugins/base/result_sink.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea::gst {
namespace {

class VideoSink final : public ResultSink {
 public:
  using ResultSink::ResultSink;

  void start() override {
    ResultSink::start();
    settings_ = settings();
    Recorder::check(settings_);
    filter_ = settings_.has("events") ? std::make_unique<EventFilter>(settings_) : nullptr;
  }

  void stop() override {
    finish();
    ResultSink::stop();
  }

 protected:
  void write(FrameResult result, GstBuffer* frame) override {
    if (frame != nullptr && !recorder_) open(result.stream, frame);
    if (!recorder_) return;
    const bool starts_clip = filter_ && std::ranges::any_of(result.events, *filter_);
    if (frame != nullptr && studio_) {
      ask_decoder(frame, Watch::pixels);
      return encode(std::move(result), stream().picture(frame), starts_clip);
    }
    if (!filter_) return;
    const auto* packets = frame != nullptr ? find_meta<PacketMeta>(frame) : nullptr;
    if (packets != nullptr && packets->recorded.packet) {
      // A second stream's place is that of the present, which a frame that was held lies before.
      const bool is_other_stream = packets->recorded.ring != packets->decoded.ring;
      time_ = packets->recorded.packet->time - (is_other_stream ? packets->held : Seconds());
    }
    defer([recorder = recorder_, studio = studio_, time = time_,
           starts_clip] { return recorder->reach(studio ? studio->time : time, starts_clip); },
          0, starts_clip);
  }

  void finish() override {
    listening_.reset();
    studio_.reset();
    // If the job is dropped, the recorder still finishes as it is destroyed.
    if (recorder_) defer([recorder = std::move(recorder_)] { return recorder->finish(), false; }, 0, true);
  }

 private:
  // What the jobs that encode share.
  struct Studio {
    Painter painter;
    Encoder encoder;
    Seconds time{};
  };

  void open(const std::string& name, GstBuffer* frame) {
    const FrameGeometry geometry = stream().geometry();
    const PacketMeta* packets = own_packets(frame);
    // A file that starts between keyframes has packets that its edit list hides.
    const bool is_trimmed =
        !is_live() && packets != nullptr && packets->decoded.packet && !packets->decoded.packet->key;
    const bool encodes = packets == nullptr || is_trimmed || settings_.flag("draw") || settings_.has("height") ||
                         geometry.orientation != Orientation();
    const bool is_other_stream = !encodes && packets->recorded.ring != packets->decoded.ring;
    recorder_ =
        std::make_shared<Recorder>(settings_, name, is_other_stream ? 1 : geometry.upright_pixel_aspect(),
                                   [tell = teller()](const fs::path& file) { tell("recording " + file.string()); });
    if (encodes) {
      studio_ = std::make_shared<Studio>();
      return;
    }
    listening_ = packets->recorded.ring->listen([this, recorder = recorder_](const PacketPtr& packet) {
      defer([recorder, packet] { return recorder->add(packet); }, packet->bytes.size());
    });
  }

  void encode(FrameResult result, const Image& picture, bool starts_clip) {
    auto job = [recorder = recorder_, studio = studio_, picture, found = std::move(result), starts_clip,
                makes_clips = filter_ != nullptr, draws = settings_.flag("draw"),
                height = settings_.integer("height")] {
      const Image shown = upright_video(picture, height, draws);
      if (Canvas canvas(shown); draws) studio->painter.draw(canvas, found);
      const auto packet = std::make_shared<const Packet>(studio->encoder.encode(shown, found.time, found.utc));
      studio->time = packet->time;
      const bool wrote = makes_clips && recorder->reach(packet->time, starts_clip);
      return recorder->add(packet) || wrote;
    };
    defer(std::move(job), stream().info().size, starts_clip);
  }

  Settings settings_{keys()};
  std::unique_ptr<EventFilter> filter_;
  std::shared_ptr<Recorder> recorder_;
  std::shared_ptr<Studio> studio_;
  std::shared_ptr<void> listening_;
  Seconds time_{};  // of the latest frame, among the packets
};

}  // namespace

const ElementType& video_sink_type() {
  static const Keys keys =
      recorder_keys() +
      Keys{
          {"draw", Kind::flag, "false", "Draw the results, and so encode the frames"},
          {"height", Kind::integer, "16384", "Encode the frames, no higher than this", 16, largest_side},
      };
  static const auto type = ResultSink::type<VideoSink>("foveavideosink", "Records video", keys, sampled_video_caps);
  return type;
}

}  // namespace fovea::gst
