#include "pipelines/stream.hpp"

#include <utility>

#include "framework/support/secrets.hpp"
#include "pipelines/stock_stage.hpp"
#include "plugins/elements.hpp"
#include "plugins/source/camera.hpp"

namespace fovea {
namespace {

// Adds the element of a section, whose name is the default of `key`.
GstElement* add_section(GstElement* bin, const gst::ElementType& type, const Settings& section, const char* key,
                        const std::string& name) {
  Settings settings(type.keys);
  settings.set(key, name, "deployment");
  settings.overlay(section);
  return gst::add_element(bin, type, settings);
}

bool tells_of_damage(const GError& warning) {
  return warning.domain == GST_STREAM_ERROR &&
         (warning.code == GST_STREAM_ERROR_DECODE || warning.code == GST_STREAM_ERROR_DEMUX);
}

// Caps are settled when frames flow; comparing long lists of formats for every link would only slow the start.
void link(GstElement* from, const char* pad, GstElement* to) {
  gst_element_link_pads_full(from, pad, to, "sink", GST_PAD_LINK_CHECK_NOTHING);
}

}  // namespace

Stream::Stream(const Deployment& deployment, const Deployment::Source& source, const Runner::Observer& observer,
               GMainContext* context)
    : name_(source.name),
      signature_(pipeline_signature(deployment, source)),
      observer_(observer),
      pipeline_(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr)))),
      source_(add_section(pipeline_.get(), source_type(source.settings), source.settings, "stream", source.name)),
      is_camera_(gst::is_camera(source.settings)),
      loops_(source.settings.flag("loop") && !source.settings.flag("feedback")) {
  GstElement* bin = pipeline_.get();
  GstElement* last = source_;
  const auto append = [&](GstElement* element) { link(std::exchange(last, element), "src", element); };
  for (const auto& stage : deployment.stages_of(source)) {
    if (stage.kind == Deployment::Stage::Kind::infer) {
      append(add_section(bin, gst::detect_type(), deployment.settings_of(stage), "model_name", stage.name));
      stages_.emplace_back(stage.name, last);
    } else {
      const bool is_own = stage.kind == Deployment::Stage::Kind::own;
      append(is_own ? gst::add_element(bin, *stage_kinds().at(stage.name).type, stage.settings)
                    : add_stock_stage(bin, stage));
    }
  }
  span_.fill(counts());
  append(gst::add_stock_element(bin, "tee", "gstreamer"));
  const auto branch = [&](GstElement* sink) {
    g_object_set(sink, "async", FALSE, nullptr);  // the branches share one thread, so none may wait for another
    link(last, "src_%u", sink);
  };
  for (const auto& [kind, settings] : deployment.all_outputs()) {
    branch(outputs_.emplace_back(kind, gst::add_element(bin, *output_kinds().at(kind), settings)).second);
  }
  const std::function<void(Image)> keep = [this](Image image) {
    const std::scoped_lock lock(mutex_);
    picture_ = std::move(image);
  };
  branch(gst::add_callback_sink(bin, std::bind_front(&Stream::receive, this),
                                deployment.api || observer.consumer ? keep : nullptr));
  after_source_.reset(gst_pad_get_peer(gst::Ref<GstPad>(gst_element_get_static_pad(source_, "src")).get()));

  const GstBusFunc on_message = [](GstBus* /*bus*/, GstMessage* message, gpointer stream) -> gboolean {
    static_cast<Stream*>(stream)->handle(message);
    return G_SOURCE_CONTINUE;
  };
  watch_ = gst_bus_create_watch(gst::Ref<GstBus>(gst_element_get_bus(bin)).get());
  g_source_set_callback(watch_, G_SOURCE_FUNC(on_message), this, nullptr);
  g_source_attach(watch_, context);
}

Stream::~Stream() {
  end();
  g_source_unref(watch_);
}

void Stream::start() {
  if (gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE) return;
  const gst::Ref<GstMessage> error(gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline_.get()), GST_MESSAGE_ERROR));
  failure_ = error ? gst::error_of(error.get())->message : name_ + ": the pipeline did not start";
  observer_.failure(failure_);
  end();
}

void Stream::finish() {
  if (ended_ || finishing_.valid()) return;
  finished_at_ = Clock::now();
  // A camera takes a while to hang up, and a hundred are not to do that one after the other.
  finishing_ = std::async(std::launch::async, [this] {
    gst_element_set_locked_state(source_, TRUE);
    gst_element_set_state(source_, GST_STATE_NULL);
    // The pipeline may be waiting for the source's first frame, and a bin that is stopped does not release it.
    gst_element_post_message(source_, gst_message_new_async_done(GST_OBJECT(source_), GST_CLOCK_TIME_NONE));
    gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
    gst_pad_send_event(after_source_.get(), gst_event_new_eos());
  });
}

std::optional<Seconds> Stream::finishing_for() const {
  return finishing_.valid() ? std::optional<Seconds>(Clock::now() - finished_at_) : std::nullopt;
}

bool Stream::is_due_again() const {
  constexpr Seconds pause{10};
  return ended_ && (failed() ? is_camera_ && Clock::now() - ended_at_ > pause : loops_);
}

void Stream::receive(const FrameResult& result) {
  for (const Event& event : result.events) observer_.event(name_, event);
  if (observer_.consumer) observer_.consumer(result, result.frame == no_frame ? std::nullopt : last_picture());
  if (result.frame == no_frame) return;
  observer_.result(result);
  const std::scoped_lock lock(mutex_);
  ++frames_;
  delay_ += Clock::now() - result.arrived;
}

Stream::Counts Stream::counts() const {
  Counts now;
  for (const auto& [name, stage] : stages_) now.stages.push_back(gst::stage_status(stage));
  const std::scoped_lock lock(mutex_);
  now.frames = frames_;
  now.delay = delay_;
  return now;
}

void Stream::measure() {
  span_ = {std::move(span_[1]), counts()};
}

SourceReport Stream::report() const {
  constexpr std::array states{"connecting", "up", "down"};
  const auto& [start, end] = span_;
  const Counts now = counts();
  const double seconds = std::max(Seconds(end.at - start.at).count(), 1e-9);
  const auto rate = [&](std::int64_t frames) { return static_cast<double>(frames) / seconds; };
  const auto mean = [](Seconds total, std::int64_t frames) { return total / std::max<std::int64_t>(frames, 1); };
  SourceReport report{name_,
                      "",
                      gst::source_status(source_),
                      now.frames,
                      rate(end.frames - start.frames),
                      mean(end.delay - start.delay, end.frames - start.frames)};
  report.state =
      failed() ? "failed" : (ended_ && !loops_ ? "ended" : states.at(static_cast<size_t>(report.counts.state)));
  if (failed()) report.counts.reason = hide_secrets(failure_);
  for (size_t i = 0; i < stages_.size(); ++i) {
    const auto frames = end.stages[i].frames - start.stages[i].frames;
    report.stages.push_back({stages_[i].first, now.stages[i], rate(frames),
                             mean(end.stages[i].delay - start.stages[i].delay, frames),
                             (end.stages[i].device - start.stages[i].device).count() / seconds});
  }
  for (const auto& [kind, sink] : outputs_) {
    const auto status = gst::output_status(sink);
    report.outputs.emplace_back(kind, status);
    if (!status.is_failing || !failed_outputs_.contains(GST_OBJECT(sink))) continue;
    report.state = "failed";
    report.counts.reason = hide_secrets(failed_outputs_.at(GST_OBJECT(sink)));
  }
  return report;
}

std::optional<Image> Stream::picture() const {
  if (gst::source_status(source_).state != gst::SourceStatus::State::up) return std::nullopt;
  return last_picture();
}

std::optional<Image> Stream::last_picture() const {
  const std::scoped_lock lock(mutex_);
  return picture_;
}

void Stream::end() {
  if (std::exchange(ended_, true)) return;
  ended_at_ = Clock::now();
  if (finishing_.valid()) finishing_.wait();
  g_source_destroy(watch_);
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  picture_.reset();
  release_free_memory();
}

void Stream::hear_output(const std::string& kind, GstMessage* message) {
  const auto text = [&] { return fmt::format("{}: output {}: {}", name_, kind, gst::error_of(message)->message); };
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_INFO)
    observer_.news(fmt::format("{}: {}", name_, gst::error_of(message)->message));
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING) observer_.warning(text());
  if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_ERROR) return;
  observer_.failure(text());
  failed_outputs_[GST_MESSAGE_SRC(message)] = text();
  if (is_camera_ || failed() || failed_outputs_.size() < outputs_.size()) return;
  failure_ = text();  // nothing is left to analyse a file for
  finish();
}

void Stream::handle(GstMessage* message) {
  for (const auto& [kind, sink] : outputs_) {
    if (GST_MESSAGE_SRC(message) == GST_OBJECT(sink)) return hear_output(kind, message);
  }
  switch (GST_MESSAGE_TYPE(message)) {
    case GST_MESSAGE_ERROR:
      if (!failed()) observer_.failure(failure_ = gst::error_of(message)->message);
      GST_MESSAGE_SRC(message) == GST_OBJECT(source_) ? finish() : end();
      break;
    case GST_MESSAGE_WARNING:
      if (const auto warning = gst::error_of(message); tells_of_damage(*warning) && !std::exchange(warned_, true)) {
        observer_.warning(name_ + ": some frames are damaged or missing");
      }
      break;
    case GST_MESSAGE_EOS:
      end();
      break;
    default:
      break;
  }
}

}  // namespace fovea
