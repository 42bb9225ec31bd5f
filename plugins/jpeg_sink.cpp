// foveajpegsink saves frames, or the objects in them, as JPEG files: all, every so often, or on events. A file appears
// whole or not at all, and never replaces another. A file waits for it, and a live source does not.
#include "framework/draw/painter.hpp"
#include "framework/image/resize.hpp"
#include "framework/image/still.hpp"
#include "framework/result/best_view.hpp"
#include "framework/result/event_filter.hpp"
#include "framework/support/shelf.hpp"
#include "plugins/base/result_sink.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/metas.hpp"

namespace fovea::gst {
namespace {

constexpr Size any_size{largest_side, largest_side};
constexpr Seconds usual_keyframe_interval{2};

// What the jobs share.
struct Album {
  Shelf shelf;
  Painter painter;

  void save(const FrameResult& result, const std::string& suffix, const std::string& jpeg) {
    shelf.make_room(jpeg.size());
    auto middle = result.frame == no_frame ? "" : fmt::format("-{:06}", result.frame);
    if (!result.file.empty()) middle += '-' + safe_name(fs::path(result.file).stem().string().substr(0, 40));
    const auto path = shelf.name(result.utc, middle + suffix);
    write_file(path, [&](std::ostream& file) { file << jpeg; });
    shelf.add(path);
  }
};

std::string suffix_of(const std::string& label, std::int64_t number) {
  return fmt::format("-{}-{}", safe_name(label.substr(0, 40)), number);
}

// The box is in the upright picture.
std::string crop_jpeg(const Image& picture, const Box& box) {
  const Rect part = picture.geometry.stored_to_upright().inverse()(box).pixels();
  const Size size{std::max(part.width, 1), std::max(part.height, 1)};
  return encode_jpeg(scale(picture, Affine::shift(part.x, part.y)(Box::of(size)), size), any_size);
}

class JpegSink final : public ResultSink {
 public:
  using ResultSink::ResultSink;

  void start() override {
    ResultSink::start();
    settings_ = settings();
    check_jpeg_sink(settings_);
    filter_ = settings_.has("events") ? std::make_unique<EventFilter>(settings_) : nullptr;
    crops_ = settings_.list("objects");
    for (auto& name : crops_) name = lower_case(name);
    album_.reset();
    last_time_.reset();
  }

 protected:
  void write(FrameResult result, GstBuffer* frame) override {
    if (!album_) {
      const auto pattern = fs::path(settings_.text("location")) / (safe_name(result.stream) + ".jpg");
      album_ = std::make_shared<Album>(Album{Shelf(pattern, static_cast<std::uintmax_t>(settings_.number("keep")))});
    }
    std::erase_if(result.events, [&](const Event& event) { return !filter_ || !(*filter_)(event); });
    save_records(result);
    const Seconds every(settings_.number("every") - 2e-3);
    if (frame != nullptr && !filter_) {
      // Rarer pictures wait for a frame that is decoded anyway.
      if (Seconds(settings_.number("every")) < usual_keyframe_interval) ask_decoder(frame, Watch::pixels);
      if (pixels_of(frame) != Pixels::own) return;
    }
    if (frame == nullptr || (filter_ && result.events.empty()) ||
        (last_time_ && std::chrono::abs(result.time - *last_time_) < every))
      return;
    last_time_ = result.time;
    const bool has_events = !result.events.empty();
    auto job = [album = album_, picture = stream().picture(frame), found = std::move(result), crops = crops_,
                draws = settings_.flag("draw")] {
      if (crops.empty()) {
        const Image shown = draws ? upright_video(picture, largest_side, true) : picture;
        if (Canvas canvas(shown); draws) album->painter.draw(canvas, found);
        return album->save(found, "", encode_jpeg(shown, any_size)), true;
      }
      bool wrote = false;
      for (const Object& outer : found.objects) {
        if (!found.events.empty() && found.events[0].track != 0 &&
            std::ranges::count(found.events, outer.track, &Event::track) == 0)
          continue;
        const auto save = [&](const Object& object) {
          if (!object.is_among(crops)) return;
          album->save(found, suffix_of(object.label, outer.track != 0 ? outer.track : object.id),
                      crop_jpeg(picture, object.box));
          wrote = true;
        };
        save(outer);
        for_each_object(outer.attached, save);
      }
      return wrote;
    };
    defer(std::move(job), stream().info().size, has_events);
  }

 private:
  // The object is gone when its track ends, so that event gives its best picture.
  void save_records(FrameResult& result) {
    for (const Event& event : result.events) {
      if (!event.record || event.record->picture.empty() ||
          !(crops_.empty() ||
            Object{.label = event.label, .model = event.record->best_view ? event.record->best_view->object.model : ""}
                .is_among(crops_)))
        continue;
      const FrameResult when{.frame = event.record->picture_frame, .utc = result.utc};
      defer([album = album_, when, suffix = suffix_of(event.label, event.track),
             jpeg = event.record->picture] { return album->save(when, suffix, jpeg), true; },
            event.record->picture.size(), true);
    }
    std::erase_if(result.events, [](const Event& event) { return event.record.has_value(); });
  }

  Settings settings_{keys()};
  std::unique_ptr<EventFilter> filter_;
  std::vector<std::string> crops_;
  std::shared_ptr<Album> album_;
  std::optional<Seconds> last_time_;
};

}  // namespace

void check_jpeg_sink(const Settings& settings) {
  const fs::path folder = settings.text("location");
  if (folder.empty() || folder == "-" || (!fs::is_directory(folder) && (fs::exists(folder) || is_still(folder)))) {
    throw ConfigError("{}: the `location` of JPEG files is a folder", settings.origin("location"));
  }
  if (settings.has("objects") && settings.flag("draw"))
    throw ConfigError("{}: `draw` does not go with `objects`", settings.origin("draw"));
  const EventFilter checks_kinds(settings);
}

const ElementType& jpeg_sink_type() {
  static const Keys keys{
      {"location", Kind::path, "", "The folder"},
      {"objects", Kind::list, "", "Save these objects in place of the frame: labels, models, or all"},
      {"every", Kind::duration, "0s", "The least time between two frames that are saved", 0, 1e7},
      {"events", Kind::list, "", "Save only on events of these kinds; `track_end` saves the track's best picture"},
      {"draw", Kind::flag, "false", "Draw the results on the frame"},
      {"keep", Kind::bytes, "0B", "The most to keep of each stream; its oldest files are deleted", 0, 1e16},
  };
  static const auto type =
      ResultSink::type<JpegSink>("foveajpegsink", "Saves frames or objects as JPEG files", keys, sampled_video_caps);
  return type;
}

}  // namespace fovea::gst
