#include "plugins/source/camera_src.hpp"

#include <gst/base/gstpushsrc.h>

#include "framework/support/timeline.hpp"
#include "plugins/base/video.hpp"
#include "plugins/meta/metas.hpp"
#include "plugins/meta/notice.hpp"
#include "plugins/source/supervisor.hpp"

namespace fovea::gst {
namespace {

constexpr Seconds clock_slack{2};  // between the camera's stamps and the frames' arrival

class CameraSrc final : public Element {
 public:
  CameraSrc(GstElement* self, const Keys& keys) : Element(self, keys), base_(GST_BASE_SRC(self)) {
    gst_base_src_set_format(base_, GST_FORMAT_TIME);
    gst_base_src_set_live(base_, TRUE);
  }

  void load(Camera camera, std::string stream, Guarded<SourceStatus>& status) {
    status_ = &status;
    supervisor_ =
        std::make_unique<Supervisor>(std::move(camera), status, [this, name = std::move(stream)](Event event) {
          send_notice(GST_BASE_SRC_PAD(base_), frameless(name, {std::move(event)}));
        });
  }

  void stop() override { supervisor_.reset(); }

  static void override_methods(gpointer klass) {
    auto* methods = GST_BASE_SRC_CLASS(klass);
    methods->negotiate = [](GstBaseSrc* /*self*/) -> gboolean { return TRUE; };  // the frames bring their caps
    methods->unlock = [](GstBaseSrc* self) -> gboolean { return of<CameraSrc>(self).set_flushing(true); };
    methods->unlock_stop = [](GstBaseSrc* self) -> gboolean { return of<CameraSrc>(self).set_flushing(false); };
    GST_PUSH_SRC_CLASS(klass)->create = [](GstPushSrc* self, GstBuffer** frame) {
      auto& source = of<CameraSrc>(self);
      auto flow = GST_FLOW_ERROR;
      source.guard([&] { flow = source.create(*frame); });
      return flow;
    };
  }

 private:
  bool set_flushing(bool flushing) {
    if (supervisor_) supervisor_->set_flushing(flushing);
    return true;
  }

  GstFlowReturn create(GstBuffer*& out) {
    Connection::Frame frame;
    if (const auto flow = supervisor_->next(frame); flow != GST_FLOW_OK) return flow;
    if (supervisor_->is_first()) timeline_.restart();
    if ((!caps_ || !gst_caps_is_equal(caps_.get(), frame.caps.get())) && !send_caps(std::move(frame.caps))) {
      return GST_PAD_IS_FLUSHING(GST_BASE_SRC_PAD(base_)) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
    }
    const GstClockTime stamp = GST_BUFFER_PTS(frame.pixels.get());
    const GstClockTime running = gst_element_get_current_running_time(self());
    const Seconds arrived =
        std::chrono::nanoseconds(GST_CLOCK_TIME_IS_VALID(running) ? running : 0) - (Clock::now() - frame.arrived);
    const auto jumps = timeline_.jumps();
    const Seconds time = timeline_.next(
        GST_CLOCK_TIME_IS_VALID(stamp) ? std::optional<Seconds>(std::chrono::nanoseconds(stamp)) : std::nullopt,
        std::max(arrived, Seconds()));
    if (timeline_.jumps() != jumps) status_->change([](SourceStatus& now) { ++now.jumps; });

    const bool may_have_padding = gst_buffer_get_video_meta(frame.pixels.get()) != nullptr;
    out = may_have_padding && !reads_strides_ ? without_padding(frame.pixels.get(), info_).release()
                                              : gst_buffer_make_writable(frame.pixels.release());
    if (const auto* packets = frame.pixels ? find_meta<PacketMeta>(frame.pixels.get()) : nullptr)
      add_meta(out, *packets);
    GST_BUFFER_PTS(out) = static_cast<GstClockTime>(time.count() * GST_SECOND);
    GST_BUFFER_DTS(out) = GST_CLOCK_TIME_NONE;
    return GST_FLOW_OK;
  }

  bool send_caps(Ref<GstCaps> caps) {
    if (!gst_video_info_from_caps(&info_, caps.get()) || !gst_base_src_set_caps(base_, caps.get())) return false;
    const Ref<GstQuery> query(gst_query_new_allocation(caps.get(), FALSE));
    reads_strides_ = gst_pad_peer_query(GST_BASE_SRC_PAD(base_), query.get()) &&
                     gst_query_find_allocation_meta(query.get(), GST_VIDEO_META_API_TYPE, nullptr);
    caps_ = std::move(caps);
    return true;
  }

  GstBaseSrc* base_;
  Guarded<SourceStatus>* status_ = nullptr;
  std::unique_ptr<Supervisor> supervisor_;
  Timeline timeline_{clock_slack};
  Ref<GstCaps> caps_;
  GstVideoInfo info_{};
  bool reads_strides_ = false;
};

}  // namespace

GstElement* add_camera_src(GstElement* bin, Camera camera, std::string stream, Guarded<SourceStatus>& status) {
  static const Keys keys;
  static const ElementType type{.name = "foveacamerasrc",
                                .parent = GST_TYPE_PUSH_SRC,
                                .category = "Source/Video",
                                .description = "Reads a camera",
                                .keys = keys,
                                .create = ElementType::make<CameraSrc>,
                                .src_caps = sampled_video_caps,
                                .override_methods = CameraSrc::override_methods};
  GstElement* source = add_element(bin, type, Settings(keys));
  Element::of<CameraSrc>(source).load(std::move(camera), std::move(stream), status);
  return source;
}

}  // namespace fovea::gst
