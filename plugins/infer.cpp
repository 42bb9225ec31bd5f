// foveainfer runs a model on each frame, or on its regions, tiles or objects, and attaches the outputs, for
// foveapostprocess to decode. Frames pass unchanged and in order. A few are in flight at once, so that one stream can
// fill the device. When that many are waiting, a file blocks; a live stream drops its oldest waiting frame and posts a
// QoS message, unless a tracker has seen it. Elements with the same settings share one model. For GStreamer's own
// decoders it also attaches the outputs as standard tensors. With less `effort` it looks only where something happens,
// and a foveatrack downstream fills in the rest.
#include <algorithm>
#include <atomic>

#include "framework/effort/attention.hpp"
#include "framework/support/error.hpp"
#include "framework/tracking/schedule.hpp"
#include "plugins/base/video.hpp"
#include "plugins/base/video_stream.hpp"
#include "plugins/elements.hpp"
#include "plugins/frame_queue.hpp"
#include "plugins/meta/analytics.hpp"
#include "plugins/meta/frame_pyramid.hpp"
#include "plugins/meta/metas.hpp"
#include "plugins/meta/notice.hpp"
#include "plugins/meta/tensor_export.hpp"
#include "postprocess/families.hpp"
#include "postprocess/gallery.hpp"

namespace fovea::gst {
namespace {

class Infer final : public Element {
 public:
  Infer(GstElement* self, const Keys& keys);

  void start() override {
    Settings chosen = settings();
    const bool exports = chosen.flag("tensors") || wants_tensors(src_);
    if (exports) chosen.set("rewrite", "false", "tensors");  // other decoders expect the file's own outputs
    model_ = Model::open(chosen, all_families());
    plan_ = std::make_unique<ViewPlan>(*model_, chosen);
    schedule_ = std::make_unique<Schedule>(*model_, *plan_, chosen);
    gallery_ = Gallery::open(chosen);
    attention_ = Attention::open(*model_, *plan_, chosen);
    economises_ = chosen.text("effort") == "economy";
    wants_every_frame_ = !economises_ && plan_->objects().empty() && chosen.number("every") == 0;
    if (exports && attention_)
      throw ConfigError("GStreamer's decoders take every frame; use foveapostprocess with `effort`");
    if (exports && !plan_->has_one_view())
      throw ConfigError(
          "GStreamer's decoders take one view of a frame; use foveapostprocess with `objects`, `tiles` or several "
          "`regions`");
    if (exports) export_.emplace(*model_);
    queue_ = std::make_unique<FrameQueue>(model_->scheduler(), read_placement(chosen),
                                          plan_->has_one_view() ? model_->batch() : 1);
    had_objects_ = had_targets_ = false;
    stream_ = VideoStream(sink_);
    latency_ = 0;
    processed_ = 0;
    status_.change([](StageStatus& status) { status = {}; });
    const Ref<GError> info(g_error_new_literal(GST_CORE_ERROR, GST_CORE_ERROR_FAILED, "model loaded"));
    gst_element_post_message(self(), gst_message_new_info(GST_OBJECT(self()), info.get(), model_->summary().c_str()));
    if (const auto flaw = model_->flaw(); !flaw.empty()) warn(flaw);
  }

  void stop() override {
    queue_.reset();
    export_.reset();
    gallery_.reset();
    attention_.reset();
    schedule_.reset();
    plan_.reset();
    model_.reset();
  }

  [[nodiscard]] StageStatus status() const { return status_.get(); }

 private:
  GstFlowReturn receive_frame(Ref<GstBuffer> frame);
  FrameQueue::Item plan_frame(Ref<GstBuffer> owned);
  std::shared_ptr<const Pass> new_pass(const std::shared_ptr<const Pyramid>& pyramid, std::vector<Target> targets);
  FrameQueue::Item plan_notice(Ref<GstBuffer> carrier);
  void attach(GstBuffer* buffer, const FrameQueue::Item& item) const;
  bool receive_event(Ref<GstEvent> event);
  bool answer_upstream(GstQuery* query);
  bool answer_downstream(GstQuery* query);
  void report_drop(GstBuffer* frame);

  bool start_sending();
  void start_flush();
  void send_next();
  GstFlowReturn send_frame(FrameQueue::Item item);

  GstPad* sink_;
  GstPad* src_;
  std::shared_ptr<Model> model_;  // this and the next six exist while the pads are active
  std::unique_ptr<ViewPlan> plan_;
  std::unique_ptr<Schedule> schedule_;
  std::unique_ptr<Attention> attention_;  // null at full effort
  std::shared_ptr<const Gallery> gallery_;
  std::unique_ptr<FrameQueue> queue_;
  std::optional<TensorExport> export_;
  bool economises_ = false;
  bool wants_every_frame_ = true;
  VideoStream stream_;  // this and the next three belong to the streaming thread
  bool had_objects_ = false;
  bool had_targets_ = false;
  guint64 processed_ = 0;
  Guarded<StageStatus> status_;
  std::atomic<GstFlowReturn> flow_ = GST_FLOW_OK;  // what downstream said last
  std::atomic<GstClockTime> latency_ = 0;          // as announced
  std::atomic<GstClockTime> capacity_ = 0;         // how long the queue's frames last
};

Infer::Infer(GstElement* self, const Keys& keys)
    : Element(self, keys), sink_(new_pad(self, "sink")), src_(new_pad(self, "src")) {
  const GstPadChainFunction chain = [](GstPad* /*pad*/, GstObject* parent, GstBuffer* buffer) {
    auto& infer = of<Infer>(parent);
    auto flow = GST_FLOW_ERROR;
    infer.guard([&] { flow = infer.receive_frame(Ref<GstBuffer>(buffer)); });
    return flow;
  };
  const GstPadEventFunction event = [](GstPad* /*pad*/, GstObject* parent, GstEvent* received) -> gboolean {
    return of<Infer>(parent).receive_event(Ref<GstEvent>(received));
  };
  const GstPadQueryFunction query = [](GstPad* pad, GstObject* parent, GstQuery* asked) -> gboolean {
    auto& infer = of<Infer>(parent);
    return pad == infer.sink_ ? infer.answer_upstream(asked) : infer.answer_downstream(asked);
  };
  const GstPadActivateModeFunction activate = [](GstPad* pad, GstObject* parent, GstPadMode mode,
                                                 gboolean active) -> gboolean {
    auto& infer = of<Infer>(parent);
    if (mode != GST_PAD_MODE_PUSH || !infer.queue_) return !active;
    if (active) return infer.start_sending();
    infer.start_flush();
    return gst_pad_stop_task(pad);
  };
  gst_pad_set_chain_function(sink_, chain);
  gst_pad_set_event_function(sink_, event);
  gst_pad_set_activatemode_function(src_, activate);
  for (GstPad* pad : {sink_, src_}) {
    gst_pad_set_query_function(pad, query);
    GST_PAD_SET_PROXY_CAPS(pad);
    gst_element_add_pad(self, pad);
  }
}

GstFlowReturn Infer::receive_frame(Ref<GstBuffer> frame) {
  // While nothing is linked frames still go through, since only a push finds out that something is again.
  if (const GstFlowReturn flow = flow_; flow != GST_FLOW_OK && flow != GST_FLOW_NOT_LINKED) return flow;
  if (stream_.info().width == 0) return GST_FLOW_NOT_NEGOTIATED;
  FrameQueue::Item item = plan_frame(Ref<GstBuffer>(gst_buffer_make_writable(frame.release())));
  ++processed_;
  if (const auto dropped = item.droppable ? queue_->make_room(item) : std::nullopt) report_drop(dropped->frame.get());
  if (item.frame && !queue_->push(std::move(item))) return GST_FLOW_FLUSHING;
  return flow_;
}

FrameQueue::Item Infer::plan_frame(Ref<GstBuffer> owned) {
  GstBuffer* frame = owned.get();
  const FrameResult& result = stream_.result_on(frame);
  ResultMeta& meta = *find_meta<ResultMeta>(frame);
  if (!plan_->objects().empty()) {
    if (has_undecoded_outputs(frame))
      throw ConfigError("the objects of the model before are not decoded; put foveapostprocess between the two");
    import_detections(frame, meta);
  }
  const auto pyramid = plan_->uses_levels() ? share_pyramid(frame, stream_) : own_pyramid(frame, stream_);
  if (wants_every_frame_) ask_decoder(frame, Watch::pixels);
  Attention::Choice choice;
  if (attention_) {
    if (meta.is_still) throw ConfigError("`effort` is for video; for the stills of one camera, add `feedback`");
    choice = attention_->choose(*pyramid, result.time, pixels_of(frame), queue_->live());
    if (choice.is_busy) ask_decoder(frame, Watch::busy);
  } else if (pixels_of(frame) != Pixels::own && plan_->objects().empty() && !wants_every_frame_) {
    choice.targets = {{.skipped = not_due}};
  } else {
    choice.targets = schedule_->targets(pyramid.get(), result, meta.is_still ? Subject::still : Subject::video);
  }
  had_objects_ = had_objects_ || !result.objects.empty();
  const bool is_droppable = queue_->live() && result.run.empty() && result.events.empty() && !is_catching_up(frame);
  return {std::move(owned), new_pass(pyramid, std::move(choice.targets)), nullptr, is_droppable,
          std::move(choice.glance)};
}

std::shared_ptr<const Pass> Infer::new_pass(const std::shared_ptr<const Pyramid>& pyramid,
                                            std::vector<Target> targets) {
  had_targets_ = had_targets_ || !targets.empty();
  return std::make_shared<const Pass>(model_, pyramid, std::move(targets), [queue = queue_.get()] { queue->notify(); });
}

// Tracks that end between frames may still be owed a look.
FrameQueue::Item Infer::plan_notice(Ref<GstBuffer> carrier) {
  const FrameResult& result = find_meta<ResultMeta>(carrier.get())->result;
  FrameQueue::Item item{.pass = new_pass(nullptr, schedule_->targets(nullptr, result, Subject::still))};
  attach(carrier.get(), item);
  item.event = new_notice(std::move(carrier));
  return item;
}

void Infer::attach(GstBuffer* buffer, const FrameQueue::Item& item) const {
  auto* jobs = find_meta<JobsMeta>(buffer);
  (jobs != nullptr ? *jobs : add_meta(buffer, JobsMeta{}))
      .entries.push_back({item.pass, {}, export_.has_value(), gallery_, item.glance});
}

void Infer::report_drop(GstBuffer* frame) {
  GstMessage* message = gst_message_new_qos(GST_OBJECT(self()), TRUE, GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE,
                                            GST_BUFFER_PTS(frame), GST_BUFFER_DURATION(frame));
  status_.change([&](StageStatus& status) {
    gst_message_set_qos_stats(message, GST_FORMAT_BUFFERS, --processed_, ++status.dropped);
  });
  gst_element_post_message(self(), message);
}

bool Infer::receive_event(Ref<GstEvent> event) {
  switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_FLUSH_START: {
      const bool forwarded = gst_pad_push_event(src_, event.release());  // first, to unblock the task's push
      start_flush();
      gst_pad_pause_task(src_);
      return forwarded;
    }
    case GST_EVENT_FLUSH_STOP: {
      stream_.follow(event.get());
      const bool forwarded = gst_pad_push_event(src_, event.release());
      return gst_pad_is_active(src_) && start_sending() && forwarded;
    }
    case GST_EVENT_STREAM_START:
    case GST_EVENT_SEGMENT:
      if (flow_ == GST_FLOW_EOS) flow_ = GST_FLOW_OK;
      break;
    case GST_EVENT_EOS:
      if (processed_ > 0 && !had_targets_) {
        warn(fmt::format("{} never ran: {}", model_->name(),
                         had_objects_ ? "no object had a label or model that `objects` names"
                                      : "no element before it found an object"));
      }
      break;
    default:
      break;
  }
  if (!has_flag(event.get(), GST_EVENT_TYPE_SERIALIZED))
    return gst_pad_event_default(sink_, GST_OBJECT(self()), event.release());
  if (!guard([&] { stream_.follow(event.get()); })) return false;
  if (GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS) {
    queue_->set_live(is_fed_live(sink_));
    const auto& info = stream_.info();
    capacity_ = info.fps_n > 0 ? gst_util_uint64_scale_int(queue_->depth() * GST_SECOND, info.fps_d, info.fps_n) : 0;
    if (GstCaps* caps = nullptr; export_) {
      gst_event_parse_caps(event.get(), &caps);
      event.reset(gst_event_new_caps(export_->described_in(caps).get()));
    }
  }
  FrameQueue::Item item{.event = std::move(event)};
  if (auto carrier = plan_->objects().empty() ? nullptr : carrier_of(item.event.get())) {
    if (!guard([&] { item = plan_notice(std::move(carrier)); })) return false;
  }
  return queue_->push(std::move(item));
}

bool Infer::answer_upstream(GstQuery* query) {
  if (GstCaps* caps = nullptr; GST_QUERY_TYPE(query) == GST_QUERY_ACCEPT_CAPS && export_) {
    gst_query_parse_accept_caps(query, &caps);
    const Ref<GstCaps> readable(gst_pad_get_pad_template_caps(sink_));
    gst_query_set_accept_caps_result(query,
                                     gst_caps_can_intersect(caps, readable.get()) &&
                                         gst_pad_peer_query_accept_caps(src_, export_->described_in(caps).get()));
    return true;
  }
  if (!is_serialised(query)) {
    const bool answered = gst_pad_query_default(sink_, GST_OBJECT(self()), query);
    if (GstCaps* caps = nullptr; answered && GST_QUERY_TYPE(query) == GST_QUERY_CAPS) {
      gst_query_parse_caps_result(query, &caps);
      gst_query_set_caps_result(query, without_tensors(caps).get());
    }
    return answered;
  }
  if (!queue_->drain() || !gst_pad_peer_query(src_, query)) return false;
  if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) return true;
  refuse_crop_meta(query);
  // The pool must last for the frames held here.
  const auto held = static_cast<guint>(queue_->depth());
  for (guint i = 0; i < gst_query_get_n_allocation_pools(query); ++i) {
    GstBufferPool* pool = nullptr;
    guint size = 0;
    guint least = 0;
    guint most = 0;
    gst_query_parse_nth_allocation_pool(query, i, &pool, &size, &least, &most);
    gst_query_set_nth_allocation_pool(query, i, pool, size, most == 0 ? least + held : std::min(least + held, most),
                                      most);
    gst_clear_object(&pool);
  }
  return true;
}

bool Infer::answer_downstream(GstQuery* query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) return gst_pad_query_default(src_, GST_OBJECT(self()), query);
  if (!gst_pad_peer_query(sink_, query)) return false;
  gboolean live = FALSE;
  GstClockTime least = 0;
  GstClockTime most = 0;
  gst_query_parse_latency(query, &live, &least, &most);
  const GstClockTime own = latency_;
  if (GST_CLOCK_TIME_IS_VALID(most)) most += std::max<GstClockTime>(own, capacity_);
  gst_query_set_latency(query, live, least + own, most);
  return true;
}

bool Infer::start_sending() {
  flow_ = GST_FLOW_OK;
  queue_->stop_flush();
  return gst_pad_start_task(src_, [](gpointer infer) { static_cast<Infer*>(infer)->send_next(); }, this, nullptr);
}

void Infer::start_flush() {
  for (const auto& item : queue_->start_flush()) {
    const Ref<GstEvent>& event = item.event;
    // Upstream will not repeat the caps and tags that were waiting here.
    const bool outlasts_flush = event && has_flag(event.get(), GST_EVENT_TYPE_STICKY) &&
                                GST_EVENT_TYPE(event.get()) != GST_EVENT_SEGMENT &&
                                GST_EVENT_TYPE(event.get()) != GST_EVENT_EOS;
    if (outlasts_flush) gst_pad_store_sticky_event(src_, event.get());
  }
}

void Infer::send_next() {
  auto item = queue_->pop();
  if (!item) {
    gst_pad_pause_task(src_);
    return;
  }
  const GstFlowReturn before = flow_;
  if (item->event) {
    // Upstream may have ended before it heard of the failure.
    const bool unreported = before == GST_FLOW_NOT_LINKED || before == GST_FLOW_NOT_NEGOTIATED;
    if (unreported && GST_EVENT_TYPE(item->event.get()) == GST_EVENT_EOS) GST_ELEMENT_FLOW_ERROR(self(), before);
    gst_pad_push_event(src_, item->event.release());
  } else if (before != GST_FLOW_ERROR) {
    flow_ = send_frame(std::move(*item));
  }
  item.reset();
  queue_->sent();
}

GstFlowReturn Infer::send_frame(FrameQueue::Item item) {
  const auto& pass = item.pass;
  Ref<GstBuffer>& frame = item.frame;
  if (!guard([&] { pass->check(); })) return GST_FLOW_ERROR;
  const Timing timing = pass->timing();
  status_.change([&](StageStatus& status) {
    ++status.frames;
    status.delay += pass->latency();
    status.device += (timing.sampling + timing.engine) / model_->scheduler()->threads();
  });
  // How long a model takes is known only by running it, so the latency is raised as slower frames are seen.
  const auto took = static_cast<GstClockTime>(pass->latency().count() * GST_SECOND);
  if (queue_->live() && took > latency_) {
    latency_ = took + (took / 2);
    gst_element_post_message(self(), gst_message_new_latency(GST_OBJECT(self())));
  }
  frame.reset(gst_buffer_make_writable(frame.release()));
  for (const auto& job : pass->jobs()) {
    if (export_ && !guard([&] { export_->attach(*job, frame.get()); })) return GST_FLOW_ERROR;
  }
  attach(frame.get(), item);
  const auto* packets = economises_ ? find_meta<PacketMeta>(frame.get()) : nullptr;
  const auto watch = packets != nullptr ? packets->watch : nullptr;
  item.pass.reset();  // its memory is to go back as soon as the outputs are decoded
  const GstFlowReturn flow = gst_pad_push(src_, frame.release());
  if (watch) watch->ask(Watch::economy);  // only now, when the outputs have said what they need
  return flow;
}

}  // namespace

StageStatus stage_status(GstElement* stage) {
  for (const GList* child = GST_BIN_CHILDREN(stage); child != nullptr; child = child->next) {
    if (G_OBJECT_TYPE(child->data) == gtype_of(infer_type())) return Element::of<Infer>(child->data).status();
  }
  return {};
}

const ElementType& infer_type() {
  static const Keys keys =
      model_keys() + view_keys() + schedule_keys() + effort_keys() + gallery_keys() + placement_keys() +
      Keys{{"tensors", Kind::flag, "false", "Attach standard tensors even if the caps downstream do not ask for them"}};
  static const ElementType type{
      "foveainfer", GST_TYPE_ELEMENT,         "Filter/Analyzer/Video", "Runs a model on each frame",
      keys,         ElementType::make<Infer>, sampled_video_caps,      sampled_video_caps};
  return type;
}

}  // namespace fovea::gst
