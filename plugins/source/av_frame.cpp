#include "plugins/source/av_frame.hpp"

#include <array>
#include <map>
#include <utility>

#include "framework/support/error.hpp"
#include "plugins/base/video.hpp"

extern "C" {
#include <libavutil/frame.h>
#include <libavutil/pixdesc.h>
}

namespace fovea::gst {
namespace {

GstVideoFormat to_format(int pixel_format) {
  static const std::map<int, GstVideoFormat> formats{
      {AV_PIX_FMT_YUV420P, GST_VIDEO_FORMAT_I420},          {AV_PIX_FMT_YUVJ420P, GST_VIDEO_FORMAT_I420},
      {AV_PIX_FMT_YUV422P, GST_VIDEO_FORMAT_Y42B},          {AV_PIX_FMT_YUVJ422P, GST_VIDEO_FORMAT_Y42B},
      {AV_PIX_FMT_YUV444P, GST_VIDEO_FORMAT_Y444},          {AV_PIX_FMT_YUVJ444P, GST_VIDEO_FORMAT_Y444},
      {AV_PIX_FMT_YUV420P10LE, GST_VIDEO_FORMAT_I420_10LE}, {AV_PIX_FMT_YUV420P12LE, GST_VIDEO_FORMAT_I420_12LE},
      {AV_PIX_FMT_YUV422P10LE, GST_VIDEO_FORMAT_I422_10LE}, {AV_PIX_FMT_YUV422P12LE, GST_VIDEO_FORMAT_I422_12LE},
      {AV_PIX_FMT_YUV444P10LE, GST_VIDEO_FORMAT_Y444_10LE}, {AV_PIX_FMT_YUV444P12LE, GST_VIDEO_FORMAT_Y444_12LE},
      {AV_PIX_FMT_GBRP10LE, GST_VIDEO_FORMAT_GBR_10LE},     {AV_PIX_FMT_GBRP, GST_VIDEO_FORMAT_GBR},
      {AV_PIX_FMT_GBRP12LE, GST_VIDEO_FORMAT_GBR_12LE},     {AV_PIX_FMT_GRAY8, GST_VIDEO_FORMAT_GRAY8},
#if GST_CHECK_VERSION(1, 26, 0)
      {AV_PIX_FMT_GRAY10LE, GST_VIDEO_FORMAT_GRAY10_LE16},
#endif
  };
  if (formats.contains(pixel_format)) return formats.at(pixel_format);
  throw Error("its pixel format, {}, is not supported", av_get_pix_fmt_name(static_cast<AVPixelFormat>(pixel_format)));
}

// Each part of a colorimetry is 0 when it is unknown.
void overlay(GstVideoColorimetry& colour, const GstVideoColorimetry& stated, bool is_yuv) {
  const auto take = [](auto& part, auto other) { part = other != 0 ? other : part; };
  take(colour.range, stated.range);
  if (is_yuv && stated.matrix != GST_VIDEO_COLOR_MATRIX_RGB) take(colour.matrix, stated.matrix);
  take(colour.transfer, stated.transfer);
  take(colour.primaries, stated.primaries);
}

}  // namespace

GstVideoInfo describe_picture(const AVFrame& picture, const GstVideoCodecState& input) {
  GstVideoInfo format;
  gst_video_info_set_format(&format, to_format(picture.format), picture.width, picture.height);
  format.fps_n = input.info.fps_n;
  format.fps_d = input.info.fps_d;
  const GstStructure* caps = gst_caps_get_structure(input.caps, 0);
  if (!gst_structure_get_fraction(caps, "pixel-aspect-ratio", &format.par_n, &format.par_d) &&
      picture.sample_aspect_ratio.num > 0) {
    format.par_n = picture.sample_aspect_ratio.num;
    format.par_d = picture.sample_aspect_ratio.den;
  }

  const bool is_yuv = GST_VIDEO_INFO_IS_YUV(&format);
  if (GstVideoColorimetry stated{};
      gst_video_colorimetry_from_string(&stated, gst_structure_get_string(caps, "colorimetry"))) {
    overlay(format.colorimetry, stated, is_yuv);
  }
  auto range = picture.color_range == AVCOL_RANGE_JPEG ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_UNKNOWN;
  if (picture.color_range == AVCOL_RANGE_MPEG && !GST_VIDEO_INFO_IS_RGB(&format)) range = GST_VIDEO_COLOR_RANGE_16_235;
  overlay(format.colorimetry,
          {range, gst_video_color_matrix_from_iso(picture.colorspace),
           gst_video_transfer_function_from_iso(picture.color_trc),
           gst_video_color_primaries_from_iso(picture.color_primaries)},
          is_yuv);
  if (is_yuv) {
    format.chroma_site = GST_VIDEO_CHROMA_SITE_MPEG2;
    if (picture.chroma_location == AVCHROMA_LOC_CENTER) format.chroma_site = GST_VIDEO_CHROMA_SITE_JPEG;
    if (picture.chroma_location == AVCHROMA_LOC_TOPLEFT) format.chroma_site = GST_VIDEO_CHROMA_SITE_COSITED;
  }
  return format;
}

Ref<GstBuffer> wrap_picture(const AVFrame& picture, const GstVideoInfo& format) {
  // FFmpeg 5 and GStreamer 1.22 only read it, but do not say so.
  auto& read_only = const_cast<AVFrame&>(picture);
  Ref<GstBuffer> buffer(gst_buffer_new());
  std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{};
  const auto release = [](gpointer held) { av_buffer_unref(std::array{static_cast<AVBufferRef*>(held)}.data()); };
  for (int plane = 0; std::cmp_less(plane, format.finfo->n_planes); ++plane) {
    // Cropping moves the start of a plane, so the size runs to the end of its allocation.
    const AVBufferRef* memory = av_frame_get_plane_buffer(&read_only, plane);
    const gsize size = memory->data + memory->size - picture.data[plane];
    offsets[plane] = gst_buffer_get_size(buffer.get());
    gst_buffer_append_memory(buffer.get(), gst_memory_new_wrapped(GST_MEMORY_FLAG_READONLY, picture.data[plane], size,
                                                                  0, size, av_buffer_ref(memory), release));
  }
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, format.finfo->format, format.width,
                                 format.height, format.finfo->n_planes, offsets.data(), read_only.linesize);
  return buffer;
}

Ref<GstBuffer> copy_picture(const AVFrame& picture, const GstVideoInfo& format) {
  return without_padding(wrap_picture(picture, format).get(), format);
}

Image image_of(const AVFrame& picture, const GstVideoCodecState& input) {
  const GstVideoInfo format = describe_picture(picture, input);
  return map_image(wrap_picture(picture, format).get(), format, {{format.width, format.height}});
}

}  // namespace fovea::gst
