// foveasrc decodes a camera, a video file, a still or a folder of stills, and numbers the frames. It connects again to
// a camera that fails, and drops its oldest frames if they are not taken in time. It drops one of a file only if a
// display downstream reports that it would come too late. A truncated file, or a folder with unreadable stills, first
// gives all that can be read and then posts an error. Frames over 16384 pixels a side are refused.
//
// foveafeedback is the same element for stills and raw dumps that stand in for a camera: its frames are NV12 and count
// as video. With a `rate` it is live, so foveainfer drops the frames that it cannot keep up with.
#include <atomic>
#include <optional>

#include <thread>
#include "framework/image/still.hpp"
#include "framework/support/error.hpp"
#include "framework/support/secrets.hpp"
#include "framework/wire/socket.hpp"
#include "plugins/base/video.hpp"
#include "plugins/base/video_stream.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/metas.hpp"
#include "plugins/source/camera_src.hpp"
#include "plugins/source/inbox_src.hpp"
#include "plugins/source/second_stream.hpp"
#include "plugins/source/still_src.hpp"
#include "plugins/source/video_file.hpp"

namespace fovea::gst {
namespace {

Playback feedback_playback(const Settings& settings) {
  constexpr double nominal_rate = 25;
  const double rate = settings.number("rate");
  if (rate > 0 && rate < 1e-3) throw ConfigError("{}: rate: {} is under 0.001", settings.origin("rate"), rate);
  Playback playback{rate > 0 ? rate : nominal_rate, rate > 0, settings.flag("loop"), true};
  if (settings.text("colours") != "auto") playback.colour = colour_named(settings.text("colours"));
  return playback;
}

class Src final : public Element {
 public:
  Src(GstElement* self, const Keys& keys, bool feedback = false)
      : Element(self, keys), pad_(add_ghost_pad(self, "src")), feedback_(feedback) {
    // A bin counts as a source only while it has a child that is one.
    gst_bin_set_suppressed_flags(GST_BIN(self), GST_ELEMENT_FLAG_SOURCE);
    GST_OBJECT_FLAG_SET(self, GST_ELEMENT_FLAG_SOURCE);
  }

  void start() override {
    const Settings chosen = settings();
    const bool live = !feedback_ && is_camera(chosen);
    const bool listens = feedback_ && wire::is_endpoint(chosen.text("uri"));
    path_ = live || listens ? fs::path(hide_secrets(chosen.text("uri"))) : source_path(chosen);
    paces_ = !feedback_ && !live && chosen.flag("pace");
    const auto name = chosen.has("stream") ? chosen.text("stream") : (path_.empty() ? "camera" : stream_name(path_));
    stream_ = VideoStream(pad_, name);
    status_.change([&](SourceStatus& status) {
      status = {.records = chosen.has("record_uri") ? std::optional(false) : std::nullopt};
    });
    is_camera_ = live;
    pixel_aspect_ = chosen.has("pixel_aspect") ? chosen.number("pixel_aspect") : 0;
    failed_ = false;
    file_.clear();
    file_count_ = 0;
    skipped_.clear();
    if (live) {
      expose(
          Ref<GstPad>(gst_element_get_static_pad(add_camera_src(self(), Camera(chosen), name, status_), "src")).get());
      if (chosen.has("record_uri"))
        second_ = std::make_unique<SecondStream>(Camera(chosen).for_recording(chosen.text("record_uri")));
    } else if (listens) {
      GstElement* source = add_inbox_src(self(), chosen, name, [this](const std::string& file, std::int64_t count) {
        file_ = file;
        file_count_ = count;
      });
      expose(Ref<GstPad>(gst_element_get_static_pad(source, "src")).get());
    } else if (feedback_) {
      play(feedback_playlist(chosen), feedback_playback(chosen));
    } else if (fs::is_directory(path_) || is_still(path_)) {
      play(Playlist::of_stills(path_, chosen.list("files")), {.threads = chosen.integer("decode_threads")});
    } else {
      video_.emplace(*this, path_, chosen.integer("decode_threads"), [this](GstPad* pad) { expose(pad); });
    }
  }

  void stop() override {
    gst_ghost_pad_set_target(GST_GHOST_PAD(pad_), nullptr);
    while (const GList* children = GST_BIN_CHILDREN(self())) {
      auto* child = GST_ELEMENT(children->data);
      gst_element_set_state(child, GST_STATE_NULL);
      gst_bin_remove(GST_BIN(self()), child);
    }
    video_.reset();
    second_.reset();
  }

  [[nodiscard]] SourceStatus status() const { return status_.get(); }

  static void override_methods(gpointer klass) {
    GST_BIN_CLASS(klass)->handle_message = [](GstBin* self, GstMessage* message) {
      if (auto kept = of<Src>(self).reword(Ref<GstMessage>(message))) {
        GST_BIN_CLASS(g_type_class_peek(GST_TYPE_BIN))->handle_message(self, kept.release());
      }
    };
  }

 private:
  void play(Playlist playlist, const Playback& playback) {
    file_count_ = playlist.frames();
    GstElement* source = add_still_src(self(), std::move(playlist), playback,
                                       {[this](const std::string& name) { file_ = name; },
                                        [this](const std::string& reason) { skipped_.push_back(reason); }});
    expose(Ref<GstPad>(gst_element_get_static_pad(source, "src")).get());
  }

  // One failure makes several elements complain. The first is passed on, naming the file.
  Ref<GstMessage> reword(Ref<GstMessage> message) {
    if (GST_MESSAGE_TYPE(message.get()) != GST_MESSAGE_ERROR) return message;
    if (failed_.exchange(true)) return nullptr;
    const auto error = error_of(message.get());
    if (video_ && is_dump(path_) && stream_.frames() == 0)
      return error_message(Error("{}: a raw dump needs `feedback`", path_.string()));
    return error_message(Error("{}: {}", path_.string(), video_ ? video_->explain(*error) : error->message));
  }

  void expose(GstPad* pad) {
    const GstPadProbeCallback probe = [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
      auto& source = *static_cast<Src*>(data);
      const bool passes = source.guard([&] {
        if ((info->type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
          info->data = source.number(GST_PAD_PROBE_INFO_BUFFER(info));
        } else {
          info->data = source.follow(GST_PAD_PROBE_INFO_EVENT(info));
        }
      });
      return passes ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
    };
    // A probe of events is not shown flushes.
    for (const auto type :
         {GST_PAD_PROBE_TYPE_BUFFER, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, GST_PAD_PROBE_TYPE_EVENT_FLUSH}) {
      gst_pad_add_probe(pad, type, probe, this, nullptr);
    }
    gst_ghost_pad_set_target(GST_GHOST_PAD(pad_), pad);
  }

  GstBuffer* number(GstBuffer* frame) {
    frame = gst_buffer_make_writable(frame);
    const auto jumps = stream_.jumps();
    FrameResult& result = stream_.result_on(frame);
    result.file = file_;
    result.file_count = file_count_;
    find_meta<ResultMeta>(frame)->is_still = !feedback_ && !video_ && !is_camera_;
    if (stream_.jumps() != jumps) status_.change([](SourceStatus& status) { ++status.jumps; });
    mark_packets(frame, result);
    if (paces_) pace(result);
    return frame;
  }

  void mark_packets(GstBuffer* frame, FrameResult& result) {
    auto* packets = find_meta<PacketMeta>(frame);
    if (second_) {
      if (packets == nullptr) packets = &add_meta(frame, PacketMeta{});
      packets->recorded = second_->now();
      if (const auto news = second_->take_news()) {
        status_.change([&](SourceStatus& status) { status.records = news->kind == "recording_up"; });
        result.events.push_back(*news);
      }
    }
    if (packets == nullptr) return;
    if (is_camera_) {
      result.utc -= std::chrono::duration_cast<Utc::duration>(packets->held);
      result.arrived -= std::chrono::duration_cast<Clock::duration>(packets->held);
    }
    packets->pixels.reset(gst_buffer_new(), Unref());
    gst_buffer_append_memory(packets->pixels.get(), gst_buffer_get_memory(frame, 0));
  }

  // What is late is not made up for. It sleeps in slices, so that stopping is never far off.
  void pace(FrameResult& result) {
    const auto time = std::chrono::duration_cast<Clock::duration>(result.time);
    paced_from_ = std::clamp<Clock::time_point>(paced_from_, result.arrived - time,
                                                result.arrived - time + std::chrono::minutes(1));
    while (Clock::now() < paced_from_ + time && !GST_PAD_IS_FLUSHING(pad_) &&
           GST_STATE_TARGET(self()) >= GST_STATE_PAUSED) {
      std::this_thread::sleep_until(std::min(paced_from_ + time, Clock::now() + std::chrono::milliseconds(200)));
    }
    result.arrived = Clock::now();
    result.utc = std::chrono::system_clock::now();
  }

  GstEvent* follow(GstEvent* event) {
    if (has_flag(event, GST_EVENT_TYPE_SERIALIZED)) stream_.follow(event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) paced_from_ = Clock::time_point::min();
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS && !is_camera_) report_losses();
    if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS || pixel_aspect_ == 0) return event;
    const Ref<GstEvent> replaced(event);
    GstCaps* declared = nullptr;
    gst_event_parse_caps(event, &declared);
    const Ref<GstCaps> caps(gst_caps_copy(declared));
    int width = 1;
    int height = 1;
    gst_util_double_to_fraction(pixel_aspect_, &width, &height);
    gst_caps_set_simple(caps.get(), "pixel-aspect-ratio", GST_TYPE_FRACTION, width, height, nullptr);
    return gst_event_new_caps(caps.get());
  }

  [[nodiscard]] std::string losses() const {
    if (skipped_.size() == 1) return skipped_[0];
    if (!skipped_.empty())
      return fmt::format("{} (and {} more files could not be read)", skipped_[0], skipped_.size() - 1);
    if (video_ && video_->is_truncated()) {
      return fmt::format("{}: the file is truncated; {} frames could be read", path_.string(), stream_.frames());
    }
    return stream_.frames() == 0 ? path_.string() + ": the file holds no frame that can be decoded" : "";
  }

  // The error travels behind the last frame and the sinks post it, so that no result is lost to it.
  void report_losses() {
    const auto text = losses();
    if (text.empty() || failed_.exchange(true)) return;
    auto message = error_message(Error("{}", text));
    const Ref<GstPad> peer(gst_pad_get_peer(pad_));
    if (stream_.frames() == 0 || !peer ||
        !gst_pad_send_event(peer.get(), gst_event_new_sink_message("fovea-source-error", message.get()))) {
      gst_element_post_message(self(), message.release());
    }
  }

  GstPad* pad_;
  bool feedback_;
  bool is_camera_ = false;
  Guarded<SourceStatus> status_;
  std::unique_ptr<SecondStream> second_;
  bool paces_ = false;
  Clock::time_point paced_from_;
  fs::path path_;
  double pixel_aspect_ = 0;
  std::int64_t file_count_ = 0;
  std::optional<VideoFile> video_;
  std::atomic<bool> failed_ = false;
  VideoStream stream_;  // this and the next two belong to the streaming thread
  std::string file_;
  std::vector<std::string> skipped_;
};

}  // namespace

fs::path source_path(const Settings& settings) {
  const auto& uri = settings.text("uri");
  if (uri.empty()) throw ConfigError("a source has no `{}`", settings.find_key("uri")->property());
  const Ref<gchar> file(g_filename_from_uri(uri.c_str(), nullptr, nullptr));
  if (!file && uri.contains("://")) throw ConfigError("{} is not a file or a folder", hide_secrets(uri));
  for (const Key& key : camera_keys() + wire::server_keys()) {
    if (settings.has(key.name) && key.name != "size" && key.name != "rate")
      throw ConfigError("`{}` is for {}", key.name,
                        key.name == "secret_key" || key.name == "clients" ? "an endpoint" : "cameras");
  }
  fs::path path = file ? file.get() : uri;
  std::error_code error;
  const auto status = fs::status(path, error);
  if (error && uri.find(':') < uri.rfind('@') && uri.contains('@')) {
    throw ConfigError("there is no such file; the address of a camera starts with rtsp:// or http://");
  }
  if (error) throw ConfigError("cannot read {}: {}", path.string(), error.message());
  if (fs::is_directory(status)) return path;
  if (!fs::is_regular_file(status)) throw ConfigError("{} is not a regular file or a folder", path.string());
  if (fs::file_size(path) == 0) throw ConfigError("{}: the file is empty", path.string());
  return path;
}

SourceStatus source_status(GstElement* source) {
  return Element::of<Src>(source).status();
}

Playlist feedback_playlist(const Settings& settings) {
  return Playlist::replay(source_path(settings), settings.list("files"),
                          settings.has("size") ? std::optional(read_size(settings, "size")) : std::nullopt);
}

const ElementType& src_type() {
  static const Keys keys =
      Keys{
          {"uri", Kind::path, "", "The address or device of a camera, a video file, a still or a folder of stills"},
          {"stream", Kind::text, "", "The stream's name in results; that of the file or host if not set"},
          {"files", Kind::list, "", "The stills to read from the folder, in order; all of them by name if not set"},
          {"pixel_aspect", Kind::ratio, "", "A pixel's width to its height, such as 3:2, in place of the file's", 0.1,
           10},
          {"pace", Kind::flag, "false", "Play a file at its own speed, and not as fast as it can be analysed"},
          {"decode_threads", Kind::integer, "0",
           "Threads that decode the video or the stills; 0 divides the CPUs among the files, and gives a camera one", 0,
           64},
      } +
      camera_keys();
  static const ElementType type{.name = "foveasrc",
                                .parent = GST_TYPE_BIN,
                                .category = "Source/Video",
                                .description = "Decodes a camera, a video file, a still or a folder of stills",
                                .keys = keys,
                                .create = ElementType::make<Src>,
                                .src_caps = any_video_caps,
                                .override_methods = Src::override_methods};
  return type;
}

const ElementType& feedback_type() {
  static const Keys keys = [] {
    Keys all{
        {.name = "uri",
         .kind = Kind::path,
         .help = "A still, a raw NV12 dump, a folder of them, a list of them, or a tcp:// or ipc:// endpoint for "
                 "`fovea send`",
         .other_name = "location"},
        {"size", Kind::numbers, "", "Width and height of raw dumps; read from each one's name if not set", 1,
         largest_side},
        {"colours",
         Kind::choice,
         "auto",
         "The matrix and range of raw dumps; auto is bt709 above 576 lines",
         0,
         0,
         {"auto", "bt601", "bt709", "full"}},
        {"rate", Kind::number, "0", "Frames a second, as a live source; 0 for as fast as they are taken", 0, 10'000},
        {"loop", Kind::flag, "false", "Start again after the last frame"},
    };
    all = all + wire::server_keys();
    for (const char* name : {"stream", "files", "pixel_aspect"})
      all.push_back(*Settings(src_type().keys).find_key(name));
    return all;
  }();
  static const ElementType type{.name = "foveafeedback",
                                .parent = GST_TYPE_BIN,
                                .category = "Source/Video",
                                .description = "Replays stills and raw dumps as if from a camera",
                                .keys = keys,
                                .create = [](auto* self, auto& own) -> Element* { return new Src(self, own, true); },
                                .src_caps = any_video_caps,
                                .override_methods = Src::override_methods};
  return type;
}

}  // namespace fovea::gst
