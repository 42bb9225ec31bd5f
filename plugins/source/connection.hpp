#pragma once

#include "framework/effort/watch.hpp"
#include "framework/video/packet_ring.hpp"
#include "plugins/source/camera.hpp"
#include "plugins/source/decoding.hpp"

namespace fovea::gst {

// The elements of a camera's `pipeline`, as a floating bin. Throws ConfigError.
GstElement* parse_fragment(const std::string& text);

// One attempt to read a camera: a pipeline of its own, from the source to decoded frames.
class Connection {
 public:
  struct Frame {
    Ref<GstBuffer> pixels;
    Ref<GstCaps> caps;
    Clock::time_point arrived;
  };

  struct Failure {
    enum class Kind : std::uint8_t {
      other,
      login,
      transport,  // it described its video and then would not send it
      finished,   // it was a file of known length, and that is all of it
    };

    std::string reason;
    Kind kind = Kind::other;
  };

  // Called on the pipeline's threads, until it is destroyed. They must only note and signal.
  struct Events {
    std::function<void(Frame)> frame;
    std::function<void(Failure)> failure;
    std::function<void(int count)> lost_packets;
  };

  // `udp` is for RTSP. If the camera is not decoded, its frames have no pixels. The camera must outlive the connection.
  // Throws Error if it cannot even start.
  Connection(const Camera& camera, bool udp, const std::shared_ptr<PacketRing>& ring, Events events);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  [[nodiscard]] const Watch& watch() const { return *watch_; }
  // For a decoder that economises: makes it give out what it holds, and returns when it has.
  void end_stream();

 private:
  GstElement* add(const char* name, const char* package) { return add_stock_element(pipeline_.get(), name, package); }
  void add_source(bool udp);
  void add_rtsp(bool udp);
  void add_http();
  void add_udp();
  GstElement* add_packet_queue();
  void choose_mode(GstElement* source);
  void log_in(GstElement* source) const;
  void prepare_sink();
  void vet(GstElement* element);
  void count_losses(GstBuffer* packet);
  void handle(GstMessage* message);

  const Camera& camera_;
  Events events_;
  std::shared_ptr<Watch> watch_ = std::make_shared<Watch>();
  Ref<GstPad> decoder_sink_;
  Ref<GstElement> pipeline_;
  GstElement* sink_;
  GstElement* packets_ = nullptr;
  Decoding decoding_;
  std::atomic<int> video_stream_ = -1;  // among those that RTSP offers
  std::atomic<bool> had_packets_ = false;
  std::uint16_t next_packet_ = 0;  // belongs to the packet queue's thread
};

}  // namespace fovea::gst
