// MQTT 3.1.1 with QoS 1. Counts and the status are retained, and the status is also the last will, which the broker
// publishes at any end, since the last connection with that status closes without a farewell.
#include <mosquitto.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <map>
#include <set>

#include "framework/post/courier.hpp"
#include "framework/support/error.hpp"
#include "framework/support/shared.hpp"
#include "framework/support/text.hpp"

namespace fovea {
namespace {

constexpr int keep_alive_seconds = 15;
constexpr Seconds patience{10};

// MQTT forbids some valid UTF-8, such as U+0080 to U+009F.
bool may_be_in_topic(const std::string& text) {
  return mosquitto_validate_utf8(text.c_str(), static_cast<int>(text.size())) == MOSQ_ERR_SUCCESS;
}

std::string topic_level(const std::string& stream) {
  auto name = safe_name(stream);
  if (may_be_in_topic(name)) return name;
  std::string ascii;
  for (const char letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    ascii += code < 0x80 ? std::string(1, letter) : fmt::format("%{:02X}", code);
  }
  return ascii;
}

class Mqtt final : public Route {
 public:
  explicit Mqtt(const Settings& settings) : settings_(settings), topic_(settings.text("topic")) {
    std::string_view address = settings.text("url");
    uses_tls_ = address.starts_with("mqtts://");
    if (uses_tls_ || address.starts_with("mqtt://")) address.remove_prefix(address.find("://") + 3);
    if (address.ends_with('/')) address.remove_suffix(1);
    const size_t colon = address.ends_with(']') ? std::string_view::npos : address.rfind(':');
    const auto host = split(address.substr(0, colon), "[]");
    port_ =
        colon == std::string_view::npos ? (uses_tls_ ? 8883 : 1883) : to_integer(address.substr(colon + 1)).value_or(0);
    if (host.size() != 1 || port_ < 1 || port_ > UINT16_MAX || address.find_first_of("/@") != std::string_view::npos) {
      throw ConfigError(
          "{}: url: a broker is mqtt://HOST:PORT or mqtts://HOST:PORT; `topic`, `username` and `password` are keys of "
          "their own",
          settings.origin("url"));
    }
    host_ = host[0];
    if (topic_.empty() || !may_be_in_topic(topic_) || mosquitto_pub_topic_check(topic_.c_str()) != MOSQ_ERR_SUCCESS)
      throw ConfigError("{}: topic: it may not be empty or hold +, # or control characters", settings.origin("topic"));
    if (settings.has("password") && !settings.has("username"))
      throw ConfigError("{}: `password` needs `username`", settings.origin("password"));
    for (const char* key : {"ca", "certificate", "key"}) {
      if (settings.has(key) && !uses_tls_) throw ConfigError("{}: `{}` needs mqtts://", settings.origin(key), key);
      if (settings.has(key) && !fs::is_regular_file(settings.text(key)))
        throw ConfigError("{}: {}: there is no file {}", settings.origin(key), key, settings.text(key));
    }
    if (settings.has("certificate") != settings.has("key") || (settings.has("key") && !settings.has("ca")))
      throw ConfigError("{}: `certificate` and `key` need each other and `ca`", settings.origin("url"));
  }

  ~Mqtt() override {
    if (status_.use_count() > 1) mosquitto_disconnect(client_.get());
  }
  Mqtt(const Mqtt&) = delete;
  Mqtt& operator=(const Mqtt&) = delete;

  [[nodiscard]] std::string name() const override { return fmt::format("the broker {}:{}", host_, port_); }

  void deliver(std::deque<Letter>& letters) override {
    try {
      if (!client_) connect();
      exchange(0);
      std::deque<int> ids;
      for (const Letter& letter : letters) {
        ids.push_back(publish(topic_of(letter), letter.json, letter.kind == "counts"));
      }
      for (; !ids.empty(); ids.pop_front(), letters.pop_front()) {
        await_receipt(ids.front());
        if (letters.front().kind == "counts") counts_[topic_of(letters.front())] = letters.front().json;
      }
    } catch (const Error&) {
      status_.reset();
      client_.reset();
      throw;
    }
  }

 private:
  struct Status {};

  void check(int status) const {
    if (answer_ > 0) throw Error("{}", mosquitto_connack_string(answer_));
    if (status != MOSQ_ERR_SUCCESS)
      throw Error("{}", status == MOSQ_ERR_ERRNO ? last_error() : mosquitto_strerror(status));
  }

  // In place of mosquitto_loop, which refuses descriptors from 1024 up. mosquitto_want_write holds throughout a TLS
  // handshake, so it is the socket that says whether there is room to wait for.
  void exchange(int milliseconds) {
    mosquitto* client = client_.get();
    pollfd watched{.fd = mosquitto_socket(client), .events = POLLOUT};
    watched.events = poll(&watched, 1, 0) == 0 ? POLLIN | POLLOUT : POLLIN;
    check(mosquitto_loop_write(client, 1));
    poll(&watched, 1, milliseconds);
    check(mosquitto_loop_read(client, 1));
    // A broker with Nagle's algorithm, as Mosquitto is by default, holds its further answers until this one is
    // acknowledged.
    constexpr int yes = 1;
    setsockopt(watched.fd, IPPROTO_TCP, TCP_QUICKACK, &yes, sizeof yes);
    check(mosquitto_loop_misc(client));
  }

  template <typename Condition>
  void await(const Condition& holds) {
    for (const auto start = Clock::now(); !holds(); exchange(200)) {
      if (Clock::now() - start > patience) throw Error("it does not answer");
    }
  }

  void await_receipt(int id) {
    await([&] { return acknowledged_.erase(id) > 0; });
  }

  [[nodiscard]] std::string topic_of(const Letter& letter) const {
    return fmt::format("{}/{}/{}", topic_, topic_level(letter.stream), letter.kind);
  }

  int publish(const std::string& topic, const std::string& text, bool retained) {
    int id = 0;
    check(
        mosquitto_publish(client_.get(), &id, topic.c_str(), static_cast<int>(text.size()), text.data(), 1, retained));
    return id;
  }

  void connect() {
    static const int initialised = mosquitto_lib_init();
    answer_ = -1;
    acknowledged_.clear();
    check(initialised);
    client_.reset(mosquitto_new(id_.c_str(), true, this));
    mosquitto* client = client_.get();
    if (client == nullptr) throw Error("{}", last_error());
    const auto given = [&](const char* key) { return settings_.has(key) ? settings_.text(key).c_str() : nullptr; };
    mosquitto_connect_callback_set(
        client, [](mosquitto*, void* self, int answer) { static_cast<Mqtt*>(self)->answer_ = answer; });
    mosquitto_publish_callback_set(
        client, [](mosquitto*, void* self, int id) { static_cast<Mqtt*>(self)->acknowledged_.insert(id); });
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    check(mosquitto_username_pw_set(client, given("username"), given("password")));
    if (uses_tls_) {
      check(settings_.has("ca") ? mosquitto_tls_set(client, given("ca"), nullptr, given("certificate"), given("key"),
                                                    [](char*, int, int, void*) { return 0; })
                                : mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, 1));
    }
    const std::string status = topic_ + "/status";
    const std::string_view will = "offline";
    check(mosquitto_will_set(client, status.c_str(), static_cast<int>(will.size()), will.data(), 1, true));
    // It tries only the first address that it can bind for, and that of localhost is often ::1.
    check(mosquitto_connect_bind_async(client, host_.c_str(), port_, keep_alive_seconds,
                                       host_ == "localhost" ? "127.0.0.1" : nullptr));
    await([&] { return answer_ == 0; });
    status_ = shared_by<Status>(name() + ' ' + status);
    await_receipt(publish(status, "online", true));
    for (const auto& [topic, text] : counts_) await_receipt(publish(topic, text, true));
  }

  Settings settings_;
  std::string topic_;
  std::string host_;
  int port_;
  bool uses_tls_;
  // With the same id, the broker ends a connection that has died unnoticed, and sends its will, before the next begins.
  std::string id_ = "fovea" + random_id();
  std::shared_ptr<Status> status_;             // held by all that are connected with the same one
  std::map<std::string, std::string> counts_;  // the last of each topic, which a broker that restarts may forget
  int answer_ = -1;
  std::set<int> acknowledged_;
  std::unique_ptr<mosquitto, decltype(&mosquitto_destroy)> client_{nullptr, mosquitto_destroy};
};

}  // namespace

const Keys& mqtt_keys() {
  static const Keys keys =
      Keys{
          {"url", Kind::text, "mqtt://127.0.0.1", "The broker: mqtt://HOST:PORT, or mqtts:// for TLS"},
          {"topic", Kind::text, "fovea", "What its topics start with"},
          {"username", Kind::text, "", "For the broker"},
          {"password", Kind::secret, "", "For the broker"},
          {"ca", Kind::path, "", "The certificates to trust, in place of the system's"},
          {"certificate", Kind::path, "", "Its own, for a broker that asks for one"},
          {"key", Kind::path, "", "The key of that, without a password"},
      } +
      courier_keys();
  return keys;
}

std::unique_ptr<Route> mqtt_route(const Settings& settings) {
  return std::make_unique<Mqtt>(settings);
}

}  // namespace fovea
