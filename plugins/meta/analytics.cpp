#include "plugins/meta/analytics.hpp"

#include <cmath>
#include <numeric>

#ifdef FOVEA_HAS_ANALYTICS
#include <gst/analytics/analytics.h>
#include <gst/video/video.h>

#include "plugins/base/ref.hpp"
#endif

namespace fovea::gst {

#ifdef FOVEA_HAS_ANALYTICS

namespace {

Rect whole_pixels(const Box& box) {
  const auto whole = [](float value) { return static_cast<int>(std::lround(value)); };
  return {whole(box.left), whole(box.top), whole(box.right) - whole(box.left), whole(box.bottom) - whole(box.top)};
}

// Draws the overlay at about its own resolution, as a picture that is to be stretched over its bounds.
template <typename T>
std::optional<guint> add_mask(GstAnalyticsRelationMeta* relations, T overlay, GstSegmentationType type,
                              std::vector<guint> regions) {
  const Rect at = whole_pixels(overlay.bounds);
  if (at.width < 1 || at.height < 1) return std::nullopt;
  const Box cell = overlay.to_frame({0, 0, 1, 1});
  const auto cells = [](int pixels, float each) {
    return static_cast<int>(std::clamp<double>(std::round(pixels / double{each}), 1, pixels));
  };
  const Size size{cells(at.width, cell.width()), cells(at.height, cell.height())};
  overlay.move(
      Affine::shift(-at.x, -at.y).then(Affine::scale(1.0 * size.width / at.width, 1.0 * size.height / at.height)),
      {0, 0, size.width, size.height});
  GstBuffer* mask = wrap_in_buffer(draw_pixels(overlay, size));
  std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{};
  std::array<gint, GST_VIDEO_MAX_PLANES> strides{size.width};
  gst_buffer_add_video_meta_full(mask, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, size.width, size.height, 1,
                                 offsets.data(), strides.data());
  GstAnalyticsSegmentationMtd entry;
  gst_analytics_relation_meta_add_segmentation_mtd(relations, mask, type, regions.size(), regions.data(), at.x, at.y,
                                                   at.width, at.height, &entry);
  return entry.id;
}

void add_track(GstAnalyticsRelationMeta* relations, guint detection, const Object& object) {
  GstAnalyticsTrackingMtd entry;
  gst_analytics_relation_meta_add_tracking_mtd(relations, object.track, GST_CLOCK_TIME_NONE, &entry);
  if (object.predicted) gst_analytics_tracking_mtd_set_lost(&entry);
  gst_analytics_relation_meta_set_relation(relations, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection, entry.id);
}

guint add_object(GstAnalyticsRelationMeta* relations, const Object& object) {
  const Rect at = whole_pixels(object.box);
  GstAnalyticsODMtd detection;
  gst_analytics_relation_meta_add_od_mtd(relations, g_quark_from_string(object.label.c_str()), at.x, at.y, at.width,
                                         at.height, object.score, &detection);
  if (object.track != 0) add_track(relations, detection.id, object);
  const auto mask = object.mask ? add_mask(relations, *object.mask, GST_SEGMENTATION_TYPE_INSTANCE, {1}) : std::nullopt;
  if (!mask) return detection.id;
  gst_analytics_relation_meta_set_relation(relations, GST_ANALYTICS_REL_TYPE_RELATE_TO, detection.id, *mask);
  gst_analytics_relation_meta_set_relation(relations, GST_ANALYTICS_REL_TYPE_RELATE_TO, *mask, detection.id);
  return detection.id;
}

guint add_classes(GstAnalyticsRelationMeta* relations, const std::vector<Class>& classes) {
  std::vector<gfloat> scores;
  std::vector<GQuark> labels;
  for (const auto& each : classes) {
    scores.push_back(each.score);
    labels.push_back(g_quark_from_string(each.label.c_str()));
  }
  GstAnalyticsClsMtd entry;
  gst_analytics_relation_meta_add_cls_mtd(relations, classes.size(), scores.data(), labels.data(), &entry);
  return entry.id;
}

std::optional<guint> add_map(GstAnalyticsRelationMeta* relations, const ClassMap& map) {
  std::vector<guint> regions(map.labels && !map.labels->empty() ? map.labels->size() : no_class);
  std::iota(regions.begin(), regions.end(), 0);  // NOLINT(modernize-use-ranges): not in the GCC of boards
  std::vector<Class> classes;
  classes.reserve(regions.size());
  for (const guint id : regions) classes.push_back({.score = 1, .label = map.label(static_cast<int>(id))});
  const auto mask = add_mask(relations, map, GST_SEGMENTATION_TYPE_SEMANTIC, regions);
  if (mask) {
    gst_analytics_relation_meta_set_relation(relations, GST_ANALYTICS_REL_TYPE_N_TO_N, *mask,
                                             add_classes(relations, classes));
  }
  return mask;
}

void add_findings(GstAnalyticsRelationMeta* relations, const Findings& found, int parent, std::map<int, guint>& ids) {
  const auto link = [&](guint entry) {
    if (!ids.contains(parent)) return;
    gst_analytics_relation_meta_set_relation(relations, GST_ANALYTICS_REL_TYPE_CONTAIN, ids.at(parent), entry);
    gst_analytics_relation_meta_set_relation(relations, GST_ANALYTICS_REL_TYPE_IS_PART_OF, entry, ids.at(parent));
  };
  for (const auto& object : found.objects) {
    link(ids[object.id] = add_object(relations, object));
    add_findings(relations, object.attached, object.id, ids);
  }
  if (!found.classes.empty()) link(add_classes(relations, found.classes));
  for (const auto& map : found.maps) {
    if (const auto entry = add_map(relations, map)) link(*entry);
  }
}

void add_standard(GstBuffer* buffer, ResultMeta& meta, const Findings& found, int parent) {
  auto* relations = gst_buffer_get_analytics_relation_meta(buffer);
  if (relations == nullptr) {
    // It grows by these amounts, and copies its N x N matrix each time. Each object may get a track.
    constexpr size_t entry_bytes = 96;
    const auto has_mask = [](const Object& object) { return object.mask.has_value(); };
    const size_t room = (2 * found.objects.size()) + std::ranges::count_if(found.objects, has_mask) + 4;
    GstAnalyticsRelationMetaInitParams sizes{room, room * entry_bytes};
    relations = gst_buffer_add_analytics_relation_meta_full(buffer, &sizes);
  }
  add_findings(relations, found, parent, meta.standard_ids);
  meta.standard_entries = gst_analytics_relation_get_length(relations);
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
    if (!std::isfinite(score)) continue;
    meta.standard_ids[meta.result.next_id] = detection.id;
    meta.result.objects.push_back(
        {.box = box, .score = score, .label = label != nullptr ? label : "", .id = meta.result.next_id++});
  }
}

void publish_tracks(GstBuffer* buffer, ResultMeta& meta) {
  add_standard(buffer, meta, {}, no_object);
  auto* relations = gst_buffer_get_analytics_relation_meta(buffer);
  for (const Object& object : meta.result.objects) {
    if (object.track == 0) continue;
    const auto [entry, is_new] = meta.standard_ids.try_emplace(object.id);
    is_new ? static_cast<void>(entry->second = add_object(relations, object))
           : add_track(relations, entry->second, object);
  }
  meta.standard_entries = gst_analytics_relation_get_length(relations);
}

// Single entries cannot be removed from the standard meta.
void publish_anew(GstBuffer* buffer, ResultMeta& meta) {
  if (GstMeta* standard = gst_buffer_get_meta(buffer, GST_ANALYTICS_RELATION_META_API_TYPE)) {
    standard->flags = GST_META_FLAG_NONE;  // a pool locks the metas that it keeps
    gst_buffer_remove_meta(buffer, standard);
  }
  meta.standard_ids.clear();
  add_standard(buffer, meta, meta.result, no_object);
}

#else

namespace {

void add_standard(GstBuffer* /*buffer*/, ResultMeta& /*meta*/, const Findings& /*found*/, int /*parent*/) {}

}  // namespace

void import_detections(GstBuffer* /*buffer*/, ResultMeta& /*meta*/) {}
void publish_tracks(GstBuffer* /*buffer*/, ResultMeta& /*meta*/) {}
void publish_anew(GstBuffer* /*buffer*/, ResultMeta& /*meta*/) {}

#endif

void publish(GstBuffer* buffer, ResultMeta& meta, Findings found, int parent) {
  import_detections(buffer, meta);
  meta.result.number(found);
  add_standard(buffer, meta, found, parent);
  meta.result.attach(std::move(found), parent);
}

}  // namespace fovea::gst
