// foveaoverlay draws each frame's result into it, in the frame's own format, and blurs chosen objects. A frame that a
// decoder still refers to is copied first. Outputs downstream then encode the frames, and never pass on the camera's
// packets; with `blur` they get no pictures of tracks either. It never waits or drops.
#include "framework/draw/blur.hpp"
#include "framework/draw/painter.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "plugins/base/result_filter.hpp"
#include "plugins/base/video.hpp"
#include "plugins/elements.hpp"

namespace fovea::gst {
namespace {

class OverlayElement final : public ResultFilter {
 public:
  using ResultFilter::ResultFilter;

  void start() override {
    ResultFilter::start();
    draws_ = settings().flag("draw");
    blurred_ = settings().list("blur");
    for (auto& name : blurred_) name = lower_case(name);
    has_blurred_ = false;
    painter_ = {};
  }

 protected:
  [[nodiscard]] bool wants_weak_boxes() const override { return !blurred_.empty(); }

  void process(GstBuffer* buffer, ResultMeta& meta) override {
    for (Event& event : meta.result.events) {
      if (event.record && !blurred_.empty()) event.record->picture.clear();
    }
    if (meta.result.frame == no_frame) return;
    if (!blurred_.empty() && std::ranges::count(meta.result.skipped, not_due, &Skipped::reason) > 0) {
      throw ConfigError("`blur` needs every frame analysed, so it does not go with `every`");
    }
    if (!blurred_.empty() && (meta.result.look != Look::whole || !meta.glances.empty()))
      throw ConfigError("`blur` needs every frame analysed, so it does not go with `effort`");
    ask_decoder(buffer, Watch::pixels);
    remove_meta<PacketMeta>(buffer);
    FrameResult result = stream().upright_result(buffer);
    for_each_object(result, [&](const Object& object) { has_blurred_ = has_blurred_ || object.is_among(blurred_); });
    own_pixels(buffer);
    const Image picture = map_image(buffer, stream().info(), stream().geometry(), GST_MAP_READWRITE);
    Canvas canvas(picture);
    if (!blurred_.empty()) blur_objects(canvas, result, blurred_);
    if (draws_) painter_.draw(canvas, std::move(result));
  }

  void finish() override {
    if (!blurred_.empty() && !has_blurred_) warn("no object had a label or model that `blur` names");
  }

 private:
  bool draws_ = true;
  std::vector<std::string> blurred_;
  bool has_blurred_ = false;
  Painter painter_;
};

}  // namespace

const ElementType& overlay_type() {
  static const Keys keys{
      {"blur", Kind::list, "", "Make these objects unrecognisable in all outputs: labels, models, or all"},
      {"draw", Kind::flag, "true", "Draw the results"},
  };
  static const auto type = ResultFilter::describe("foveaoverlay", "Draws results into the video", keys,
                                                  ElementType::make<OverlayElement>, sampled_video_caps);
  return type;
}

}  // namespace fovea::gst
