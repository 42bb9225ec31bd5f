#include "pipelines/api.hpp"

#include <libsoup/soup.h>

#include <nlohmann/json.hpp>

#include "framework/image/still.hpp"
#include "framework/support/limits.hpp"
#include "framework/support/text.hpp"
#include "framework/wire/socket.hpp"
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
  Json outputs = Json::array();
  for (const auto& [kind, status] : report.outputs)
    outputs.push_back({{"kind", kind}, {"up", status.is_up()}, {"dropped", status.dropped}});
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
          {"recording_up", report.counts.records ? Json(*report.counts.records) : Json()},
          {"settings", settings},
          {"stages", stages},
          {"outputs", outputs}};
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

Api::Api(Runner& runner, const Settings& settings, std::function<void(const std::string&)> log)
    : runner_(runner),
      log_(std::move(log)),
      server_(settings, runner.deployment().folder, runner.context(),
              {"the API", [](std::string_view path) { return path == "/healthz" || path == "/readyz"; },
               std::bind_front(&Api::route, this)}) {}

Reply Api::route(std::string_view method, std::string_view path, const std::string& body) {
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

Reply Api::serve_source(std::string_view method, const std::string& name, const std::string& body) {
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

Reply Api::put_source(const std::string& name, const std::string& body) {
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
  if (wire::is_endpoint(settings.text("uri"))) throw ConfigError("an endpoint may stand only in the deployment's file");
  if (!gst::is_camera(settings)) {
    const gst::Ref<gchar> file(g_filename_from_uri(settings.text("uri").c_str(), nullptr, nullptr));
    const fs::path path = file ? file.get() : settings.text("uri");
    server_.access().check_path(path);
    for (const auto& still : settings.list("files")) server_.access().check_path(path / still);
    for (const auto& still : fs::is_directory(path) ? list_files(path, is_still) : std::vector<fs::path>{})
      server_.access().check_path(still);
  } else if (settings.flag("feedback")) {
    throw ConfigError("`feedback` is for files");
  }
  for (const auto& file : check_source(source)) server_.access().check_path(file);

  runner_.put_source(source);
  own_sources_.insert(name);
  log_(fmt::format("{}: {} through the API", name, is_new ? "added" : "set"));
  return {is_new ? SOUP_STATUS_CREATED : SOUP_STATUS_OK, text_of(describe_sources(runner_, name))};
}

Reply Api::snapshot(const std::string& name) const {
  if (!has_source(name)) return refusal(SOUP_STATUS_NOT_FOUND, "there is no such source");
  const auto picture = runner_.picture(name);
  if (!picture) return refusal(SOUP_STATUS_SERVICE_UNAVAILABLE, "no frames are coming from it");
  return {SOUP_STATUS_OK, encode_jpeg(*picture, picture->geometry.upright()), "image/jpeg"};
}

// A camera that is down is the camera's trouble, and no reason to take the machine out of service.
Reply Api::readiness() const {
  const auto reports = runner_.report();
  const bool has_failed = std::ranges::count(reports, "failed", &SourceReport::state) > 0;
  const char* status = runner_.stopping() ? "stopping" : (has_failed ? "a source has failed" : "ready");
  return {runner_.stopping() || has_failed ? SOUP_STATUS_SERVICE_UNAVAILABLE : SOUP_STATUS_OK,
          text_of({{"status", status}})};
}

}  // namespace fovea
