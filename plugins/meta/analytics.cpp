#include "plugins/meta/analytics.hpp"

#include <cmath>

#ifdef FOVEA_HAS_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

namespace fovea::gst {

#ifdef FOVEA_HAS_ANALYTICS
namespace {

// Returns the number of entries in the standard meta afterwards.
size_t add_standard(GstBuffer* buffer, const std::vector<Object>& objects) {
  auto* relations = gst_buffer_get_analytics_relation_meta(buffer);
  if (relations == nullptr) {
    // It grows by these amounts, and copies its N x N matrix each time.
    constexpr size_t entry_bytes = 96;
    const size_t room = objects.size() + 4;
    GstAnalyticsRelationMetaInitParams sizes{room, room * entry_bytes};
    relations = gst_buffer_add_analytics_relation_meta_full(buffer, &sizes);
  }
  const auto whole = [](float value) { return static_cast<gint>(std::lround(value)); };
  for (const auto& [box, score, class_id, label] : objects) {
    gst_analytics_relation_meta_add_od_mtd(relations, g_quark_from_string(label.c_str()), whole(box.left),
                                           whole(box.top), whole(box.right) - whole(box.left),
                                           whole(box.bottom) - whole(box.top), score, nullptr);
  }
  return gst_analytics_relation_get_length(relations);
}

}  // namespace

void import_detections(GstBuffer* buffer, ResultMeta& meta) {
  auto* relations = gst_buffer_get_analytics_relation_meta(buffer);
  if (relations == nullptr) return;
  for (; meta.standard_entries < gst_analytics_relation_get_length(relations); ++meta.standard_entries) {
    GstAnalyticsODMtd detection;
    if (!gst_analytics_relation_meta_get_od_mtd(relations, meta.standard_entries, &detection)) continue;
    Rect at;
    float score = 0;
    gst_analytics_od_mtd_get_location(&detection, &at.x, &at.y, &at.width, &at.height, &score);
    const char* label = g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&detection));
    const Box box = Affine{1.0 * at.width, 0, 1.0 * at.x, 0, 1.0 * at.height, 1.0 * at.y}({0, 0, 1, 1});
    if (std::isfinite(score)) meta.result.objects.push_back({box, score, -1, label != nullptr ? label : ""});
  }
}
#else
namespace {
size_t add_standard(GstBuffer* /*buffer*/, const std::vector<Object>& /*objects*/) {
  return 0;
}
}  // namespace

void import_detections(GstBuffer* /*buffer*/, ResultMeta& /*meta*/) {}
#endif

void publish_detections(GstBuffer* buffer, ResultMeta& meta, const std::vector<Object>& objects) {
  import_detections(buffer, meta);
  meta.result.objects.insert(meta.result.objects.end(), objects.begin(), objects.end());
  meta.standard_entries = add_standard(buffer, objects);
}

}  // namespace fovea::gst
