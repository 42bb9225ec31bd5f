#include "plugins/source/inbox_src.hpp"

#include "framework/image/resize.hpp"
#include "framework/wire/inbox.hpp"
#include "plugins/base/video.hpp"
#include "plugins/meta/notice.hpp"
#include "plugins/source/listening_src.hpp"

namespace fovea::gst {
namespace {

constexpr int frame_rate = 25;

struct InboxSrc final : ListeningSrc {
  using ListeningSrc::ListeningSrc;

  void stop() override { inbox.reset(); }

  GstFlowReturn listen(GstBuffer*& frame) override {
    if (inbox->is_complete()) return GST_FLOW_EOS;
    const auto delivery = inbox->receive(patience);
    if (!delivery) return GST_FLOW_OK;
    if (!delivery->picture) {
      FrameResult result = frameless(stream, {{"unreadable", delivery->flaw}});
      result.file = delivery->name;
      result.file_count = inbox->count();
      send_notice(GST_BASE_SRC_PAD(base()), std::move(result));
      return GST_FLOW_OK;
    }
    const Size size = delivery->picture->geometry.stored;
    const Image image = scale(*delivery->picture, Box::of(size), size);
    GstVideoInfo info = describe_video(image);
    info.fps_n = frame_rate;
    if (const auto flow = announce_video(base(), info); flow != GST_FLOW_OK) return flow;
    frame = copy_image(image, info).release();
    GST_BUFFER_PTS(frame) = frames++ * GST_SECOND / frame_rate;
    next(delivery->name, inbox->count());
    return GST_FLOW_OK;
  }

  std::unique_ptr<wire::Inbox> inbox;
  std::string stream;
  std::function<void(const std::string&, std::int64_t)> next;
  guint64 frames = 0;
};

}  // namespace

GstElement* add_inbox_src(GstElement* bin, const Settings& settings, std::string stream,
                          std::function<void(const std::string& name, std::int64_t count)> next) {
  static const Keys keys;
  static const auto type =
      ListeningSrc::describe("foveainboxsrc", "Receives stills", keys, ElementType::make<InboxSrc>);
  auto inbox = std::make_unique<wire::Inbox>(settings.text("uri"), settings);
  GstElement* element = add_element(bin, type, Settings(keys));
  auto& source = Element::of<InboxSrc>(element);
  source.inbox = std::move(inbox);
  source.stream = std::move(stream);
  source.next = std::move(next);
  return element;
}

}  // namespace fovea::gst
