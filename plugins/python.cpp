// foveapython calls a Python function with each frame, which may change what was found in it. The stream waits for the
// function, and fails if that raises an exception.
#include "framework/model/scripts.hpp"
#include "plugins/base/result_filter.hpp"
#include "plugins/base/video.hpp"
#include "plugins/elements.hpp"
#include "plugins/meta/analytics.hpp"

namespace fovea::gst {
namespace {

class PythonElement final : public ResultFilter {
 public:
  using ResultFilter::ResultFilter;

  void start() override {
    ResultFilter::start();
    function_ = scripts().stage(settings().text("function"));
  }

 protected:
  void process(GstBuffer* buffer, ResultMeta& meta) override {
    FrameResult& result = meta.result;
    if (result.frame == no_frame) return;
    import_detections(buffer, meta);
    auto picture = can_sample(*stream().info().finfo) ? std::optional(stream().picture(buffer)) : std::nullopt;
    auto found = function_(stream().upright_result(buffer), std::move(picture));
    if (!found) return;
    const FrameGeometry frame = stream().geometry();
    found->move(frame.stored_to_upright().inverse(), Box::of(frame.stored).pixels());
    result.number(*found);
    result.objects = std::move(found->objects);
    result.classes = std::move(found->classes);
    result.texts = std::move(found->texts);
    // The function has not judged these, so a tracker must not bring them in. Blurring still covers them.
    for (Object& weak : result.weak) weak.score = 0;
    publish_anew(buffer, meta);
  }

 private:
  Scripts::Stage function_;
};

}  // namespace

const ElementType& python_type() {
  static const Keys keys{{"function", Kind::path, "", "The function to call with each frame, as file.py:name"}};
  static const auto type = ResultFilter::describe("foveapython", "Calls a Python function with each frame", keys,
                                                  ElementType::make<PythonElement>, any_video_caps);
  return type;
}

}  // namespace fovea::gst
