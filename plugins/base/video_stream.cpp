#include "plugins/base/video_stream.hpp"

#include <utility>
#include "framework/support/error.hpp"
#include "framework/support/secrets.hpp"
#include "plugins/base/ref.hpp"
#include "plugins/base/video.hpp"
#include "plugins/meta/analytics.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea::gst {
namespace {

constexpr double assumed_frame_rate = 25;  // for a stream with neither timestamps nor a rate

Orientation to_orientation(GstVideoOrientationMethod method) {
  switch (method) {
    case GST_VIDEO_ORIENTATION_90R:
      return {1, false};
    case GST_VIDEO_ORIENTATION_180:
      return {2, false};
    case GST_VIDEO_ORIENTATION_90L:
      return {3, false};
    case GST_VIDEO_ORIENTATION_HORIZ:
      return {0, true};
    case GST_VIDEO_ORIENTATION_UR_LL:
      return {1, true};
    case GST_VIDEO_ORIENTATION_VERT:
      return {2, true};
    case GST_VIDEO_ORIENTATION_UL_LR:
      return {3, true};
    default:
      return {};
  }
}

// RTCP gives it, counted from 1900.
std::optional<std::chrono::system_clock::time_point> camera_time(GstBuffer* buffer) {
  constexpr std::chrono::seconds from_1900{2'208'988'800};
  const auto* meta = gst_buffer_get_reference_timestamp_meta(buffer, nullptr);
  if (meta == nullptr || !gst_structure_has_name(gst_caps_get_structure(meta->reference, 0), "timestamp/x-ntp"))
    return std::nullopt;
  return std::chrono::system_clock::time_point(std::chrono::nanoseconds(meta->timestamp) - from_1900);
}

// Only files lend their names: other URIs may hold passwords.
std::string upstream_name(GstPad* pad) {
  const Ref<GstQuery> query(gst_query_new_uri());
  gchar* answer = nullptr;
  if (gst_pad_peer_query(pad, query.get())) gst_query_parse_uri(query.get(), &answer);
  const Ref<gchar> uri(answer);
  return uri && g_str_has_prefix(uri.get(), "file:") ? stream_name(uri.get()) : "stream";
}

}  // namespace

std::string stream_name(const std::string& uri) {
  if (uri.contains("://") && !uri.starts_with("file:")) {
    const auto shown = hide_secrets(uri);
    const size_t host = std::max(shown.find("://") + 3, shown.rfind('@') + 1);
    return shown.substr(host, shown.find_first_of(":/?", host) - host);
  }
  const Ref<gchar> file(g_filename_from_uri(uri.c_str(), nullptr, nullptr));
  std::error_code error;
  const auto path = fs::absolute(file ? file.get() : uri, error).lexically_normal();
  if (!fs::is_directory(path, error)) return path.stem();
  return path.has_filename() ? path.filename() : path.parent_path().filename();
}

VideoStream::VideoStream(GstPad* pad, std::string name) : pad_(pad), name_(std::move(name)) {
  gst_video_info_init(&info_);
  gst_segment_init(&segment_, GST_FORMAT_TIME);
}

void VideoStream::follow(GstEvent* event) {
  switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_STREAM_START:
      orientation_ = {};
      break;
    case GST_EVENT_FLUSH_STOP:
      timeline_.seek();
      sought_ = true;
      if (!origin_) origin_ = Seconds();  // after a seek, the first frame seen is not the stream's first
      break;
    case GST_EVENT_CAPS: {
      GstCaps* caps = nullptr;
      gst_event_parse_caps(event, &caps);
      if (!gst_video_info_from_caps(&info_, caps)) throw Error("the caps do not describe raw video");
      check_frame_size(info_.width, info_.height);
      break;
    }
    case GST_EVENT_SEGMENT:
      gst_event_copy_segment(event, &segment_);
      if (segment_.format == GST_FORMAT_TIME && std::exchange(sought_, false))
        next_time_ = std::chrono::nanoseconds(segment_.time);
      break;
    case GST_EVENT_TAG: {
      GstTagList* tags = nullptr;
      gst_event_parse_tag(event, &tags);
      auto method = GST_VIDEO_ORIENTATION_IDENTITY;
      if (gst_video_orientation_from_tag(tags, &method)) orientation_ = to_orientation(method);
      break;
    }
    default:
      break;
  }
}

FrameGeometry VideoStream::geometry() const {
  const bool has_aspect = info_.par_n > 0 && info_.par_d > 0;
  return {{info_.width, info_.height}, orientation_, has_aspect ? static_cast<double>(info_.par_n) / info_.par_d : 1};
}

Image VideoStream::picture(GstBuffer* buffer) const {
  return map_image(buffer, info_, geometry());
}

FrameResult VideoStream::next_result(GstBuffer* buffer) {
  if (name_.empty()) name_ = upstream_name(pad_);
  std::optional<Seconds> stamp;
  if (segment_.format == GST_FORMAT_TIME && GST_BUFFER_PTS_IS_VALID(buffer)) {
    const auto stream_time = gst_segment_to_stream_time(&segment_, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
    if (GST_CLOCK_TIME_IS_VALID(stream_time)) stamp = std::chrono::nanoseconds(stream_time);
    // A transport stream starts its clock some way before the first frame.
    if (!origin_) origin_ = stamp.value_or(next_time_);
  }
  if (segment_.rate < 0) timeline_.seek();
  const Seconds time = timeline_.next(stamp, next_time_);
  next_time_ =
      time + Seconds(info_.fps_n > 0 ? static_cast<double>(info_.fps_d) / info_.fps_n : 1 / assumed_frame_rate);
  return {.stream = name_,
          .frame = frames_++,
          .time = time - origin_.value_or(Seconds()),
          .utc = std::chrono::system_clock::now(),
          .arrived = Clock::now(),
          .camera_utc = camera_time(buffer)};
}

FrameResult& VideoStream::result_on(GstBuffer* buffer) {
  auto* meta = find_meta<ResultMeta>(buffer);
  if (meta == nullptr) meta = &add_meta(buffer, ResultMeta{next_result(buffer)});
  meta->result.size = geometry().stored;
  return meta->result;
}

FrameResult VideoStream::upright_result(GstBuffer* buffer) {
  if (has_undecoded_outputs(buffer)) {
    throw ConfigError("the frames carry model outputs that nothing has decoded; put foveapostprocess after foveainfer");
  }
  const auto* found = find_meta<ResultMeta>(buffer);
  ResultMeta meta = found != nullptr ? *found : ResultMeta{next_result(buffer)};
  import_detections(buffer, meta);
  const auto frame = geometry();
  meta.result.size = frame.upright();
  meta.move(frame.stored_to_upright(), {0, 0, meta.result.size.width, meta.result.size.height});
  return std::move(meta.result);
}

}  // namespace fovea::gst
