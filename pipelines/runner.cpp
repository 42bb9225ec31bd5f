#include "pipelines/runner.hpp"

#include <glib-unix.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <mutex>

#include "framework/result/line_file.hpp"
#include "framework/support/error.hpp"
#include "pipelines/stage_check.hpp"
#include "pipelines/stream.hpp"
#include "plugins/elements.hpp"
#include "postprocess/decoder.hpp"
#include "postprocess/families.hpp"

namespace fovea {
namespace {

constexpr guint tick_ms = 100;

// Sets `flag` whenever `source` fires.
void raise_on(GSource* source, GMainContext* context, bool& flag) {
  const GSourceFunc raise = [](gpointer raised) -> gboolean { return *static_cast<bool*>(raised) = true; };
  g_source_set_callback(source, raise, &flag, nullptr);
  g_source_attach(source, context);
  g_source_unref(source);
}

// Adds the file and line of a deployment to the mistakes that `action` finds.
template <typename Action>
void placing_errors(const std::string& origin, const Action& action) {
  try {
    action();
  } catch (const ConfigError& error) {
    if (origin.find(':') == std::string::npos) throw;
    throw ConfigError("{}: {}", origin, error.what());
  }
}

}  // namespace

Runner::Runner(Deployment deployment) : deployment_(std::move(deployment)) {
  std::vector<fs::path> inputs;
  for (const auto& source : deployment_.sources) {
    placing_errors(source.settings.origin("uri"), [&] {
      inputs.push_back(gst::source_path(source.settings));
      if (source.settings.flag("feedback")) gst::feedback_playlist(source.settings);
    });
    source_type(source.settings);
  }
  for (const auto& entry : deployment_.models) {
    const Settings& settings = entry.second;
    placing_errors(settings.origin("file"), [&] { models_[entry.first] = Model::open(settings, all_families()); });
    const Decoder checks_classes(*models_[entry.first], settings);
    inputs.push_back(models_[entry.first]->path());
  }
  check_stages(deployment_, models_);
  check_outputs(std::move(inputs));
}

void Runner::check_outputs(std::vector<fs::path> taken) const {
  for (const auto& output : deployment_.outputs) {
    const auto& location = output.settings.text("location");
    if (location == "-") continue;
    const auto path = fs::absolute(location).lexically_normal();
    const auto is_same = [&](const fs::path& other) { return same_file(path, other); };
    if (std::ranges::any_of(taken, is_same)) {
      throw ConfigError("{}: {} is also a source, a model or another output", output.settings.origin("location"),
                        location);
    }
    if (!fs::is_directory(path.parent_path()))
      throw ConfigError("cannot write {}: its folder does not exist", location);
    taken.push_back(path);
  }
}

Runner::Outcome Runner::run(const Observer& observer) {
  gst::start_gstreamer();
  // Held here, so that a stream that starts after another has ended adds to the file and does not replace it.
  std::vector<std::shared_ptr<LineFile>> files;
  files.reserve(deployment_.outputs.size());
  for (const auto& output : deployment_.outputs) files.push_back(LineFile::open(output.settings.text("location")));

  std::mutex mutex;  // lets one observer call run at a time
  Observer serial = observer;
  serial.result = [&](const FrameResult& result) {
    const std::scoped_lock lock(mutex);
    observer.result(result);
  };

  Outcome outcome;
  bool ticked = false;
  const std::unique_ptr<GMainContext, decltype(&g_main_context_unref)> context(g_main_context_new(),
                                                                               g_main_context_unref);
  raise_on(g_timeout_source_new(tick_ms), context.get(), ticked);
  for (const int signal : {SIGINT, SIGTERM})
    raise_on(g_unix_signal_source_new(signal), context.get(), outcome.interrupted);

  std::list<Stream> streams;
  for (const auto& source : deployment_.sources) streams.emplace_back(deployment_, source, serial, context.get());
  for (auto& stream : streams) stream.start();
  while (!std::ranges::all_of(streams, &Stream::ended)) {
    g_main_context_iteration(context.get(), TRUE);
    bool stopping = outcome.interrupted;
    if (std::exchange(ticked, false)) {
      const std::scoped_lock lock(mutex);
      stopping = !observer.tick() || stopping;
    }
    if (stopping) std::ranges::for_each(streams, &Stream::finish);
  }
  outcome.failed = std::ranges::any_of(streams, &Stream::failed);
  return outcome;
}

}  // namespace fovea
