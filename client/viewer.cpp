#include "client/viewer.hpp"

#include <libsoup/soup.h>

#include <atomic>
#include <charconv>
#include <cmath>
#include <list>
#include <map>

#include "framework/image/still.hpp"
#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/text.hpp"
#include "framework/wire/subscriber.hpp"
#include "pipelines/http_server.hpp"
#include "pipelines/trigger.hpp"

namespace fovea {
namespace {

constexpr const char* feed_path = "/socket";  // libsoup gives it all paths that start so
constexpr int mask_width = 640;

Reply serve_page(std::string_view method, std::string_view path, const std::string& /*body*/) {
  const std::map<std::string, const char*> types{{".html", "text/html; charset=utf-8"},
                                                 {".css", "text/css"},
                                                 {".js", "text/javascript"},
                                                 {".svg", "image/svg+xml"}};
  if (method != "GET" && method != "HEAD") return refusal(SOUP_STATUS_METHOD_NOT_ALLOWED, "the viewer takes GET");
  if (path == "/access") return {SOUP_STATUS_NO_CONTENT};
  for (const auto& file : list_files(data_dir() / "client" / "page", [](const fs::path& /*file*/) { return true; })) {
    const bool is_it = (path == "/" ? "/index.html" : path) == '/' + file.filename().string();
    if (is_it) return {SOUP_STATUS_OK, read_file(file, UINT32_MAX), types.at(file.extension())};
  }
  return refusal(SOUP_STATUS_NOT_FOUND, "there is no such page");
}

// Each gives the members of a header, and a body.
using Parts = std::pair<std::string, std::string>;

// Masks are drawn at the size of the frame that they are said to lie in, so it is made small.
Parts parts_of(wire::Result& sent) {
  FrameResult& result = sent.result;
  bool has_masks = !result.maps.empty();
  result.embeddings.clear();
  for_each_object(result, [&](Object& object) {
    has_masks = has_masks || object.mask || !object.attached.maps.empty();
    object.attached.embeddings.clear();
  });
  if (const auto [width, height] = result.size; has_masks && std::max(width, height) > mask_width) {
    const double zoom = 1.0 * mask_width / std::max(width, height);
    result.size = {static_cast<int>(std::ceil(width * zoom)), static_cast<int>(std::ceil(height * zoom))};
    result.move(Affine::scale(1.0 * result.size.width / width, 1.0 * result.size.height / height),
                {0, 0, result.size.width, result.size.height});
  }
  return {fmt::format(R"("type":"result","packet":{})", sent.packet.value_or(-1)), json_line(result)};
}

Parts parts_of(const wire::Picture& picture) {
  const Packet& packet = *picture.packet;
  return {fmt::format(R"("type":"{}","number":{},"time":{},"key":{},"width":{},"height":{})",
                      packet.codec == Codec::h264 ? "video" : "jpeg", packet.number, packet.time.count(), packet.key,
                      packet.size.width, packet.size.height),
          picture.raw ? encode_jpeg(nv12_image(packet.bytes, packet.size, *picture.raw), {1280, 720}) : packet.bytes};
}

Parts parts_of(const wire::Status& status) {
  return {fmt::format(R"("type":"status","state":{},"reason":{},"fps":{},"delay":{},"dropped":{})",
                      json_string(status.state), json_string(status.reason), status.fps, status.delay.count(),
                      status.dropped),
          ""};
}

}  // namespace

// All but `stop` runs on one thread.
class Viewer::Relay {
 public:
  Relay(const std::vector<std::string>& endpoints, const Settings& server, const Settings& keys)
      : server_(server, {}, context_.get(),
                {"the viewer", [](std::string_view path) { return !path.starts_with(feed_path) && path != "/access"; },
                 serve_page}) {
    for (const auto& endpoint : endpoints) {
      Machine& machine = machines_.emplace_back(Machine{endpoints.size() > 1 ? endpoint : "", {endpoint, keys}});
      machine.subscriber.subscribe(wire::topic(wire::status_kind));
      watch(machine);
    }
    soup_server_remove_websocket_extension(server_.soup(), SOUP_TYPE_WEBSOCKET_EXTENSION_DEFLATE);
    std::array<char*, 2> protocols{const_cast<char*>("fovea"), nullptr};
    const SoupServerWebsocketCallback opened = [](SoupServer*, SoupServerMessage*, const char*,
                                                  SoupWebsocketConnection* connection,
                                                  gpointer relay) { static_cast<Relay*>(relay)->open(connection); };
    soup_server_add_websocket_handler(server_.soup(), feed_path, nullptr, protocols.data(), opened, this, nullptr);
  }

  void run() {
    g_main_context_push_thread_default(context_.get());
    const Trigger ticks = Trigger::every(Seconds(1), context_.get(), [this] { tick(); });
    while (!stopping_) g_main_context_iteration(context_.get(), TRUE);
    for (Machine& machine : machines_) drain(machine);
    pages_.clear();
    g_main_context_pop_thread_default(context_.get());
  }

  void stop() {
    stopping_ = true;
    g_main_context_wakeup(context_.get());
  }

  [[nodiscard]] const std::string& url() const { return server_.url(); }

 private:
  struct Machine {
    std::string name;  // empty if there is only one
    wire::Subscriber subscriber;
    std::optional<Trigger> trigger;
  };

  // libsoup queues without limit, so a page says how many bytes it has had.
  struct Page {
    std::shared_ptr<SoupWebsocketConnection> connection;
    std::uint64_t sent = 0;
    std::uint64_t taken = 0;

    [[nodiscard]] bool is_open() const {
      return soup_websocket_connection_get_state(connection.get()) == SOUP_WEBSOCKET_STATE_OPEN &&
             sent - taken < limits::page_bytes;
    }
  };

  void watch(Machine& machine) {
    machine.trigger =
        Trigger::on_readable(machine.subscriber.descriptor(), context_.get(), [this, &machine] { drain(machine); });
  }

  void open(SoupWebsocketConnection* connection) {
    Page& page = pages_.emplace_back();
    page.connection.reset(g_object_ref(connection), [&page](SoupWebsocketConnection* ended) {
      g_signal_handlers_disconnect_by_data(ended, &page);
      g_object_unref(ended);
    });
    const auto heard = [](SoupWebsocketConnection*, gint /*type*/, GBytes* text, Page* from) {
      gsize size = 0;
      const auto* digits = static_cast<const char*>(g_bytes_get_data(text, &size));
      std::from_chars(digits, digits + size, from->taken);
      from->taken = std::min(from->taken, from->sent);
    };
    g_signal_connect(connection, "message", G_CALLBACK(+heard), &page);
    for (Machine& machine : machines_) {
      for (const size_t kind : {wire::result_kind, wire::picture_kind}) machine.subscriber.subscribe(wire::topic(kind));
      drain(machine);
    }
  }

  void tick() {
    std::erase_if(pages_, std::not_fn(&Page::is_open));
    std::int64_t malformed = 0;
    std::string silent;
    for (Machine& machine : machines_) {
      for (const size_t kind : {wire::result_kind, wire::picture_kind}) {
        if (pages_.empty()) machine.subscriber.unsubscribe(wire::topic(kind));
      }
      drain(machine);
      if (machine.subscriber.renew_if_silent()) watch(machine);
      drain(machine);
      malformed += machine.subscriber.malformed();
      if (machine.subscriber.is_silent()) silent += (silent.empty() ? "" : ", ") + machine.subscriber.endpoint();
    }
    send(fmt::format(R"({{"type":"beat","malformed":{},"silent":{}}})", malformed, json_string(silent)), "");
  }

  // A flood is left for the next tick, so that pages are still served.
  void drain(Machine& machine) {
    for (const auto start = Clock::now(); Clock::now() - start < Seconds(0.5);) {
      auto message = machine.subscriber.receive();
      if (!message) return;
      if (pages_.empty()) continue;
      const auto [members, body] = std::visit([](auto& each) { return parts_of(each); }, message->body);
      send(fmt::format(R"({{"machine":{},"stream":{},"origin":{},{}}})", json_string(machine.name),
                       json_string(message->stream), json_string(message->origin), members),
           body);
    }
  }

  // A line of JSON, and then the body.
  void send(const std::string& header, const std::string& body) {
    const auto bytes = header + '\n' + body;
    for (Page& page : pages_) {
      if (!page.is_open()) continue;
      page.sent += bytes.size();
      soup_websocket_connection_send_binary(page.connection.get(), bytes.data(), bytes.size());
    }
  }

  std::unique_ptr<GMainContext, decltype(&g_main_context_unref)> context_{g_main_context_new(), g_main_context_unref};
  HttpServer server_;
  std::list<Machine> machines_;
  std::list<Page> pages_;
  std::atomic<bool> stopping_ = false;
};

Viewer::Viewer(const std::vector<std::string>& endpoints, const Settings& server, const Settings& keys)
    : relay_(std::make_unique<Relay>(endpoints, server, keys)), thread_(&Relay::run, relay_.get()) {}

Viewer::~Viewer() {
  relay_->stop();
  thread_.join();
}

const std::string& Viewer::url() const {
  return relay_->url();
}

std::unique_ptr<Viewer> open_own_viewer(Settings server) {
  const auto open = [&] {
    return std::make_unique<Viewer>(std::vector<std::string>{wire::view_endpoint}, server,
                                    Settings(wire::client_keys()));
  };
  try {
    return open();
  } catch (const ConfigError&) {
    if (server.has("listen")) throw;
    server.set("listen", "0", "--view");
    return open();
  }
}

}  // namespace fovea
