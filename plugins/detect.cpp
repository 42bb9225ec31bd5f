// foveadetect is foveainfer and foveapostprocess in one bin, with the properties of both.

#include "framework/effort/attention.hpp"
#include "framework/tracking/schedule.hpp"
#include "plugins/base/video.hpp"
#include "plugins/elements.hpp"
#include "postprocess/analyser.hpp"
#include "postprocess/gallery.hpp"

namespace fovea::gst {
namespace {

class Detect final : public Element {
 public:
  Detect(GstElement* self, const Keys& keys)
      : Element(self, keys),
        infer_(add_element(self, infer_type(), Settings(keys))),
        postprocess_(add_element(self, postprocess_type(), Settings(keys))) {
    gst_element_link_pads_full(infer_, "src", postprocess_, "sink", GST_PAD_LINK_CHECK_NOTHING);
    set_ghost_target(add_ghost_pad(self, "sink"), infer_);
    set_ghost_target(add_ghost_pad(self, "src"), postprocess_);
  }

 protected:
  void changed(const std::string& name, const Settings::Entry& entry) override {
    for (GstElement* child : {infer_, postprocess_}) of(child).set(name, entry);
  }

 private:
  GstElement* infer_;
  GstElement* postprocess_;
};

}  // namespace

const ElementType& detect_type() {
  static const Keys keys = analyser_keys() + schedule_keys() + effort_keys() + gallery_keys();
  static const ElementType type{.name = "foveadetect",
                                .parent = GST_TYPE_BIN,
                                .category = "Filter/Analyzer/Video",
                                .description = "Runs a model on each frame and decodes its outputs",
                                .keys = keys,
                                .create = ElementType::make<Detect>,
                                .sink_caps = sampled_video_caps,
                                .src_caps = sampled_video_caps,
                                .live_keys = &filter_keys()};
  return type;
}

}  // namespace fovea::gst
