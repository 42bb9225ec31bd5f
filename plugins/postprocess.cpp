// foveapostprocess decodes the outputs that foveainfer attached, with the decoder that the model's recipe names, and
// publishes the findings in Fovea's result and as standard analytics metadata. It never drops a frame or touches
// pixels. At the end of the stream it posts a warning if a model found nothing, or gave implausible scores. foveayolo,
// foveassd, foveafasterrcnn and foveaparsing are the same element for some families only: each leaves the outputs of
// other models on the frame.
#include <gst/base/gstbasetransform.h>

#include <atomic>
#include <map>

#include "framework/support/error.hpp"
#include "plugins/base/video.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/analytics.hpp"
#include "postprocess/decoder.hpp"

namespace fovea::gst {
namespace {

class Postprocess final : public Element {
 public:
  // An empty `group` takes every family.
  Postprocess(GstElement* self, const Keys& keys, std::string_view group = {}) : Element(self, keys), group_(group) {
    gst_base_transform_set_in_place(GST_BASE_TRANSFORM(self), TRUE);
  }

  void start() override { settings_ = settings(); }
  void stop() override { decoders_.clear(); }

  static void override_methods(gpointer klass) {
    GST_BASE_TRANSFORM_CLASS(klass)->transform_ip = [](GstBaseTransform* self, GstBuffer* frame) {
      auto& element = of<Postprocess>(self);
      return element.guard([&] { element.decode(frame); }) ? GST_FLOW_OK : GST_FLOW_ERROR;
    };
    GST_BASE_TRANSFORM_CLASS(klass)->sink_event = [](GstBaseTransform* self, GstEvent* event) {
      auto& element = of<Postprocess>(self);
      if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) element.guard([&] { element.voice_doubts(); });
      return GST_BASE_TRANSFORM_CLASS(g_type_class_peek(GST_TYPE_BASE_TRANSFORM))->sink_event(self, event);
    };
  }

 protected:
  void changed(const std::string& /*name*/, const Settings::Entry& /*entry*/) override { changed_ = true; }

 private:
  void decode(GstBuffer* frame) {
    if (changed_.exchange(false)) {
      settings_ = settings();
      decoders_.clear();
    }
    auto* jobs = find_meta<JobsMeta>(frame);
    auto* result = find_meta<ResultMeta>(frame);
    if (jobs == nullptr || result == nullptr)
      throw ConfigError("the frames carry no model outputs; put foveainfer upstream");
    const auto is_mine = [&](const JobsMeta::Entry& entry) {
      return group_.empty() || entry.pass->model()->family().group() == group_;
    };
    for (const auto& entry : jobs->entries) {
      if (is_mine(entry)) decode(frame, entry, *result);
    }
    if (std::erase_if(jobs->entries, is_mine) == 0) {
      throw ConfigError("fovea{} cannot decode a model of the family {}; use foveapostprocess", group_,
                        jobs->entries.front().pass->model()->family().name());
    }
    if (jobs->entries.empty()) remove_meta<JobsMeta>(frame);
  }

  void decode(GstBuffer* frame, const JobsMeta::Entry& entry, ResultMeta& meta) {
    const auto started = Clock::now();
    const auto& model = entry.pass->model();
    for (auto& [parent, found] :
         decoders_.try_emplace(model, *model, settings_, &settings_).first->second.decode(*entry.pass)) {
      for (const auto& [map, bounds] : entry.moves) found.move(map, bounds);
      publish(frame, meta, std::move(found), parent);
    }
    meta.result.timing += entry.pass->timing();
    meta.result.timing.postprocess += Clock::now() - started;
  }

  void voice_doubts() const {
    for (const auto& [model, decoder] : decoders_) {
      if (const auto doubt = model->doubt(); !doubt.empty()) warn(doubt);
    }
  }

  std::string_view group_;
  std::atomic<bool> changed_ = false;
  Settings settings_{keys()};  // this and decoders_ belong to the streaming thread
  std::map<std::shared_ptr<Model>, Decoder> decoders_;
};

ElementType describe(const char* name, const char* description, const Keys& keys,
                     decltype(ElementType::create) create) {
  return {name,           GST_TYPE_BASE_TRANSFORM, "Filter/Analyzer/Video",       description, keys, create,
          any_video_caps, any_video_caps,          Postprocess::override_methods, &keys};
}

// The filter, and these keys of a recipe.
Keys filter_with(std::initializer_list<const char*> names) {
  Keys keys = filter_keys();
  std::erase_if(keys, [](const Key& key) { return key.name == "top_k"; });
  for (const char* name : names) keys.push_back(*Settings(recipe_keys()).find_key(name));
  return keys;
}

}  // namespace

const ElementType& postprocess_type() {
  static const auto type =
      describe("foveapostprocess", "Decodes a model's outputs", filter_keys(), ElementType::make<Postprocess>);
  return type;
}

std::span<const ElementType> family_types() {
  static const Keys yolo = filter_with({"anchors"});
  static const Keys ssd = filter_with({"priors", "strides", "anchor_counts", "anchors", "variances"});
  static const Keys rcnn = filter_with({"variances"});
  static const Keys parsing = filter_with({"map"});
  static const std::array types{
      describe("foveayolo", "Decodes a YOLO model's outputs into objects", yolo,
               [](auto* self, auto& keys) -> Element* { return new Postprocess(self, keys, "yolo"); }),
      describe("foveassd", "Decodes an SSD's outputs into objects", ssd,
               [](auto* self, auto& keys) -> Element* { return new Postprocess(self, keys, "ssd"); }),
      describe("foveafasterrcnn", "Decodes an R-CNN's outputs into objects", rcnn,
               [](auto* self, auto& keys) -> Element* { return new Postprocess(self, keys, "fasterrcnn"); }),
      describe("foveaparsing", "Decodes a segmentation model's outputs into a class map", parsing,
               [](auto* self, auto& keys) -> Element* { return new Postprocess(self, keys, "parsing"); })};
  return types;
}

}  // namespace fovea::gst
