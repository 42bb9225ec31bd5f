// foveapostprocess decodes the outputs that foveainfer attached, with the decoder that the model's recipe names, and
// publishes the objects in Fovea's result and as standard analytics metadata. It never drops a frame or touches pixels.
// foveayolo is the same element for the YOLO families only: it leaves the outputs of other models on the frame.
#include <gst/base/gstbasetransform.h>

#include <atomic>
#include <map>

#include "framework/support/error.hpp"
#include "plugins/base/video.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/analytics.hpp"
#include "postprocess/detector.hpp"

namespace fovea::gst {
namespace {

class Postprocess final : public Element {
 public:
  // An empty `group` takes every family.
  Postprocess(GstElement* self, const Keys& keys, std::string_view group = {}) : Element(self, keys), group_(group) {
    gst_base_transform_set_in_place(GST_BASE_TRANSFORM(self), TRUE);
  }

  void start() override { settings_ = settings(); }
  void stop() override { detectors_.clear(); }

  static void override_methods(gpointer klass) {
    GST_BASE_TRANSFORM_CLASS(klass)->transform_ip = [](GstBaseTransform* self, GstBuffer* frame) {
      auto& element = of<Postprocess>(self);
      return element.guard([&] { element.decode(frame); }) ? GST_FLOW_OK : GST_FLOW_ERROR;
    };
  }

 protected:
  void changed(const std::string& /*name*/, const Settings::Entry& /*entry*/) override { changed_ = true; }

 private:
  void decode(GstBuffer* frame) {
    if (changed_.exchange(false)) {
      settings_ = settings();
      detectors_.clear();
    }
    auto* jobs = find_meta<JobsMeta>(frame);
    auto* result = find_meta<ResultMeta>(frame);
    if (jobs == nullptr || result == nullptr)
      throw ConfigError("the frames carry no model outputs; put foveainfer upstream");
    const auto is_mine = [&](const JobsMeta::Entry& entry) {
      return group_.empty() || entry.job->model()->family().group() == group_;
    };
    for (const auto& entry : jobs->entries) {
      if (is_mine(entry)) decode(frame, entry, *result);
    }
    if (std::erase_if(jobs->entries, is_mine) == 0) {
      throw ConfigError("fovea{} cannot decode a model of the family {}; use foveapostprocess", group_,
                        jobs->entries.front().job->model()->family().name());
    }
    if (jobs->entries.empty()) remove_meta<JobsMeta>(frame);
  }

  void decode(GstBuffer* frame, const JobsMeta::Entry& entry, ResultMeta& meta) {
    const auto started = Clock::now();
    const auto& model = entry.job->model();
    auto objects = detectors_.try_emplace(model, *model, settings_).first->second.objects(*entry.job);
    for (const auto& [map, bounds] : entry.moves) move_objects(objects, map, bounds);
    publish_detections(frame, meta, objects);
    meta.result.timing += entry.job->timing();
    meta.result.timing.postprocess += Clock::now() - started;
  }

  std::string_view group_;
  std::atomic<bool> changed_ = false;
  Settings settings_{keys()};  // this and detectors_ belong to the streaming thread
  std::map<std::shared_ptr<Model>, Detector> detectors_;
};

ElementType describe(const char* name, const char* description, const Keys& keys,
                     decltype(ElementType::create) create) {
  return {name,           GST_TYPE_BASE_TRANSFORM, "Filter/Analyzer/Video",       description, keys, create,
          any_video_caps, any_video_caps,          Postprocess::override_methods, &keys};
}

}  // namespace

const ElementType& postprocess_type() {
  static const auto type = describe("foveapostprocess", "Decodes a model's outputs into objects", filter_keys(),
                                    ElementType::make<Postprocess>);
  return type;
}

const ElementType& yolo_type() {
  static const Keys keys = filter_keys() + Keys{*Settings(recipe_keys()).find_key("anchors")};
  static const auto type =
      describe("foveayolo", "Decodes a YOLO model's outputs into objects", keys,
               [](GstElement* self, const Keys& own) -> Element* { return new Postprocess(self, own, "yolo"); });
  return type;
}

}  // namespace fovea::gst
