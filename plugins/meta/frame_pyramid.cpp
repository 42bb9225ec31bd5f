#include "plugins/meta/frame_pyramid.hpp"

#include "plugins/base/video.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea::gst {
namespace {

std::vector<const GstMemory*> memories_of(GstBuffer* buffer) {
  std::vector<const GstMemory*> memories(gst_buffer_n_memory(buffer));
  for (guint i = 0; i < memories.size(); ++i) memories[i] = gst_buffer_peek_memory(buffer, i);
  return memories;
}

// The same memory in a buffer of its own, since a meta that held its buffer would keep it for ever. A copy would
// not do: that of a pooled buffer holds its original.
Ref<GstBuffer> same_pixels(GstBuffer* buffer) {
  Ref<GstBuffer> other(gst_buffer_new());
  for (guint i = 0; i < gst_buffer_n_memory(buffer); ++i)
    gst_buffer_append_memory(other.get(), gst_buffer_get_memory(buffer, i));
  if (GstVideoMeta* layout = gst_buffer_get_video_meta(buffer)) {
    gst_buffer_add_video_meta_full(other.get(), layout->flags, layout->format, layout->width, layout->height,
                                   layout->n_planes, &layout->offset[0], &layout->stride[0]);
  }
  return other;
}

}  // namespace

std::shared_ptr<const Pyramid> share_pyramid(GstBuffer* buffer, VideoStream& stream, const PyramidPlan* plan) {
  auto* found = find_meta<PyramidMeta>(buffer);
  PyramidMeta& meta = found != nullptr ? *found : add_meta(buffer, PyramidMeta{});
  const bool current =
      meta.pyramid && meta.memories == memories_of(buffer) && meta.pyramid->geometry() == stream.geometry();
  if (current && (plan == nullptr || *plan == meta.plan)) return meta.pyramid;
  if (plan != nullptr) meta.plan = *plan;
  const FrameResult& result = stream.result_on(buffer);
  const Ref<GstBuffer> pixels = same_pixels(buffer);
  meta.memories = memories_of(pixels.get());
  meta.pyramid = std::make_shared<const Pyramid>(stream.picture(pixels.get()), meta.plan, result.frame, result.time);
  return meta.pyramid;
}

std::shared_ptr<const Pyramid> own_pyramid(GstBuffer* buffer, const VideoStream& stream) {
  return std::make_shared<const Pyramid>(stream.picture(buffer));
}

}  // namespace fovea::gst
