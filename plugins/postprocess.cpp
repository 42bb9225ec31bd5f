// foveapostprocess decodes the outputs that foveainfer attached, with the decoder that the model's recipe names, and
// publishes the findings in Fovea's result and as standard analytics metadata. It never drops a frame or touches
// pixels. At the end of the stream it posts a warning if a model found nothing, or gave implausible scores. foveayolo,
// foveassd, foveafasterrcnn and foveaparsing are the same element for some families only: each leaves the outputs of
// other models on the frame.

#include <atomic>
#include <map>

#include "framework/support/error.hpp"
#include "plugins/base/result_filter.hpp"
#include "plugins/base/video.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/analytics.hpp"
#include "postprocess/track_answers.hpp"

namespace fovea::gst {
namespace {

class Postprocess final : public ResultFilter {
 public:
  // An empty `group` takes every family.
  Postprocess(GstElement* self, const Keys& keys, std::string_view group = {})
      : ResultFilter(self, keys), group_(group) {}

  void start() override {
    ResultFilter::start();
    settings_ = settings();
  }

  void stop() override {
    decoders_.clear();
    answers_.clear();
    carried_.clear();
  }

 protected:
  void changed(const std::string& /*name*/, const Settings::Entry& /*entry*/) override { changed_ = true; }

  void process(GstBuffer* buffer, ResultMeta& meta) override {
    if (changed_.exchange(false)) {
      settings_ = settings();
      decoders_.clear();
    }
    const bool has_frame = meta.result.frame != no_frame;
    auto* jobs = find_meta<JobsMeta>(buffer);
    if (jobs == nullptr && !has_frame) return;
    if (jobs == nullptr) throw ConfigError("the frames carry no model outputs; put foveainfer upstream");
    const auto is_mine = [&](const JobsMeta::Entry& entry) {
      return group_.empty() || entry.pass->model()->family().group() == group_;
    };
    for (const auto& entry : jobs->entries) {
      if (is_mine(entry)) decode(buffer, entry, meta);
    }
    if (std::erase_if(jobs->entries, is_mine) == 0 && has_frame) {
      throw ConfigError("fovea{} cannot decode a model of the family {}; use foveapostprocess", group_,
                        jobs->entries.front().pass->model()->family().name());
    }
    if (jobs->entries.empty()) remove_meta<JobsMeta>(buffer);
  }

  void finish() override {
    for (const auto& [model, decoder] : decoders_) {
      if (const auto doubt = model->doubt(); !doubt.empty()) warn(doubt);
    }
  }

 private:
  void decode(GstBuffer* buffer, const JobsMeta::Entry& entry, ResultMeta& meta) {
    const auto started = Clock::now();
    const auto& model = entry.pass->model();
    const auto [decoder, is_new] = decoders_.try_emplace(model, *model, settings_, &settings_);
    if (is_new && downstream_wants_weak_boxes()) {
      decoder->second.keep_weak();
    } else if (is_new && entry.glance && model->family().finds() == FindingKind::objects) {
      throw ConfigError("with less `effort` a tracker fills in the frames; put foveatrack after the model");
    }
    auto decoded = decoder->second.decode(*entry.pass);
    if (entry.glance) complete(entry, decoder->second.name(), decoded, meta);
    for (auto& [parent, found, target] :
         answers_[model.get()].combine(std::move(decoded), meta.result, entry.gallery.get())) {
      for (const auto& [map, bounds] : entry.moves) found.move(map, bounds);
      if (meta.result.frame != no_frame) publish(buffer, meta, std::move(found), parent);
    }
    meta.result.timing += entry.pass->timing();
    meta.result.timing.postprocess += Clock::now() - started;
  }

  // Objects are left to the tracker, but for those that a region has cut. Other findings stay until the next look.
  void complete(const JobsMeta::Entry& entry, const std::string& name, std::vector<Attachment>& decoded,
                ResultMeta& meta) {
    const Glance& glance = *entry.glance;
    meta.result.look = std::max(meta.result.look, glance.look);
    if (const Model& model = *entry.pass->model(); model.family().finds() != FindingKind::objects) {
      glance.look == Look::whole ? carried_[&model] = decoded : decoded = carried_[&model];
      for (Attachment& each : decoded) each.target = nullptr;  // it lay in an earlier pass
      return;
    }
    for (Attachment& each : decoded) {
      for (auto* list : {&each.found.objects, &each.found.weak})
        std::erase_if(*list, [&](const Object& object) { return !glance.shows(object.box); });
    }
    Affine to_frame;
    for (const auto& [map, bounds] : entry.moves) to_frame = to_frame.then(map);
    meta.glances.push_back({name, entry.glance, to_frame});
  }

  std::string_view group_;
  std::atomic<bool> changed_ = false;
  Settings settings_{keys()};  // this and the next three belong to the streaming thread
  std::map<std::shared_ptr<Model>, Decoder> decoders_;
  std::map<const Model*, TrackAnswers> answers_;
  std::map<const Model*, std::vector<Attachment>> carried_;
};

ElementType describe(const char* name, const char* description, const Keys& keys,
                     decltype(ElementType::create) create) {
  ElementType type = ResultFilter::describe(name, description, keys, create, any_video_caps);
  type.live_keys = &keys;
  return type;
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
