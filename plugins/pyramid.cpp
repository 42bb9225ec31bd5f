// foveapyramid gives each frame a pyramid, which all models downstream share, also across a tee. No level is made until
// one of them asks for it. Frames pass unchanged, or with `level` that level is sent on in their place, with the
// frame's number, time and findings. It never waits or drops.
#include "framework/image/resize.hpp"
#include "framework/support/error.hpp"
#include "plugins/base/video.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/analytics.hpp"
#include "plugins/meta/frame_pyramid.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea::gst {
namespace {

template <typename Meta>
void carry_over(GstBuffer* from, GstBuffer* to, const LevelShape& level) {
  if (const auto* meta = find_meta<Meta>(from)) {
    add_meta(to, *meta).move(level.to_frame.inverse(), Box::of(level.geometry.stored).pixels());
  }
}

class PyramidElement final : public Element {
 public:
  PyramidElement(GstElement* self, const Keys& keys)
      : Element(self, keys), sink_(new_pad(self, "sink")), src_(new_pad(self, "src")) {
    const GstPadChainFunction chain = [](GstPad* /*pad*/, GstObject* parent, GstBuffer* buffer) {
      auto& element = of<PyramidElement>(parent);
      auto flow = GST_FLOW_ERROR;
      element.guard([&] { flow = element.receive_frame(Ref<GstBuffer>(gst_buffer_make_writable(buffer))); });
      return flow;
    };
    const GstPadEventFunction event = [](GstPad* /*pad*/, GstObject* parent, GstEvent* received) -> gboolean {
      auto& element = of<PyramidElement>(parent);
      bool accepted = false;
      element.guard([&] { accepted = element.receive_event(Ref<GstEvent>(received)); });
      return accepted;
    };
    const GstPadQueryFunction query = [](GstPad* pad, GstObject* parent, GstQuery* asked) -> gboolean {
      return of<PyramidElement>(parent).answer(pad, asked);
    };
    gst_pad_set_chain_function(sink_, chain);
    gst_pad_set_event_function(sink_, event);
    for (GstPad* pad : {sink_, src_}) {
      gst_pad_set_query_function(pad, query);
      gst_element_add_pad(self, pad);
    }
  }

  void start() override {
    const Settings chosen = settings();
    plan_ = PyramidPlan(chosen);
    level_ = chosen.integer("level");
    stream_ = VideoStream(sink_);
  }

 private:
  GstFlowReturn receive_frame(Ref<GstBuffer> frame) {
    if (stream_.info().width == 0) return GST_FLOW_NOT_NEGOTIATED;
    const auto pyramid = share_pyramid(frame.get(), stream_, plan_ == PyramidPlan() ? nullptr : &plan_);
    if (level_ == 0) return gst_pad_push(src_, frame.release());

    const LevelShape shape = pyramid->shape(level_);
    // The caps did not know of a tag that turns the frame, or of the regions of a foveapyramid upstream.
    if (shape.geometry.stored != Size{sent_.width, sent_.height}) send_caps(shape);
    Ref<GstBuffer> level = copy_image(pyramid->level(level_), sent_);
    gst_buffer_copy_into(level.get(), frame.get(), GST_BUFFER_COPY_FLAGS, 0, -1);
    gst_buffer_copy_into(level.get(), frame.get(), GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    import_detections(frame.get(), *find_meta<ResultMeta>(frame.get()));
    carry_over<ResultMeta>(frame.get(), level.get(), shape);
    carry_over<JobsMeta>(frame.get(), level.get(), shape);
    ResultMeta& meta = *find_meta<ResultMeta>(level.get());
    meta.result.size = shape.geometry.stored;
    if (meta.standard_entries > 0) publish_anew(level.get(), meta);
    return gst_pad_push(src_, level.release());
  }

  bool receive_event(Ref<GstEvent> event) {
    if (has_flag(event.get(), GST_EVENT_TYPE_SERIALIZED)) stream_.follow(event.get());
    if (level_ != 0 && GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS)
      return send_caps(plan_.shape(stream_.geometry(), level_));
    return gst_pad_push_event(src_, event.release());
  }

  bool send_caps(const LevelShape& shape) {
    const GstVideoInfo& frames = stream_.info();

    if (shape.empty())
      throw ConfigError("level {} of a {}x{} frame has no pixels", level_, frames.width, frames.height);
    Image level = describe_image(frames, shape.geometry);
    level.colour = resized_colour(level.colour);
    sent_ = describe_video(level);
    sent_.fps_n = frames.fps_n;
    sent_.fps_d = frames.fps_d;
    sent_.par_n = frames.par_n;
    sent_.par_d = frames.par_d;
    const Ref<GstCaps> caps(gst_video_info_to_caps(&sent_));
    if (gst_pad_is_linked(src_) && !GST_PAD_IS_FLUSHING(src_) && !gst_pad_peer_query_accept_caps(src_, caps.get())) {
      throw ConfigError(
          "level {} is {}x{} {}, which the next element does not take; put videoconvertscale between them", level_,
          sent_.width, sent_.height, sent_.finfo->name);
    }
    return gst_pad_push_event(src_, gst_event_new_caps(caps.get()));
  }

  // With a level, the two sides have nothing to agree on.
  bool answer(GstPad* pad, GstQuery* query) {
    const bool passes_frames = text(keys()[0]) == "0";
    GstPad* other = pad == sink_ ? src_ : sink_;
    if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
      if (passes_frames && !gst_pad_peer_query(other, query)) return false;
      if (!passes_frames) gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
      refuse_crop_meta(query);
      return true;
    }
    if (GstCaps* filter = nullptr; passes_frames && GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
      gst_query_parse_caps(query, &filter);
      const Ref<GstCaps> theirs(gst_pad_peer_query_caps(other, filter));
      const Ref<GstCaps> own(gst_pad_get_pad_template_caps(pad));
      gst_query_set_caps_result(
          query, Ref<GstCaps>(gst_caps_intersect_full(theirs.get(), own.get(), GST_CAPS_INTERSECT_FIRST)).get());
      return true;
    }
    return gst_pad_query_default(pad, GST_OBJECT(self()), query);
  }

  GstPad* sink_;
  GstPad* src_;
  PyramidPlan plan_;  // these are set at the start, and then belong to the streaming thread
  int level_ = 0;
  VideoStream stream_;
  GstVideoInfo sent_{};
};

}  // namespace

const ElementType& pyramid_type() {
  static const Keys keys =
      Keys{{"level", Kind::integer, "0", "The level to send on as video; 0 is the frame itself", 0, level_count - 1}} +
      pyramid_keys();
  static const ElementType type{"foveapyramid",
                                GST_TYPE_ELEMENT,
                                "Filter/Video",
                                "Gives each frame a pyramid of sizes",
                                keys,
                                ElementType::make<PyramidElement>,
                                sampled_video_caps,
                                sampled_video_caps};
  return type;
}

}  // namespace fovea::gst
