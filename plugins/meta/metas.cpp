#include "plugins/meta/metas.hpp"

#include <gst/video/video.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>

namespace fovea::gst {
namespace {

using Move = std::pair<Affine, Rect>;

std::optional<Move> to_move(GQuark type, gpointer data) {
#if GST_CHECK_VERSION(1, 28, 0)
  if (GST_VIDEO_META_TRANSFORM_IS_MATRIX(type)) {
    const auto& transform = *static_cast<const GstVideoMetaTransformMatrix*>(data);
    const auto& m = transform.matrix;
    const auto& in = transform.in_rectangle;
    const auto& out = transform.out_rectangle;
    if (m[2][0] != 0 || m[2][1] != 0 || m[2][2] != 1) return std::nullopt;
    // videoflip mirrors pixel indices, about width - 1; edges are mirrored about the width.
    const auto offset = [&](int row) { return m[row][2] + (m[row][0] + m[row][1] < 0 ? 1.0 : 0.0); };
    return Move{Affine::shift(-in.x, -in.y)
                    .then({m[0][0], m[0][1], offset(0), m[1][0], m[1][1], offset(1)})
                    .then(Affine::shift(out.x, out.y)),
                {out.x, out.y, out.w, out.h}};
  }
#endif
  if (!GST_VIDEO_META_TRANSFORM_IS_SCALE(type)) return std::nullopt;
  const auto& [in, out] = *static_cast<const GstVideoMetaTransform*>(data);
  return Move{Affine::scale(static_cast<double>(out->width) / in->width, static_cast<double>(out->height) / in->height),
              {0, 0, out->width, out->height}};
}

template <typename T>
struct Holder {
  GstMeta meta;
  T* value;

  static Holder& of(GstMeta* meta) { return *reinterpret_cast<Holder*>(meta); }

  static gboolean init(GstMeta* meta, gpointer value, GstBuffer* /*buffer*/) {
    of(meta).value = value != nullptr ? new T(std::move(*static_cast<T*>(value))) : new T();
    return TRUE;
  }

  static void free(GstMeta* meta, GstBuffer* /*buffer*/) { delete of(meta).value; }

  static gboolean transform(GstBuffer* target, GstMeta* meta, GstBuffer* /*source*/, GQuark type, gpointer data) {
    const auto move = to_move(type, data);
    if (!move && !GST_META_TRANSFORM_IS_COPY(type)) return FALSE;
    T value = *of(meta).value;
    if (move) value.move(move->first, move->second);
    remove_meta<T>(target);
    add_meta(target, std::move(value));
    return TRUE;
  }

  static const GstMetaInfo* info() {
    static std::array<const gchar*, 4> tags{GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                            GST_META_TAG_VIDEO_ORIENTATION_STR, nullptr};
    static const GstMetaInfo* const info =
        gst_meta_register(gst_meta_api_type_register((std::string(T::name) + "API").c_str(), tags.data()), T::name,
                          sizeof(Holder), init, free, transform);
    return info;
  }
};

}  // namespace

template <typename T>
T* find_meta(GstBuffer* buffer) {
  GstMeta* meta = gst_buffer_get_meta(buffer, Holder<T>::info()->api);
  return meta != nullptr ? Holder<T>::of(meta).value : nullptr;
}

template <typename T>
T& add_meta(GstBuffer* buffer, T value) {
  return *Holder<T>::of(gst_buffer_add_meta(buffer, Holder<T>::info(), &value)).value;
}

template <typename T>
void remove_meta(GstBuffer* buffer) {
  if (GstMeta* meta = gst_buffer_get_meta(buffer, Holder<T>::info()->api)) gst_buffer_remove_meta(buffer, meta);
}

bool has_undecoded_outputs(GstBuffer* buffer) {
  const auto* jobs = find_meta<JobsMeta>(buffer);
  return jobs != nullptr && !std::ranges::all_of(jobs->entries, &JobsMeta::Entry::exported);
}

const PacketMeta* own_packets(GstBuffer* frame) {
  const auto* meta = find_meta<PacketMeta>(frame);
  return meta != nullptr && meta->pixels &&
                 gst_buffer_peek_memory(meta->pixels.get(), 0) == gst_buffer_peek_memory(frame, 0)
             ? meta
             : nullptr;
}

Pixels pixels_of(GstBuffer* frame) {
  const auto* meta = find_meta<PacketMeta>(frame);
  return meta != nullptr ? meta->shown : Pixels::own;
}

void ask_decoder(GstBuffer* frame, Watch::Wish wish) {
  if (const auto* meta = find_meta<PacketMeta>(frame); meta != nullptr && meta->watch) meta->watch->ask(wish);
}

bool is_catching_up(GstBuffer* frame) {
  const auto* meta = find_meta<PacketMeta>(frame);
  return meta != nullptr && Clock::now() < meta->catching_up_until;
}

template PacketMeta* find_meta(GstBuffer*);
template PacketMeta& add_meta(GstBuffer*, PacketMeta);
template void remove_meta<PacketMeta>(GstBuffer*);
template ResultMeta* find_meta(GstBuffer*);
template ResultMeta& add_meta(GstBuffer*, ResultMeta);
template JobsMeta* find_meta(GstBuffer*);
template JobsMeta& add_meta(GstBuffer*, JobsMeta);
template void remove_meta<JobsMeta>(GstBuffer*);
template PyramidMeta* find_meta(GstBuffer*);
template PyramidMeta& add_meta(GstBuffer*, PyramidMeta);
template void remove_meta<PyramidMeta>(GstBuffer*);

}  // namespace fovea::gst
