#include "plugins/source/camera_src.hpp"

#include <gio/gio.h>
#include <gst/base/gstpushsrc.h>

#include <condition_variable>
#include <deque>

#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/timeline.hpp"
#include "plugins/base/video.hpp"
#include "plugins/meta/notice.hpp"
#include "plugins/source/connection.hpp"

namespace fovea::gst {
namespace {

using State = SourceStatus::State;
using Failure = Connection::Failure;

constexpr Seconds first_pause{0.25};
constexpr Seconds clock_slack{2};  // between the camera's stamps and the frames' arrival

template <typename T>
using Object = std::unique_ptr<T, decltype(&g_object_unref)>;

// A dead camera is found out far more cheaply than with a pipeline, and with a better message.
void knock(const Camera& camera, GCancellable* cancelled) {
  const Object<GSocketClient> client(g_socket_client_new(), g_object_unref);
  g_socket_client_set_timeout(client.get(), static_cast<guint>(std::ceil(camera.timeout.count())));
  const Object<GSocketConnectable> address(g_network_address_new(camera.host.c_str(), camera.port), g_object_unref);
  GError* failure = nullptr;
  const Object<GSocketConnection> socket(g_socket_client_connect(client.get(), address.get(), cancelled, &failure),
                                         g_object_unref);
  if (!socket) throw Error("{}", Ref<GError>(failure)->message);
}

// The streaming thread does the supervising: it waits for a frame, a failure or the time for the next attempt.
class CameraSrc final : public Element {
 public:
  CameraSrc(GstElement* self, const Keys& keys) : Element(self, keys), base_(GST_BASE_SRC(self)) {
    gst_base_src_set_format(base_, GST_FORMAT_TIME);
    gst_base_src_set_live(base_, TRUE);
  }

  void load(Camera camera, std::string stream, SharedStatus& status) {
    udp_ = camera.transport == "udp";
    camera_ = std::make_unique<Camera>(std::move(camera));
    stream_ = std::move(stream);
    status_ = &status;
    status.change([](SourceStatus& now) { now.state = State::connecting; });
  }

  void stop() override { disconnect(); }

  static void override_methods(gpointer klass) {
    auto* methods = GST_BASE_SRC_CLASS(klass);
    methods->negotiate = [](GstBaseSrc* /*self*/) -> gboolean { return TRUE; };  // the frames bring their caps
    methods->unlock = [](GstBaseSrc* self) -> gboolean { return of<CameraSrc>(self).set_flushing(true); };
    methods->unlock_stop = [](GstBaseSrc* self) -> gboolean { return of<CameraSrc>(self).set_flushing(false); };
    GST_PUSH_SRC_CLASS(klass)->create = [](GstPushSrc* self, GstBuffer** frame) {
      auto& source = of<CameraSrc>(self);
      auto flow = GST_FLOW_ERROR;
      source.guard([&] { flow = source.create(*frame); });
      return flow;
    };
  }

 private:
  template <typename Change>
  void signal(const Change& change) {
    const std::scoped_lock lock(mutex_);
    change();
    changed_.notify_one();
  }

  bool set_flushing(bool flushing) {
    signal([&] { flushing_ = flushing; });
    flushing ? g_cancellable_cancel(cancelled_.get()) : g_cancellable_reset(cancelled_.get());
    return true;
  }

  GstFlowReturn create(GstBuffer*& out) {
    while (true) {
      std::unique_lock lock(mutex_);
      const auto deadline = connection_ ? heard_ + camera_->timeout : next_attempt_;
      changed_.wait_until(lock, deadline, [&] { return flushing_ || !frames_.empty() || failure_; });
      if (flushing_) return GST_FLOW_FLUSHING;
      if (!frames_.empty()) {
        auto frame = std::move(frames_.front());
        frames_.pop_front();
        lock.unlock();
        return deliver(std::move(frame), out);
      }
      const auto failure = failure_;
      lock.unlock();
      if (failure && failure->kind == Failure::Kind::finished) return GST_FLOW_EOS;
      if (failure || connection_) {
        go_down(failure.value_or(Failure{fmt::format("it gave no frame for {:g} s", camera_->timeout.count())}));
      } else {
        connect();
      }
    }
  }

  void connect() {
    const auto fail = [this](Failure failure) {
      signal([&] {
        if (!failure_) failure_ = std::move(failure);
      });
    };
    const auto lose = [this](int count) { status_->change([&](SourceStatus& now) { now.lost_packets += count; }); };
    try {
      if (camera_->protocol == Camera::Protocol::rtsp) knock(*camera_, cancelled_.get());
      signal([&] { heard_ = Clock::now(); });
      timeline_.restart();
      connection_.emplace(*camera_, udp_, Connection::Events{std::bind_front(&CameraSrc::receive, this), fail, lose});
    } catch (const Error& error) {
      if (!g_cancellable_is_cancelled(cancelled_.get())) fail({error.what()});
    }
  }

  void receive(Connection::Frame frame) {
    signal([&] {
      if (failure_) return;
      heard_ = frame.arrived;
      frames_.push_back(std::move(frame));
      if (frames_.size() <= limits::frames_per_camera) return;
      frames_.pop_front();
      status_->change([](SourceStatus& now) { ++now.dropped; });
    });
  }

  void disconnect() {
    connection_.reset();
    signal([&] {
      failure_.reset();
      frames_.clear();
    });
  }

  void go_down(const Failure& failure) {
    disconnect();
    const bool tries_udp = camera_->transport == "auto" && !udp_ && failure.kind == Failure::Kind::transport;
    if (camera_->transport == "auto") udp_ = tries_udp;
    if (tries_udp) return;

    // Cameras lock out those who keep giving a wrong password. The spread keeps a site's cameras from coming at once.
    const SourceStatus before = status_->get();
    const bool was_steady = before.state == State::up && Clock::now() - up_since_ > camera_->retry;
    pause_ = failure.kind == Failure::Kind::login ? camera_->retry
                                                  : std::clamp(was_steady ? Seconds() : 2 * pause_,
                                                               std::min(first_pause, camera_->retry), camera_->retry);
    next_attempt_ = Clock::now() + (pause_ * g_random_double_range(0.7, 1));
    status_->change([&](SourceStatus& now) {
      now.state = State::down;
      now.reason = failure.reason;
    });
    const bool is_news =
        before.state != State::down || (failure.kind == Failure::Kind::login && before.reason != failure.reason);
    if (is_news) send_notice(GST_BASE_SRC_PAD(base_), stream_, {"camera_down", failure.reason});
    if (before.state == State::up) release_free_memory();
  }

  void come_up() {
    up_since_ = Clock::now();
    status_->change([&](SourceStatus& now) {
      now.reconnects += caps_ ? 1 : 0;
      now.state = State::up;
      now.reason.clear();
    });
    send_notice(GST_BASE_SRC_PAD(base_), stream_, {"camera_up"});
  }

  GstFlowReturn deliver(Connection::Frame frame, GstBuffer*& out) {
    if (status_->get().state != State::up) come_up();
    if ((!caps_ || !gst_caps_is_equal(caps_.get(), frame.caps.get())) && !send_caps(std::move(frame.caps))) {
      return GST_PAD_IS_FLUSHING(GST_BASE_SRC_PAD(base_)) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
    }
    const GstClockTime stamp = GST_BUFFER_PTS(frame.pixels.get());
    const GstClockTime running = gst_element_get_current_running_time(self());
    const Seconds arrived =
        std::chrono::nanoseconds(GST_CLOCK_TIME_IS_VALID(running) ? running : 0) - (Clock::now() - frame.arrived);
    const auto jumps = timeline_.jumps();
    const Seconds time = timeline_.next(
        GST_CLOCK_TIME_IS_VALID(stamp) ? std::optional<Seconds>(std::chrono::nanoseconds(stamp)) : std::nullopt,
        std::max(arrived, Seconds()));
    if (timeline_.jumps() != jumps) status_->change([](SourceStatus& now) { ++now.jumps; });

    const bool may_have_padding = gst_buffer_get_video_meta(frame.pixels.get()) != nullptr;
    out = may_have_padding && !reads_strides_ ? without_padding(frame.pixels.get(), info_).release()
                                              : gst_buffer_make_writable(frame.pixels.release());
    GST_BUFFER_PTS(out) = static_cast<GstClockTime>(time.count() * GST_SECOND);
    GST_BUFFER_DTS(out) = GST_CLOCK_TIME_NONE;
    return GST_FLOW_OK;
  }

  bool send_caps(Ref<GstCaps> caps) {
    if (!gst_video_info_from_caps(&info_, caps.get()) || !gst_base_src_set_caps(base_, caps.get())) return false;
    const Ref<GstQuery> query(gst_query_new_allocation(caps.get(), FALSE));
    reads_strides_ = gst_pad_peer_query(GST_BASE_SRC_PAD(base_), query.get()) &&
                     gst_query_find_allocation_meta(query.get(), GST_VIDEO_META_API_TYPE, nullptr);
    caps_ = std::move(caps);
    return true;
  }

  using Moment = std::chrono::time_point<Clock, Seconds>;

  GstBaseSrc* base_;
  std::unique_ptr<Camera> camera_;
  std::string stream_;
  SharedStatus* status_ = nullptr;
  Object<GCancellable> cancelled_{g_cancellable_new(), g_object_unref};

  std::mutex mutex_;  // guards the next four, and is taken before the status's
  std::deque<Connection::Frame> frames_;
  std::optional<Failure> failure_;  // the connection's first
  Moment heard_;
  bool flushing_ = false;
  std::condition_variable changed_;

  bool udp_ = false;  // the rest belong to the streaming thread
  Seconds pause_{};
  Moment next_attempt_;
  Moment up_since_;
  Timeline timeline_{clock_slack};
  Ref<GstCaps> caps_;
  GstVideoInfo info_{};
  bool reads_strides_ = false;
  std::optional<Connection> connection_;
};

}  // namespace

GstElement* add_camera_src(GstElement* bin, Camera camera, std::string stream, SharedStatus& status) {
  static const Keys keys;
  static const ElementType type{.name = "foveacamerasrc",
                                .parent = GST_TYPE_PUSH_SRC,
                                .category = "Source/Video",
                                .description = "Reads a camera",
                                .keys = keys,
                                .create = ElementType::make<CameraSrc>,
                                .src_caps = sampled_video_caps,
                                .override_methods = CameraSrc::override_methods};
  GstElement* source = add_element(bin, type, Settings(keys));
  Element::of<CameraSrc>(source).load(std::move(camera), std::move(stream), status);
  return source;
}

}  // namespace fovea::gst
