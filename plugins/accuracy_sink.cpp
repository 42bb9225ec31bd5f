// foveaaccuracysink writes the results for stills, or the tracks of a video, as a log that `fovea eval` and the usual
// tools read. It blocks until a frame is written. A log in one file appears at the end of the stream, and not at all if
// the stream is cut short.
#include "framework/accuracy/log.hpp"
#include "framework/support/error.hpp"
#include "framework/support/text.hpp"
#include "plugins/base/result_sink.hpp"
#include "plugins/elements.hpp"

namespace fovea::gst {
namespace {

FindingKind kind_of(const fs::path& location) {
  const auto ending = lower_case(location.extension().string());
  if (ending == ".json") return FindingKind::objects;
  return ending == ".txt" ? FindingKind::classes : FindingKind::map;
}

class AccuracySink final : public ResultSink {
 public:
  using ResultSink::ResultSink;

  void start() override {
    ResultSink::start();
    const Settings chosen = settings();
    if (!chosen.has("location")) throw ConfigError("set `location` to a .json file, a .txt file or a folder");
    truth_ = accuracy::read_data_set(chosen);
    location_ = chosen.text("location");
    // A text file holds classes for stills and tracks for video, which the first frame tells apart.
    awaits_frame_ = !truth_ && kind_of(location_) == FindingKind::classes;
    if (!awaits_frame_) open(false);
  }

  void stop() override {
    ResultSink::stop();
    log_.reset();
    truth_.reset();
  }

 protected:
  void write(FrameResult result, GstBuffer* frame) override {
    if (frame == nullptr && result.file.empty()) return;
    if (std::exchange(awaits_frame_, false)) open(result.file.empty());
    if (!log_) throw Error("the log is finished; stop the pipeline before it runs again");
    auto log = std::move(log_);  // a log that has refused a frame must not be finished
    log->add(result);
    log_ = std::move(log);
  }

  void finish() override {
    if (const auto log = std::move(log_)) log->finish();
  }

 private:
  void open(bool for_tracks) {
    log_ = for_tracks ? accuracy::Log::open_tracks(location_)
                      : accuracy::Log::open(truth_ ? truth_->kind : kind_of(location_), location_,
                                            truth_ ? &*truth_ : nullptr);
  }

  fs::path location_;
  bool awaits_frame_ = false;
  std::optional<accuracy::DataSet> truth_;
  std::unique_ptr<accuracy::Log> log_;
};

}  // namespace

const ElementType& accuracy_sink_type() {
  static const Keys keys = Keys{{"location", Kind::path, "",
                                 "A .json file for objects, a .txt file for classes or for the tracks of a video, or a "
                                 "folder for class maps"}} +
                           accuracy::data_set_keys();
  static const auto type =
      ResultSink::type<AccuracySink>("foveaaccuracysink", "Logs results for measuring accuracy", keys);
  return type;
}

}  // namespace fovea::gst
