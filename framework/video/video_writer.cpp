#include "framework/video/video_writer.hpp"

extern "C" {
#include <libavformat/avformat.h>
}

#include <algorithm>

#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "framework/video/libav.hpp"

namespace fovea {
namespace {

// Packets carry no time of decoding. It is worked out from this many that follow, for as long as there may be B-frames.
constexpr size_t look_ahead = 12;

// From FFmpeg 7.1 on, a file that is finished becomes an ordinary one, which seeks faster.
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(61, 7, 100)
constexpr const char* mp4_flags = "hybrid_fragmented+delay_moov";
#else
constexpr const char* mp4_flags = "delay_moov+default_base_moof";
#endif

void close_format(AVFormatContext* format) {
  avio_closep(&format->pb);
  avformat_free_context(format);
}

}  // namespace

VideoWriter::VideoWriter(fs::path path, const PacketPtr& first, double pixel_aspect)
    : path_(std::move(path)), codec_(first->codec), size_(first->size), start_(first->time), latest_(start_) {
  av_log_set_level(AV_LOG_QUIET);  // failures are thrown
  const bool is_mp4 = lower_case(path_.extension().string()) != ".mkv";
  AVFormatContext* format = nullptr;
  check(avformat_alloc_output_context2(&format, nullptr, is_mp4 ? "mp4" : "matroska", nullptr));
  format_.reset(format, close_format);
  format->flush_packets = 1;
  AVStream* stream = avformat_new_stream(format, nullptr);
  stream->time_base = {1, av::ticks_a_second};
  AVCodecParameters& video = *stream->codecpar;
  video.codec_type = AVMEDIA_TYPE_VIDEO;
  video.codec_id = av::codec_id(codec_);
  video.width = size_.width;
  video.height = size_.height;
  stream->sample_aspect_ratio = video.sample_aspect_ratio = av_d2q(pixel_aspect, 1000);
  if (codec_ != Codec::jpeg) {  // the muxer picks the parameter sets from it
    video.extradata = static_cast<std::uint8_t*>(av_mallocz(first->bytes.size() + AV_INPUT_BUFFER_PADDING_SIZE));
    video.extradata_size =
        static_cast<int>(first->bytes.copy(reinterpret_cast<char*>(video.extradata), first->bytes.size()));
  }
  check(avio_open(&format->pb, ("file:" + path_.string()).c_str(), AVIO_FLAG_WRITE));
  AVDictionary* options = nullptr;
  av_dict_set(&options, "movflags", mp4_flags, 0);
  av_dict_set(&options, "frag_duration", "1000000", 0);
  av_dict_set(&options, "cluster_time_limit", "1000", 0);
  const int status = avformat_write_header(format, &options);
  av_dict_free(&options);
  check(status);
}

void VideoWriter::check(int status) const {
  if (status >= 0 && format_ && format_->pb != nullptr) status = format_->pb->error;
  if (status < 0) throw Error("cannot write {}: {}", path_.string(), av::error_text(status));
}

void VideoWriter::write(const PacketPtr& packet) {
  if (packet->time < start_) return;  // it refers to pictures before the keyframe
  reorders_ = reorders_ || packet->time < latest_;
  latest_ = std::max(latest_, packet->time);
  bytes_ += waiting_.emplace_back(packet)->bytes.size();
  const size_t kept = ++count_ <= look_ahead || reorders_ ? look_ahead : 0;
  while (waiting_.size() > kept) write_oldest();
}

// Each packet is decoded as late as still leaves a step for each that follows.
void VideoWriter::write_oldest(bool is_last) {
  const AVRational unit = format_->streams[0]->time_base;
  const auto in_units = [&](Seconds time) { return av_rescale_q(av::ticks(time), {1, av::ticks_a_second}, unit); };
  std::vector<std::int64_t> times;
  times.reserve(waiting_.size());
  for (const PacketPtr& packet : waiting_) times.push_back(in_units(packet->time - start_));
  auto sorted = times;
  std::ranges::sort(sorted);
  std::int64_t step = std::max<std::int64_t>(1, in_units(waiting_[0]->duration));
  for (size_t i = 1; i < sorted.size(); ++i) step = std::clamp<std::int64_t>(sorted[i] - sorted[i - 1], 1, step);
  std::int64_t decoded = times[0];
  for (std::int64_t i = 1; i < std::ssize(times); ++i) decoded = std::min(decoded, times[i] - (i * step));

  const auto packet = av::copy_packet(waiting_[0]->bytes);
  packet->dts = last_decoded_ = std::max(decoded, last_decoded_ + 1);
  packet->pts = std::max(times[0], packet->dts);
  // The last one lasts until all is shown, or a player would cut the file short.
  packet->duration = is_last ? std::max(step, in_units(latest_ - start_) + step - packet->dts) : step;
  packet->flags = waiting_[0]->key ? AV_PKT_FLAG_KEY : 0;
  waiting_.pop_front();
  check(av_write_frame(format_.get(), packet.get()));
}

void VideoWriter::finish() {
  while (!waiting_.empty()) write_oldest(waiting_.size() == 1);
  check(av_write_trailer(format_.get()));
  check(avio_closep(&format_->pb));
}

}  // namespace fovea
