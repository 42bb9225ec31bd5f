// foveaaccuracysink writes the results for stills as a log that `fovea eval` and the usual tools read. It blocks until
// a frame is written. A log in one file appears at the end of the stream, and not at all if the stream is cut short.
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
    const fs::path location = chosen.text("location");
    log_ = accuracy::Log::open(truth_ ? truth_->kind : kind_of(location), location, truth_ ? &*truth_ : nullptr);
  }

  void stop() override {
    log_.reset();
    truth_.reset();
  }

 protected:
  void write(const FrameResult& result) override {
    if (!log_) throw Error("the log is finished; stop the pipeline before it runs again");
    auto log = std::move(log_);  // a log that has refused a frame must not be finished
    log->add(result);
    log_ = std::move(log);
  }

  void finish() override {
    if (const auto log = std::move(log_)) log->finish();
  }

 private:
  std::optional<accuracy::DataSet> truth_;
  std::unique_ptr<accuracy::Log> log_;
};

}  // namespace

const ElementType& accuracy_sink_type() {
  static const Keys keys = Keys{{"location", Kind::path, "",
                                 "A .json file for objects, a .txt file for classes, or a folder for class maps"}} +
                           accuracy::data_set_keys();
  static const auto type =
      ResultSink::type<AccuracySink>("foveaaccuracysink", "Logs results for measuring accuracy", keys);
  return type;
}

}  // namespace fovea::gst
