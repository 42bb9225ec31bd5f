#include "plugins/base/result_sink.hpp"
#include "plugins/elements.hpp"

namespace fovea::gst {
namespace {

class CallbackSink final : public ResultSink {
 public:
  using ResultSink::ResultSink;
  void connect(std::function<void(const FrameResult&)> receive) { receive_ = std::move(receive); }

 protected:
  void write(const FrameResult& result) override { receive_(result); }

 private:
  std::function<void(const FrameResult&)> receive_;
};

}  // namespace

GstElement* add_callback_sink(GstElement* bin, std::function<void(const FrameResult&)> receive) {
  static const Keys keys;
  static const auto type = ResultSink::type<CallbackSink>("foveacallbacksink", "Hands results to the program", keys);
  GstElement* sink = add_element(bin, type, Settings(keys));
  Element::of<CallbackSink>(sink).connect(std::move(receive));
  return sink;
}

}  // namespace fovea::gst
