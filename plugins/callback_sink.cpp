#include "plugins/base/result_sink.hpp"
#include "plugins/base/video.hpp"
#include "plugins/elements.hpp"

namespace fovea::gst {
namespace {

class CallbackSink final : public ResultSink {
 public:
  using ResultSink::ResultSink;
  void connect(std::function<void(const FrameResult&)> receive, std::function<void(Image)> show) {
    receive_ = std::move(receive);
    show_ = std::move(show);
  }

 protected:
  void write(FrameResult result, GstBuffer* frame) override {
    if (show_ && frame != nullptr && can_sample(*stream().info().finfo)) show_(stream().picture(frame));
    receive_(result);
  }

 private:
  std::function<void(const FrameResult&)> receive_;
  std::function<void(Image)> show_;
};

}  // namespace

GstElement* add_callback_sink(GstElement* bin, std::function<void(const FrameResult&)> receive,
                              std::function<void(Image)> show) {
  static const Keys keys;
  static const auto type = ResultSink::type<CallbackSink>("foveacallbacksink", "Hands results to the program", keys);
  GstElement* sink = add_element(bin, type, Settings(keys));
  Element::of<CallbackSink>(sink).connect(std::move(receive), std::move(show));
  return sink;
}

}  // namespace fovea::gst
