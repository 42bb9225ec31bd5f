#include "pipelines/api.hpp"

#include <libsoup/soup.h>

#include <nlohmann/json.hpp>

#include "framework/image/still.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/secrets.hpp"
#include "framework/support/text.hpp"
#include "pipelines/schema.hpp"
#include "plugins/elements.hpp"
#include "plugins/source/camera.hpp"

namespace fovea {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view sources_path = "/v1/sources";
constexpr size_t longest_name = 200;
constexpr int most_brackets = 1000;  // which bounds its nesting

std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json describe(const Deployment::Source& source, const SourceReport& report) {
  Json settings = Json::object();
  for (const auto& [name, entry] : source.settings.entries())
    settings[name] = source.settings.find_key(name)->shown(entry.text);
  Json stages = Json::array();
  for (const auto& stage : report.stages) {
    stages.push_back({{"model", stage.name},
                      {"frames", stage.counts.frames},
                      {"dropped", stage.counts.dropped},
                      {"fps", stage.fps},
                      {"delay", stage.delay.count()},
                      {"share", stage.share}});
  }
  return {{"name", source.name},
          {"state", report.state},
          {"reason", report.counts.reason},
          {"frames", report.frames},
          {"fps", report.fps},
          {"delay", report.delay.count()},
          {"dropped", report.dropped()},
          {"lost_packets", report.counts.lost_packets},
          {"reconnects", report.counts.reconnects},
          {"time_jumps", report.counts.jumps},
          {"settings", settings},
          {"stages", stages}};
}

// All of them, or the one of that name.
Json describe_sources(const Runner& runner, const std::string& name = {}) {
  const auto reports = runner.report();
  Json all = Json::array();
  for (size_t i = 0; const auto& source : runner.deployment().sources) {
    if (name.empty() || source.name == name) all.push_back(describe(source, reports[i]));
    ++i;
  }
  return name.empty() ? all : all.at(0);
}

}  // namespace

// libsoup's side: it turns strangers away by their headers, before it reads a body.
struct Api::Server {
  std::unique_ptr<SoupServer, decltype(&g_object_unref)> soup{soup_server_new("raw-paths", TRUE, nullptr),
                                                              g_object_unref};

  static void send(SoupServerMessage* message, const Reply& reply) {
    soup_server_message_set_status(message, reply.status, nullptr);
    SoupMessageHeaders* headers = soup_server_message_get_response_headers(message);
    soup_message_headers_replace(headers, "Cache-Control", "no-store");
    soup_message_headers_replace(headers, "X-Content-Type-Options", "nosniff");
    if (reply.status == SOUP_STATUS_UNAUTHORIZED) soup_message_headers_replace(headers, "WWW-Authenticate", "Bearer");
    if (!reply.body.empty())
      soup_server_message_set_response(message, reply.type, SOUP_MEMORY_COPY, reply.body.data(), reply.body.size());
  }

  static std::optional<Reply> objection(const ApiAccess& access, SoupMessageHeaders* headers, std::string_view path) {
    const auto header = [&](const char* name) { return soup_message_headers_get_one(headers, name); };
    if (!access.accepts_host(header("Host")))
      return refusal(SOUP_STATUS_FORBIDDEN, "that name is not among the API's `hosts`");
    if (!ApiAccess::accepts_origin(header("Origin"), header("Host")))
      return refusal(SOUP_STATUS_FORBIDDEN, "pages from other origins may not call the API");
    if (path != "/healthz" && path != "/readyz" && !access.accepts_token(header("Authorization"))) {
      return refusal(SOUP_STATUS_UNAUTHORIZED, "give the API's token as 'Authorization: Bearer TOKEN'");
    }
    if (soup_message_headers_get_encoding(headers) == SOUP_ENCODING_CHUNKED)
      return refusal(SOUP_STATUS_LENGTH_REQUIRED, "a body needs a Content-Length");
    if (std::cmp_greater(soup_message_headers_get_content_length(headers), limits::request_bytes)) {
      return refusal(SOUP_STATUS_REQUEST_ENTITY_TOO_LARGE,
                     fmt::format("a body may have {} bytes", limits::request_bytes));
    }
    return std::nullopt;
  }

  static void screen(SoupServer* /*server*/, SoupServerMessage* message, const char* path, GHashTable* /*query*/,
                     gpointer api) {
    const auto reply =
        objection(static_cast<Api*>(api)->access_, soup_server_message_get_request_headers(message), path);
    if (!reply) return;
    soup_message_body_set_accumulate(soup_server_message_get_request_body(message), FALSE);
    send(message, *reply);
  }

  static void serve(SoupServer* /*server*/, SoupServerMessage* message, const char* path, GHashTable* /*query*/,
                    gpointer api) {
    const SoupMessageBody* body = soup_server_message_get_request_body(message);
    try {
      send(message, static_cast<Api*>(api)->route(soup_server_message_get_method(message), path,
                                                  {body->data, body->data + body->length}));
    } catch (const ConfigError& error) {
      send(message, refusal(SOUP_STATUS_BAD_REQUEST, error.what()));
    } catch (const std::exception& error) {
      send(message, refusal(SOUP_STATUS_INTERNAL_SERVER_ERROR, error.what()));
    }
  }
};

Api::Api(Runner& runner, const Settings& settings, std::function<void(const std::string&)> log)
    : runner_(runner),
      access_(settings, runner.deployment().folder),
      log_(std::move(log)),
      server_(std::make_unique<Server>()) {
  SoupServer* soup = server_->soup.get();
  soup_server_add_early_handler(soup, nullptr, Server::screen, this, nullptr);
  soup_server_add_handler(soup, nullptr, Server::serve, this, nullptr);
  const std::unique_ptr<GSocketAddress, decltype(&g_object_unref)> address(
      g_inet_socket_address_new_from_string(access_.address().c_str(), access_.port()), g_object_unref);
  GError* failure = nullptr;
  g_main_context_push_thread_default(runner.context());
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): no options
  soup_server_listen(soup, address.get(), {}, &failure);
  g_main_context_pop_thread_default(runner.context());
  if (const gst::Ref<GError> error{failure})
    throw ConfigError("{}: the API cannot listen: {}", settings.origin("listen"), error->message);
  GSList* uris = soup_server_get_uris(soup);
  url_ = gst::Ref<gchar>(g_uri_to_string(static_cast<GUri*>(uris->data))).get();
  g_slist_free_full(uris, [](gpointer uri) { g_uri_unref(static_cast<GUri*>(uri)); });
}

Api::~Api() {
  soup_server_disconnect(server_->soup.get());
}

Api::Reply Api::refusal(unsigned status, const std::string& reason) {
  return {status, text_of({{"error", hide_secrets(reason)}})};
}

Api::Reply Api::route(std::string_view method, std::string_view path, const std::string& body) {
  const bool reads = method == "GET" || method == "HEAD";
  if (path.starts_with(sources_path) && path.substr(sources_path.size()).starts_with('/')) {
    const auto parts = split(path.substr(sources_path.size()), "/");
    const gst::Ref<gchar> name(parts.empty() ? nullptr : g_uri_unescape_string(parts[0].c_str(), nullptr));
    if (name && parts.size() == 1) return serve_source(reads ? "GET" : method, name.get(), body);
    if (name && parts.size() == 2 && parts[1] == "snapshot" && reads) return snapshot(name.get());
  }
  const std::map<std::string_view, std::function<Reply()>> pages{
      {sources_path, [&] { return Reply{SOUP_STATUS_OK, text_of(describe_sources(runner_))}; }},
      {"/healthz", [] { return Reply{SOUP_STATUS_OK, text_of({{"status", "alive"}})}; }},
      {"/readyz", [&] { return readiness(); }},
      {"/metrics",
       [&] {
         return Reply{SOUP_STATUS_OK, metrics_text(runner_.report()), "text/plain; version=0.0.4; charset=utf-8"};
       }},
      {"/openapi.json", [] { return Reply{SOUP_STATUS_OK, openapi_text()}; }}};
  if (!pages.contains(path)) return refusal(SOUP_STATUS_NOT_FOUND, "there is no such path; see /openapi.json");
  return reads ? pages.at(path)() : refusal(SOUP_STATUS_METHOD_NOT_ALLOWED, "this path takes GET");
}

bool Api::has_source(const std::string& name) const {
  return std::ranges::count(runner_.deployment().sources, name, &Deployment::Source::name) > 0;
}

Api::Reply Api::serve_source(std::string_view method, const std::string& name, const std::string& body) {
  if (method == "PUT") return put_source(name, body);
  if (method == "DELETE") {
    if (has_source(name)) log_(name + ": removed through the API");
    runner_.remove_source(name);
    own_sources_.erase(name);
    return {SOUP_STATUS_NO_CONTENT};
  }
  if (method != "GET") return refusal(SOUP_STATUS_METHOD_NOT_ALLOWED, "a source takes GET, PUT and DELETE");
  if (!has_source(name)) return refusal(SOUP_STATUS_NOT_FOUND, "there is no such source");
  return {SOUP_STATUS_OK, text_of(describe_sources(runner_, name))};
}

Api::Reply Api::put_source(const std::string& name, const std::string& body) {
  const auto is_control = [](unsigned char letter) { return std::iscntrl(letter) != 0; };
  if (name.size() > longest_name || !g_utf8_validate(name.c_str(), -1, nullptr) ||
      std::ranges::any_of(name, is_control)) {
    throw ConfigError("a name is up to {} bytes of UTF-8, without control characters", longest_name);
  }
  const bool is_new = !has_source(name);
  if (is_new && runner_.deployment().sources.size() >= limits::most_sources)
    throw ConfigError("there are {} sources already", limits::most_sources);
  if (std::ranges::count(body, '[') + std::ranges::count(body, '{') > most_brackets)
    throw ConfigError("a body may have {} brackets", most_brackets);
  // YAML reads all of JSON but its surrogate pairs.
  const auto source = read_request(name, Json::accept(body) ? text_of(Json::parse(body)) : body, runner_.deployment());

  // Paths are vetted before they are looked at, so that a caller learns nothing of other files.
  const Settings& settings = source.settings;
  if (!gst::is_camera(settings)) {
    const gst::Ref<gchar> file(g_filename_from_uri(settings.text("uri").c_str(), nullptr, nullptr));
    const fs::path path = file ? file.get() : settings.text("uri");
    access_.check_path(path);
    for (const auto& still : settings.list("files")) access_.check_path(path / still);
    for (const auto& still : fs::is_directory(path) ? list_files(path, is_still) : std::vector<fs::path>{})
      access_.check_path(still);
  } else if (settings.flag("feedback")) {
    throw ConfigError("`feedback` is for files");
  }
  for (const auto& file : check_source(source)) access_.check_path(file);

  runner_.put_source(source);
  own_sources_.insert(name);
  log_(fmt::format("{}: {} through the API", name, is_new ? "added" : "set"));
  return {is_new ? SOUP_STATUS_CREATED : SOUP_STATUS_OK, text_of(describe_sources(runner_, name))};
}

Api::Reply Api::snapshot(const std::string& name) const {
  if (!has_source(name)) return refusal(SOUP_STATUS_NOT_FOUND, "there is no such source");
  const auto picture = runner_.picture(name);
  if (!picture) return refusal(SOUP_STATUS_SERVICE_UNAVAILABLE, "no frames are coming from it");
  return {SOUP_STATUS_OK, encode_jpeg(*picture, picture->geometry.upright()), "image/jpeg"};
}

// A camera that is down is the camera's trouble, and no reason to take the machine out of service.
Api::Reply Api::readiness() const {
  const auto reports = runner_.report();
  const bool has_failed = std::ranges::count(reports, "failed", &SourceReport::state) > 0;
  const char* status = runner_.stopping() ? "stopping" : (has_failed ? "a source has failed" : "ready");
  return {runner_.stopping() || has_failed ? SOUP_STATUS_SERVICE_UNAVAILABLE : SOUP_STATUS_OK,
          text_of({{"status", status}})};
}

}  // namespace fovea
