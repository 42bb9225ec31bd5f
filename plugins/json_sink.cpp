// foveajsonsink writes one line of JSON for each frame, also for frames with nothing in them. A file waits for it, and
// a live source does not. Sinks of one process may share a file. An existing file is replaced only once there is a
// result for it.
#include "framework/result/line_file.hpp"
#include "plugins/base/result_sink.hpp"
#include "plugins/elements.hpp"

namespace fovea::gst {
namespace {

class JsonSink final : public ResultSink {
 public:
  using ResultSink::ResultSink;

  void start() override {
    ResultSink::start();
    file_ = LineFile::open(settings().text("location"));
    if (settings().flag("append")) file_->keep();
  }
  void stop() override {
    ResultSink::stop();
    file_.reset();
  }

 protected:
  void write(FrameResult result, GstBuffer* /*frame*/) override {
    auto line = json_line(result);
    const size_t bytes = line.size();
    defer([file = file_, text = std::move(line)] { return file->write(text), true; }, bytes, !result.events.empty());
  }

 private:
  std::shared_ptr<LineFile> file_;
};

}  // namespace

const ElementType& json_sink_type() {
  static const Keys keys{
      {"location", Kind::path, "-", "The file to write, or - for standard output"},
      {"append", Kind::flag, "false",
       "Add to the file and do not replace it; a deployment with cameras or an API does so unless told not to"}};
  static const auto type =
      ResultSink::type<JsonSink>("foveajsonsink", "Writes each frame's result as a line of JSON", keys);
  return type;
}

}  // namespace fovea::gst
