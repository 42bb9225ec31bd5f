#include "framework/wire/socket.hpp"

#include <algorithm>
#include <map>
#include <thread>
#include <zmq.hpp>

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <atomic>
#include "framework/support/error.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/secrets.hpp"
#include "framework/support/shared.hpp"
#include "framework/support/text.hpp"

namespace fovea::wire {
namespace {

constexpr size_t key_length = 40;
constexpr size_t most_parts = 16;

// An empty one if it is not set.
std::string key_of(const Settings& keys, const char* name, const std::string& text) {
  std::array<std::uint8_t, 32> bytes{};
  if (!keys.has(name) || (text.size() == key_length && zmq_z85_decode(bytes.data(), text.c_str()) != nullptr))
    return text;
  throw ConfigError("{}: {}: it is not a CURVE key of 40 characters; `fovea keys` makes a pair", keys.origin(name),
                    name);
}

std::string key_of(const Settings& keys, const char* name) {
  return keys.find_key(name) != nullptr ? key_of(keys, name, keys.text(name)) : "";
}

std::vector<std::string> clients_of(const Settings& keys) {
  if (keys.find_key("clients") == nullptr || !keys.has("clients")) return {};
  if (!keys.has("secret_key")) throw ConfigError("{}: `clients` needs `secret_key`", keys.origin("clients"));
  auto all = keys.list("clients");
  if (all.empty()) throw ConfigError("{}: `clients` is empty", keys.origin("clients"));
  for (const auto& client : all) key_of(keys, "clients", client);
  return all;
}

std::vector<std::string> receive_parts(zmq::socket_t& socket, zmq::recv_flags flags) {
  std::vector<std::string> parts;
  for (zmq::message_t part; socket.recv(part, flags);) {
    // One byte over the limit is enough to be refused.
    if (parts.size() < most_parts) parts.emplace_back(part.to_string_view().substr(0, limits::message_bytes + 1));
    if (!part.more()) break;
  }
  return parts;
}

// ZeroMQ would take the name from whoever has it.
bool is_listened_on(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(&address.sun_path[0], sizeof(address.sun_path) - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const bool answers = connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
  close(probe);
  return answers;
}

// Answers ZeroMQ's question whether a client may connect (RFC 27), until the context is shut down.
void admit(zmq::socket_t door, const std::vector<std::string>& clients) {
  while (true) {
    try {
      const auto request = receive_parts(door, zmq::recv_flags::none);
      std::array<char, key_length + 1> key{};
      if (request.size() == 7 && request[6].size() == 32)
        zmq_z85_encode(key.data(), reinterpret_cast<const std::uint8_t*>(request[6].data()), 32);
      const char* status = std::ranges::count(clients, key.data()) > 0 ? "200" : "400";
      for (const std::string& part : {request.at(0), request.at(1), std::string(status), std::string(), std::string()})
        door.send(zmq::buffer(part), zmq::send_flags::sndmore);
      door.send(zmq::message_t(), zmq::send_flags::none);
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) return;
    }
  }
}

}  // namespace

const Keys& server_keys() {
  static const Keys keys{
      {"secret_key", Kind::secret, "", "Its CURVE key; then all is encrypted, and a peer needs the public one"},
      {"clients", Kind::list, "", "The public keys of the only peers that may connect"},
  };
  return keys;
}

const Keys& client_keys() {
  static const Keys keys{
      {"server_key", Kind::text, "", "The public CURVE key of the side that listens"},
      {"secret_key", Kind::secret, "", "Its own key, for a side that lists its `clients`"},
  };
  return keys;
}

std::pair<std::string, std::string> new_key_pair() {
  std::array<std::array<char, key_length + 1>, 2> keys{};
  // A deployment would read ${ as a variable, a list [ as a bracket, and a command - as a flag.
  const auto is_awkward = [](const auto& key) {
    return std::string_view(key.data()).contains("${") || key[0] == '[' || key[0] == '-';
  };
  do {
    if (zmq_curve_keypair(keys[0].data(), keys[1].data()) != 0) throw Error("this ZeroMQ is built without CURVE");
  } while (std::ranges::any_of(keys, is_awkward));
  return {keys[0].data(), keys[1].data()};
}

bool is_endpoint(const std::string& text) {
  return text.starts_with("tcp://") || text.starts_with("ipc://");
}

std::string full_endpoint(const std::string& text) {
  if (text.starts_with("ipc://") || text.starts_with("inproc://")) return text;
  const auto address = text.substr(is_endpoint(text) ? std::string_view("tcp://").size() : 0);
  const size_t colon = address.rfind(':');
  const int port = to_integer(address.substr(colon + 1)).value_or(0);
  if (port < 1 || port > UINT16_MAX || address.find_first_of("/@ ") != std::string::npos) {
    throw ConfigError("'{}' is not an endpoint: a port, tcp://HOST:PORT or ipc://PATH", hide_secrets(text));
  }
  const auto host = colon == std::string::npos ? "" : address.substr(0, colon);
  return fmt::format("tcp://{}:{}", host.empty() || host == "localhost" ? "127.0.0.1" : host, port);
}

struct Socket::State {
  std::shared_ptr<std::atomic<size_t>> waiting = std::make_shared<std::atomic<size_t>>(0);
  std::shared_ptr<zmq::context_t> context;
  std::thread doorkeeper;
  zmq::socket_t socket;
  std::string inproc_name;  // that it listens on

  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    // Closing frees the name only later, on another thread.
    if (!inproc_name.empty()) zmq_unbind(socket.handle(), inproc_name.c_str());
    socket.close();
    if (!doorkeeper.joinable()) return;
    context->shutdown();
    doorkeeper.join();
  }
};

void Socket::check(const std::string& endpoint, const Settings& keys) {
  const auto full = full_endpoint(endpoint);
  clients_of(keys);
  const bool has_secret = !key_of(keys, "secret_key").empty();
  if (keys.find_key("server_key") != nullptr) {
    if (key_of(keys, "server_key").empty() && has_secret) throw ConfigError("`secret_key` needs `server_key`");
  } else if (full.starts_with("ipc://")) {  // ZeroMQ deletes whatever has that name
    const fs::path path = full.substr(std::string_view("ipc://").size());
    if (fs::exists(path) && !fs::is_socket(path)) throw ConfigError("{} exists and is not a socket", path.string());
  }
}

Socket::Socket(Role role, const std::string& endpoint, const Settings& keys, int queue)
    : state_(std::make_unique<State>()) {
  check(endpoint, keys);
  const auto full = full_endpoint(endpoint);
  const bool listens = role == Role::publisher || role == Role::answerer;
  // Only sockets of one context reach each other in a process. Others have their own, which frees a port on closing.
  state_->context = shared_by<zmq::context_t>(full.starts_with("inproc:") ? full : random_id(), 1);
  constexpr std::array types{zmq::socket_type::xpub, zmq::socket_type::sub, zmq::socket_type::rep,
                             zmq::socket_type::req};
  zmq::socket_t& socket = state_->socket = zmq::socket_t(*state_->context, types.at(static_cast<size_t>(role)));
  socket.set(zmq::sockopt::linger, listens ? 1000 : 0);
  socket.set(zmq::sockopt::sndhwm, queue);
  socket.set(zmq::sockopt::ipv6, full.contains('['));
  socket.set(zmq::sockopt::rcvhwm, role == Role::publisher ? 1000 : (role == Role::subscriber ? 100 : 2));
  // Beyond this the peer is cut off before the message is read.
  socket.set(zmq::sockopt::maxmsgsize,
             static_cast<std::int64_t>(role == Role::publisher ? 10'000 : 2 * limits::message_bytes));
  if (role == Role::publisher) socket.set(zmq::sockopt::xpub_verbose, true);
  if (const auto secret = key_of(keys, "secret_key"); listens && !secret.empty()) {
    socket.set(zmq::sockopt::curve_server, true);
    socket.set(zmq::sockopt::curve_secretkey, secret);
  } else if (const auto server = key_of(keys, "server_key"); !server.empty()) {
    const auto own = secret.empty() ? new_key_pair().second : secret;
    std::array<char, key_length + 1> own_public{};
    zmq_curve_public(own_public.data(), own.c_str());
    socket.set(zmq::sockopt::curve_serverkey, server);
    socket.set(zmq::sockopt::curve_secretkey, own);
    socket.set(zmq::sockopt::curve_publickey, own_public.data());
  }
  if (auto clients = clients_of(keys); !clients.empty()) {
    zmq::socket_t door(*state_->context, zmq::socket_type::rep);
    door.bind("inproc://zeromq.zap.01");
    socket.set(zmq::sockopt::zap_domain, "fovea");
    state_->doorkeeper = std::thread(admit, std::move(door), std::move(clients));
  }
  if (listens && full.starts_with("ipc://") && is_listened_on(full.substr(std::string_view("ipc://").size())))
    throw ConfigError("cannot listen on {}: it is in use", full);
  try {
    listens ? socket.bind(full) : socket.connect(full);
  } catch (const zmq::error_t& error) {
    throw ConfigError("cannot {} {}: {}", listens ? "listen on" : "connect to", full, error.what());
  }
  if (listens && full.starts_with("inproc:")) state_->inproc_name = full;
}

Socket::~Socket() = default;

void Socket::send(std::string bytes, bool more) {
  struct Parcel {
    std::string bytes;
    std::shared_ptr<std::atomic<size_t>> waiting;
  };
  *state_->waiting += bytes.size();
  auto* parcel = new Parcel{std::move(bytes), state_->waiting};
  const auto release = [](void* /*data*/, void* held) {
    const std::unique_ptr<Parcel> sent(static_cast<Parcel*>(held));
    *sent->waiting -= sent->bytes.size();
  };
  zmq::message_t message(parcel->bytes.data(), parcel->bytes.size(), release, parcel);
  while (zmq_msg_send(message.handle(), state_->socket.handle(), ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0)) < 0 &&
         errno == EINTR) {
  }
}

size_t Socket::waiting_bytes() const {
  return *state_->waiting;
}

std::vector<std::string> Socket::receive(Seconds patience) {
  try {
    state_->socket.set(zmq::sockopt::rcvtimeo, static_cast<int>(1000 * patience.count()));
    return receive_parts(state_->socket, zmq::recv_flags::none);
  } catch (const zmq::error_t& error) {
    if (error.num() != EINTR) throw;
    return {};
  }
}

void Socket::subscribe(const std::string& start, bool wanted) {
  wanted ? state_->socket.set(zmq::sockopt::subscribe, start) : state_->socket.set(zmq::sockopt::unsubscribe, start);
}

int Socket::descriptor() const {
  return state_->socket.get(zmq::sockopt::fd);
}

}  // namespace fovea::wire
