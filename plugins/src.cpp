// foveasrc decodes a video file, a still or a folder of stills, and numbers the frames. It never drops one.
// A truncated file, or a folder with unreadable stills, first gives all that can be read and then posts an error.
// Frames over 16384 pixels a side are refused.
#include <atomic>
#include <optional>

#include "framework/image/still.hpp"
#include "framework/support/error.hpp"
#include "plugins/base/video.hpp"
#include "plugins/base/video_stream.hpp"
#include "plugins/elements.hpp"
#include "plugins/source/still_src.hpp"
#include "plugins/source/video_file.hpp"

namespace fovea::gst {
namespace {

std::vector<fs::path> stills_of(const fs::path& path, const Settings& settings) {
  if (!fs::is_directory(path)) return is_still(path) ? std::vector{path} : std::vector<fs::path>{};
  std::vector<fs::path> files;
  for (const auto& name : settings.list("files")) files.push_back(path / name);
  if (files.empty()) files = list_stills(path);
  if (files.empty()) throw ConfigError("{}: the folder holds no JPEG, PNG, BMP, WebP or TIFF files", path.string());
  return files;
}

class Src final : public Element {
 public:
  Src(GstElement* self, const Keys& keys) : Element(self, keys), pad_(add_ghost_pad(self, "src")) {
    // A bin counts as a source only while it has a child that is one.
    gst_bin_set_suppressed_flags(GST_BIN(self), GST_ELEMENT_FLAG_SOURCE);
    GST_OBJECT_FLAG_SET(self, GST_ELEMENT_FLAG_SOURCE);
  }

  void start() override {
    const Settings chosen = settings();
    path_ = source_path(chosen);
    stream_ = VideoStream(pad_, chosen.has("stream") ? chosen.text("stream") : stream_name(path_));
    pixel_aspect_ = chosen.has("pixel_aspect") ? chosen.number("pixel_aspect") : 0;
    failed_ = false;
    file_.clear();
    file_count_ = 0;
    skipped_.clear();
    if (auto stills = stills_of(path_, chosen); !stills.empty()) {
      file_count_ = std::ssize(stills);
      GstElement* source = add_still_src(
          self(), std::move(stills),
          {[this](const fs::path& file) { file_ = file == path_ ? file.filename() : file.lexically_relative(path_); },
           [this](const std::string& reason) { skipped_.push_back(reason); }});
      expose(Ref<GstPad>(gst_element_get_static_pad(source, "src")).get());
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
  }

  static void override_methods(gpointer klass) {
    GST_BIN_CLASS(klass)->handle_message = [](GstBin* self, GstMessage* message) {
      if (auto kept = of<Src>(self).reword(Ref<GstMessage>(message))) {
        GST_BIN_CLASS(g_type_class_peek(GST_TYPE_BIN))->handle_message(self, kept.release());
      }
    };
  }

 private:
  // One failure makes several elements complain. The first is passed on, naming the file.
  Ref<GstMessage> reword(Ref<GstMessage> message) {
    if (GST_MESSAGE_TYPE(message.get()) != GST_MESSAGE_ERROR) return message;
    if (failed_.exchange(true)) return nullptr;
    const auto error = error_of(message.get());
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
    for (const auto type : {GST_PAD_PROBE_TYPE_BUFFER, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM}) {
      gst_pad_add_probe(pad, type, probe, this, nullptr);
    }
    gst_ghost_pad_set_target(GST_GHOST_PAD(pad_), pad);
  }

  GstBuffer* number(GstBuffer* frame) {
    frame = gst_buffer_make_writable(frame);
    FrameResult& result = stream_.result_on(frame);
    result.file = file_;
    result.file_count = file_count_;
    return frame;
  }

  GstEvent* follow(GstEvent* event) {
    if (has_flag(event, GST_EVENT_TYPE_SERIALIZED)) stream_.follow(event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) report_losses();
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
  if (uri.empty()) throw ConfigError("a source has no `uri`");
  const Ref<gchar> file(g_filename_from_uri(uri.c_str(), nullptr, nullptr));
  if (const size_t scheme = uri.find("://"); !file && scheme != std::string::npos) {
    throw ConfigError("cannot read this {}:// address; a source is a video file, a still or a folder",
                      uri.substr(0, scheme));
  }
  fs::path path = file ? file.get() : uri;
  std::error_code error;
  const auto status = fs::status(path, error);
  if (error) throw ConfigError("cannot read {}: {}", path.string(), error.message());
  if (fs::is_directory(status)) return path;
  if (!fs::is_regular_file(status)) throw ConfigError("{} is not a regular file or a folder", path.string());
  if (fs::file_size(path) == 0) throw ConfigError("{}: the file is empty", path.string());
  return path;
}

const ElementType& src_type() {
  static const Keys keys{
      {"uri", Kind::path, "", "A video file, a still or a folder of stills, as a path or a file: URI"},
      {"stream", Kind::text, "", "The stream's name in results; the file's name if not set"},
      {"files", Kind::list, "", "The stills to read from the folder, in order; all of them by name if not set"},
      {"pixel_aspect", Kind::ratio, "", "A pixel's width to its height, such as 3:2, in place of the file's", 0.1, 10},
      {"decode_threads", Kind::integer, "0", "Threads that decode the video; 0 divides the CPUs among the sources", 0,
       64},
  };
  static const ElementType type{.name = "foveasrc",
                                .parent = GST_TYPE_BIN,
                                .category = "Source/Video",
                                .description = "Decodes a video file, a still or a folder of stills",
                                .keys = keys,
                                .create = ElementType::make<Src>,
                                .src_caps = any_video_caps,
                                .override_methods = Src::override_methods};
  return type;
}

}  // namespace fovea::gst
