// foveatrack gives the objects of a stream ids that last, and adds the events of their starts and ends. It takes
// Fovea's detections and standard ones. It never waits, drops or looks ahead. Open tracks end when the stream does or
// its camera goes down.
#include <utility>
#include "framework/support/error.hpp"
#include "framework/tracking/tracks.hpp"
#include "plugins/base/result_filter.hpp"
#include "plugins/base/video.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/analytics.hpp"
#include "plugins/meta/notice.hpp"

namespace fovea::gst {
namespace {

class Track final : public ResultFilter {
 public:
  using ResultFilter::ResultFilter;

  void start() override {
    ResultFilter::start();
    tracks_ = std::make_unique<Tracks>(settings());
  }
  void stop() override { tracks_.reset(); }

 protected:
  [[nodiscard]] bool wants_weak_boxes() const override { return true; }

  void process(GstBuffer* buffer, ResultMeta& meta) override {
    FrameResult& result = meta.result;
    if (result.frame == no_frame) {
      if (std::ranges::count(result.events, "camera_down", &Event::kind) > 0) tracks_->end_all(result);
      return;
    }
    if (has_undecoded_outputs(buffer))
      throw ConfigError("the model's outputs are not decoded; put foveapostprocess before foveatrack");
    if (!result.run.empty()) throw ConfigError("the frames are tracked already; a stream has one tracker");
    name_ = result.stream;
    import_detections(buffer, meta);
    {
      const Image picture = stream().picture(buffer);  // the buffer is not writable while this holds it
      tracks_->follow(result, picture.geometry, &picture, std::exchange(meta.glances, {}));
    }
    publish_tracks(buffer, meta);
  }

  void finish() override {
    FrameResult ends = frameless(name_);
    tracks_->end_all(ends);
    if (!ends.events.empty()) gst_pad_push_event(src(), new_notice(std::move(ends)).release());
  }

 private:
  std::unique_ptr<Tracks> tracks_;
  std::string name_;
};

}  // namespace

const ElementType& track_type() {
  static const auto type = ResultFilter::describe("foveatrack", "Follows objects from frame to frame", track_keys(),
                                                  ElementType::make<Track>, sampled_video_caps);
  return type;
}

}  // namespace fovea::gst
