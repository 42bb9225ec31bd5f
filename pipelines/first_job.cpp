#include "pipelines/first_job.hpp"

#include <gst/base/gstbasesink.h>

#include "framework/support/error.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea {

std::shared_ptr<const Job> first_job(const std::string& uri, const Settings& model) {
  Settings source(gst::src_type().keys);
  source.set("uri", uri, "command line");
  gst::source_path(source);
  gst::start_gstreamer();

  const gst::Ref<GstElement> pipeline(GST_ELEMENT(gst_object_ref_sink(gst_pipeline_new(nullptr))));
  GstElement* sink = gst::add_stock_element(pipeline.get(), "fakesink", "gstreamer");
  gst_element_link_many(gst::add_element(pipeline.get(), gst::src_type(), source),
                        gst::add_element(pipeline.get(), gst::infer_type(), model), sink, nullptr);
  gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
  const auto awaited = static_cast<GstMessageType>(  // NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange): flags
      GST_MESSAGE_ERROR | GST_MESSAGE_ASYNC_DONE);
  const gst::Ref<GstMessage> message(
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), GST_CLOCK_TIME_NONE, awaited));

  std::shared_ptr<const Job> job;
  if (GstSample* sample = gst_base_sink_get_last_sample(GST_BASE_SINK(sink))) {
    job = gst::find_meta<gst::JobsMeta>(gst_sample_get_buffer(sample))->entries.at(0).pass->jobs().at(0);
    gst_sample_unref(sample);
  }
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  if (job) return job;
  const bool failed = GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR;
  throw Error("{}", failed ? gst::error_of(message.get())->message : uri + " holds no frame");
}

}  // namespace fovea
