#include "pipelines/stream.hpp"

#include <utility>

#include "plugins/elements.hpp"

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
      observer_(observer),
      pipeline_(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr)))),
      source_(add_section(pipeline_.get(), source_type(source.settings), source.settings, "stream", source.name)) {
  GstElement* bin = pipeline_.get();
  GstElement* last = source_;
  const auto append = [&](GstElement* element) { link(std::exchange(last, element), "src", element); };
  for (const auto& stage : deployment.stages_of(source)) {
    append(stage.model.empty()
               ? gst::add_element(bin, gst::pyramid_type(), stage.settings)
               : add_section(bin, gst::detect_type(), deployment.settings_of(stage), "model_name", stage.model));
  }
  append(gst::add_stock_element(bin, "tee", "gstreamer"));
  const auto branch = [&](GstElement* sink) {
    g_object_set(sink, "async", FALSE, nullptr);  // the branches share one thread, so none may wait for another
    link(last, "src_%u", sink);
  };
  for (const auto& output : deployment.outputs) {
    branch(gst::add_element(bin, *output_kinds().at(output.kind), output.settings));
  }
  branch(gst::add_callback_sink(bin, observer.result));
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
  failed_ = true;
  observer_.failure(error ? gst::error_of(error.get())->message : name_ + ": the pipeline did not start");
  end();
}

void Stream::finish() {
  if (ended_ || std::exchange(finishing_, true)) return;
  gst_element_set_locked_state(source_, TRUE);
  gst_element_set_state(source_, GST_STATE_NULL);
  gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);  // it may have been waiting for the source's first frame
  gst_pad_send_event(after_source_.get(), gst_event_new_eos());
}

void Stream::end() {
  if (std::exchange(ended_, true)) return;
  g_source_destroy(watch_);
  gst_element_set_state(pipeline_.get(), GST_STATE_NULL);
  release_free_memory();
}

void Stream::handle(GstMessage* message) {
  switch (GST_MESSAGE_TYPE(message)) {
    case GST_MESSAGE_ERROR:
      if (!std::exchange(failed_, true)) observer_.failure(gst::error_of(message)->message);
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
