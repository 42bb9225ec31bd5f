#include "pipelines/checks.hpp"

#include <algorithm>

#include "framework/wire/socket.hpp"
#include "pipelines/api_access.hpp"
#include "pipelines/outputs.hpp"
#include "plugins/elements.hpp"
#include "plugins/source/connection.hpp"
#include "postprocess/decoder.hpp"
#include "postprocess/families.hpp"

namespace fovea {
namespace {

// Adds the file and line of a deployment to the mistakes that `action` finds.
template <typename Action>
auto placing_errors(const std::string& origin, const Action& action) {
  try {
    return action();
  } catch (const ConfigError& error) {
    if (!origin.contains(':')) throw;
    throw ConfigError("{}: {}", origin, error.what());
  }
}

std::vector<fs::path> files_of(const Settings& settings) {
  if (wire::is_endpoint(settings.text("uri"))) {
    if (!settings.flag("feedback")) throw ConfigError("an endpoint for `fovea send` needs `feedback`");
    wire::Socket::check(settings.text("uri"), settings);
    return {};
  }
  if (settings.flag("feedback") || !gst::is_camera(settings)) {
    std::vector<fs::path> files{gst::source_path(settings)};
    if (!settings.flag("feedback")) return files;
    const Playlist playlist = gst::feedback_playlist(settings);
    for (const auto& entry : playlist.entries()) files.push_back(entry.path);
    return files;
  }
  const gst::Camera camera(settings);
  if (camera.protocol == gst::Camera::Protocol::fragment) {
    gst::start_gstreamer();
    gst_object_unref(gst_object_ref_sink(gst::parse_fragment(camera.location)));
  }
  return camera.protocol == gst::Camera::Protocol::device ? std::vector<fs::path>{camera.location}
                                                          : std::vector<fs::path>{};
}

}  // namespace

std::vector<fs::path> check_source(const Deployment::Source& source) {
  const Settings& settings = source.settings;
  source_type(settings);
  return placing_errors(settings.origin(settings.has("pipeline") ? "pipeline" : "uri"),
                        [&] { return files_of(settings); });
}

Models check_deployment(Deployment& deployment) {
  Mistakes& mistakes = deployment.mistakes;
  std::vector<fs::path> taken;
  for (const auto& source : deployment.sources) {
    mistakes.attempt([&] { std::ranges::move(check_source(source), std::back_inserter(taken)); });
  }
  Models models;
  for (const auto& entry : deployment.models) {
    const Settings& settings = entry.second;
    mistakes.attempt([&] {
      const auto model = placing_errors(settings.origin("file"), [&] { return Model::open(settings, all_families()); });
      const Decoder checks_classes(*model, settings);
      taken.push_back(model->path());
      models[entry.first] = model;
    });
  }
  check_stages(deployment, models);
  check_outputs(deployment, std::move(taken));
  for (const auto& server : {deployment.api, deployment.view}) {
    if (server) mistakes.attempt([&] { const ApiAccess checks_keys(*server, deployment.folder); });
  }
  return models;
}

}  // namespace fovea
