#include "plugins/base/video.hpp"

#include <bit>
#include <vector>

#include <cmath>
#include <cstring>
#include "framework/image/pixel_pool.hpp"
#include "framework/support/error.hpp"

namespace fovea::gst {
namespace {

constexpr GstMemoryFlags writable_memory{};  // NOLINT(bugprone-invalid-enum-default-initialization): no flags

static_assert(std::endian::native == std::endian::little);

int colour_components(const GstVideoFormatInfo& format) {
  return GST_VIDEO_FORMAT_INFO_IS_GRAY(&format) ? 1 : 3;
}

// Such a sample is read as the high byte of its word.
bool fills_high_byte(const GstVideoFormatInfo& format, int c) {
  return format.depth[c] + format.shift[c] == 16;
}

Component to_component(const GstVideoFrame& frame, int c) {
  const GstVideoFormatInfo& format = *frame.info.finfo;
  Component component{static_cast<const std::uint8_t*>(frame.data[format.plane[c]]),
                      frame.info.stride[format.plane[c]],
                      static_cast<int>(format.poffset[c]),
                      format.pixel_stride[c],
                      8,
                      static_cast<int>(format.w_sub[c]),
                      static_cast<int>(format.h_sub[c])};
  if (fills_high_byte(format, c)) {
    if (format.n_planes == 2) component.offset = c == 2 ? 2 : 0;  // P010 and its kin, whose V the table misplaces
    component.offset += GST_VIDEO_FORMAT_INFO_IS_LE(&format) ? 1 : 0;
  } else if (format.depth[c] > 8) {
    component.depth = static_cast<int>(format.depth[c]);
    component.step = 1;
  }
  return component;
}

Colour to_colour(const GstVideoInfo& info) {
  Colour colour;
  if (GST_VIDEO_INFO_IS_GRAY(&info)) colour.space = Colour::Space::gray;
  if (GST_VIDEO_INFO_IS_YUV(&info)) {
    colour.space = Colour::Space::yuv;
    // For a stream that does not say, GStreamer has filled in BT.709 or BT.601 by its size.
    gst_video_color_matrix_get_Kr_Kb(info.colorimetry.matrix, &colour.kr, &colour.kb);
  }
  const auto range = info.colorimetry.range;
  colour.full_range =
      range == GST_VIDEO_COLOR_RANGE_UNKNOWN ? !GST_VIDEO_INFO_IS_YUV(&info) : range == GST_VIDEO_COLOR_RANGE_0_255;
  colour.chroma_left = (info.chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED) != 0;
  colour.chroma_top = (info.chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED) != 0;
  return colour;
}

Image to_image(const GstVideoFrame& frame, const FrameGeometry& geometry) {
  Image image{geometry, to_colour(frame.info)};
  for (int c = 0; c < colour_components(*frame.info.finfo); ++c) image.components[c] = to_component(frame, c);
  return image;
}

GstVideoColorimetry to_colorimetry(const Colour& colour) {
  GstVideoColorimetry colorimetry{};
  for (const char* name : {"bt601", "bt709", "bt2020", "smpte240m", "2:2:5:4"}) {  // the last has FCC's matrix
    double kr = 0;
    double kb = 0;
    gst_video_colorimetry_from_string(&colorimetry, name);
    gst_video_color_matrix_get_Kr_Kb(colorimetry.matrix, &kr, &kb);
    if (std::abs(kr - colour.kr) + std::abs(kb - colour.kb) < 1e-4) break;
  }
  colorimetry.range = colour.full_range ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
  return colorimetry;
}

}  // namespace

bool can_sample(const GstVideoFormatInfo& format) {
  constexpr int colour = GST_VIDEO_FORMAT_FLAG_YUV | GST_VIDEO_FORMAT_FLAG_RGB | GST_VIDEO_FORMAT_FLAG_GRAY;
  constexpr int exotic = GST_VIDEO_FORMAT_FLAG_PALETTE | GST_VIDEO_FORMAT_FLAG_COMPLEX | GST_VIDEO_FORMAT_FLAG_TILED;
  if ((format.flags & colour) == 0 || (format.flags & exotic) != 0) return false;
  // GStreamer's table has wrong offsets for these.
  const bool deep_packed_yuv = GST_VIDEO_FORMAT_INFO_IS_YUV(&format) && format.depth[0] > 8 && format.n_planes == 1;
  if ((deep_packed_yuv && format.format != GST_VIDEO_FORMAT_AYUV64) || format.format == GST_VIDEO_FORMAT_VYUY)
    return false;
  for (int c = 0; c < colour_components(format); ++c) {
    const bool is_byte = format.depth[c] == 8 && format.shift[c] == 0;
    const bool is_word = format.depth[c] > 8 && format.pixel_stride[c] == 2 && format.shift[c] == 0 &&
                         GST_VIDEO_FORMAT_INFO_IS_LE(&format);
    const bool is_high = format.depth[c] > 8 && fills_high_byte(format, c);
    if (format.pixel_stride[c] <= 0 || !(is_byte || is_word || is_high)) return false;
  }
  return true;
}

GstCaps* sampled_video_caps() {
  guint count = 0;
  const GstVideoFormat* all = gst_video_formats_raw(&count);
  std::vector<GstVideoFormat> formats;
  for (guint i = 0; i < count; ++i) {
    if (can_sample(*gst_video_format_get_info(all[i]))) formats.push_back(all[i]);
  }
  return gst_video_make_raw_caps(formats.data(), formats.size());
}

GstCaps* any_video_caps() {
  return gst_caps_from_string("video/x-raw(ANY)");
}

Image map_image(GstBuffer* buffer, const GstVideoInfo& info, const FrameGeometry& geometry, GstMapFlags access) {
  GstVideoFrame frame;
  if (!gst_video_frame_map(&frame, &info, buffer, access)) {
    throw Error("a buffer of {} bytes does not hold a {}x{} {} frame", gst_buffer_get_size(buffer), info.width,
                info.height, info.finfo->name);
  }
  Image image = to_image(frame, geometry);
  image.owner = std::shared_ptr<GstVideoFrame>(new GstVideoFrame(frame), [](GstVideoFrame* mapped) {
    gst_video_frame_unmap(mapped);
    delete mapped;
  });

  return image;
}

Image describe_image(const GstVideoInfo& info, const FrameGeometry& geometry) {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): nothing is mapped
  return to_image({.info = info}, geometry);
}

GstVideoInfo describe_video(const Image& image) {
  const auto yuv_format = is_i420(image) ? GST_VIDEO_FORMAT_I420 : GST_VIDEO_FORMAT_NV12;
  const bool is_yuv = image.colour.space == Colour::Space::yuv;
  GstVideoInfo info;
  gst_video_info_set_format(&info, is_yuv ? yuv_format : GST_VIDEO_FORMAT_BGR, image.geometry.stored.width,
                            image.geometry.stored.height);
  if (is_yuv) {
    info.colorimetry = to_colorimetry(image.colour);
    info.chroma_site = image.colour.chroma_left ? GST_VIDEO_CHROMA_SITE_MPEG2 : GST_VIDEO_CHROMA_SITE_JPEG;
  }
  return info;
}

Ref<GstBuffer> copy_image(const Image& image, const GstVideoInfo& info) {
  Ref<GstBuffer> buffer(gst_buffer_new_allocate(nullptr, info.size, nullptr));
  GstMapInfo map;
  if (!buffer || !gst_buffer_map(buffer.get(), &map, GST_MAP_WRITE)) throw Error("there is no memory for a frame");
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); ++plane) {
    const Component& from = image.components[plane];
    const size_t bytes = size_t{1} * GST_VIDEO_INFO_COMP_WIDTH(&info, plane) * from.step;
    guint8* row = map.data + info.offset[plane];
    const guint8* end = map.data + (plane + 1 < GST_VIDEO_INFO_N_PLANES(&info) ? info.offset[plane + 1] : info.size);
    for (int y = 0; y < GST_VIDEO_INFO_COMP_HEIGHT(&info, plane); ++y, row += info.stride[plane]) {
      std::memcpy(row, from.plane + (y * from.row_stride), bytes);
      std::memset(row + bytes, 0, info.stride[plane] - bytes);
    }
    std::memset(row, 0, end - row);
  }
  gst_buffer_unmap(buffer.get(), &map);
  return buffer;
}

Ref<GstBuffer> buffer_of(const Image& image, const GstVideoInfo& info) {
  const Component& blue = image.components[2];
  if (GST_VIDEO_INFO_FORMAT(&info) != GST_VIDEO_FORMAT_BGR || !image.owner || blue.row_stride != info.stride[0] ||
      info.stride[0] != 3 * info.width)
    return copy_image(image, info);
  return Ref<GstBuffer>(gst_buffer_new_wrapped_full(writable_memory, const_cast<std::uint8_t*>(blue.plane), info.size,
                                                    0, info.size, new Image(image),
                                                    [](gpointer kept) { delete static_cast<Image*>(kept); }));
}

void own_pixels(GstBuffer* frame) {
  for (guint i = 0; i < gst_buffer_n_memory(frame); ++i) {
    GstMemory* memory = gst_buffer_peek_memory(frame, i);
    GstMapInfo map;
    if ((gst_memory_is_writable(memory) && !GST_MEMORY_IS_READONLY(memory)) ||
        !gst_memory_map(memory, &map, GST_MAP_READ))
      continue;
    auto* copy = new std::shared_ptr(borrow_pixels(map.size));
    std::memcpy(copy->get(), map.data, map.size);
    GstMemory* own = gst_memory_new_wrapped(writable_memory, copy->get(), map.size, 0, map.size, copy,
                                            [](gpointer kept) { delete static_cast<decltype(copy)>(kept); });
    gst_memory_unmap(memory, &map);
    gst_buffer_replace_memory(frame, i, own);
  }
}

void refuse_crop_meta(GstQuery* query) {
  if (guint index = 0; gst_query_find_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, &index)) {
    gst_query_remove_nth_allocation_meta(query, index);
  }
}

Ref<GstBuffer> without_padding(GstBuffer* buffer, const GstVideoInfo& info) {
  Ref<GstBuffer> copy(gst_buffer_new_allocate(nullptr, info.size, nullptr));
  GstVideoFrame from;
  GstVideoFrame to;
  if (!gst_video_frame_map(&from, &info, buffer, GST_MAP_READ)) throw Error("cannot read a decoded frame");
  gst_video_frame_map(&to, &info, copy.get(), GST_MAP_WRITE);
  gst_video_frame_copy(&to, &from);
  gst_video_frame_unmap(&to);
  gst_video_frame_unmap(&from);
  if (const auto* time = gst_buffer_get_reference_timestamp_meta(buffer, nullptr)) {
    gst_buffer_add_reference_timestamp_meta(copy.get(), time->reference, time->timestamp, time->duration);
  }
  return copy;
}

bool is_fed_live(GstPad* sink) {
  const Ref<GstQuery> query(gst_query_new_latency());
  gboolean live = FALSE;
  if (gst_pad_peer_query(sink, query.get())) gst_query_parse_latency(query.get(), &live, nullptr, nullptr);
  return live != FALSE;
}

GstFlowReturn announce_video(GstBaseSrc* source, const GstVideoInfo& info) {
  if (!gst_base_src_set_caps(source, Ref<GstCaps>(gst_video_info_to_caps(&info)).get())) {
    return GST_PAD_IS_FLUSHING(GST_BASE_SRC_PAD(source)) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
  }
  return GST_FLOW_OK;
}

}  // namespace fovea::gst
