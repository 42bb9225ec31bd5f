#include "pipelines/runner.hpp"

#include <fmt/ranges.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "pipelines/stream.hpp"
#include "pipelines/trigger.hpp"
#include "plugins/elements.hpp"

namespace fovea {
namespace {

constexpr Seconds tick_interval{0.1};
constexpr Seconds rate_interval{2};
constexpr Seconds replacing_patience{5};
constexpr Seconds stopping_patience{25};

// A camera holds six descriptors, the usual soft limit is 1024, and GLib aborts when it cannot get one.
void allow_many_open_files() {
  constexpr rlim_t enough = 65'536;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= enough) return;
  limit.rlim_cur = std::min(limit.rlim_max, enough);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Runner::Runner(Deployment deployment) : deployment_(std::move(deployment)), models_(check_deployment(deployment_)) {
  deployment_.mistakes.throw_if_any();
}

Runner::~Runner() = default;

void Runner::Outcome::add(const SourceReport& report) {
  dropped += report.dropped();
  for (const auto& [kind, status] : report.outputs) undelivered[kind] += status.dropped;
}

void Runner::note_wanted() {
  wanted_.clear();
  for (const auto& source : deployment_.sources) wanted_[source.name] = pipeline_signature(deployment_, source);
}

std::string Runner::replace(Deployment deployment) {
  Models models = check_deployment(deployment);
  deployment.mistakes.throw_if_any();
  outputs_ = open_outputs(deployment, outputs_);
  deployment_ = std::move(deployment);
  models_ = std::move(models);
  auto before = std::exchange(wanted_, {});
  note_wanted();
  std::map<std::string_view, std::vector<std::string>> changes;
  for (const auto& [name, signature] : wanted_) {
    const auto old = before.extract(name);
    if (!old || old.mapped() != signature) changes[old ? "restarted" : "added"].push_back(name);
  }
  for (const auto& [name, signature] : before) changes["removed"].push_back(name);
  std::string text;
  for (const auto& [change, names] : changes) text += fmt::format("; {} {}", change, fmt::join(names, ", "));
  return changes.empty() ? "no source has changed" : text.substr(2);
}

void Runner::put_source(const Deployment::Source& source) {
  Deployment changed = deployment_;
  const auto old = std::ranges::find(changed.sources, source.name, &Deployment::Source::name);
  (old != changed.sources.end() ? *old : changed.sources.emplace_back(source)) = source;
  check_source(source);
  check_stages(changed, models_);
  changed.mistakes.throw_if_any();
  deployment_ = std::move(changed);
  wanted_[source.name] = pipeline_signature(deployment_, source);
}

void Runner::remove_source(const std::string& name) {
  std::erase_if(deployment_.sources, [&](const Deployment::Source& source) { return source.name == name; });
  wanted_.erase(name);
}

std::vector<SourceReport> Runner::report() const {
  std::vector<SourceReport> reports;
  reports.reserve(deployment_.sources.size());
  for (const auto& source : deployment_.sources) {
    const auto stream = streams_.find(source.name);
    const bool runs = stream != streams_.end() && stream->second->signature() == wanted_.at(source.name) &&
                      (stopping_ || stream->second->failed() || !stream->second->finishing_for());
    reports.push_back(runs ? stream->second->report() : SourceReport{source.name, "connecting"});
  }
  return reports;
}

std::optional<Image> Runner::picture(const std::string& source) const {
  return streams_.contains(source) ? streams_.at(source)->picture() : std::nullopt;
}

// New streams wait a while for the old ones to go, since their groups may have had other shares.
bool Runner::reconcile(const Observer& observer, Outcome& outcome) {
  bool has_old = false;
  bool has_running = false;
  for (auto entry = streams_.begin(); entry != streams_.end();) {
    Stream& stream = *entry->second;
    const auto wanted = wanted_.find(entry->first);
    // One that was told to finish is old even if its source is wanted again. A file that fails finishes by itself.
    const bool was_given_up = stream.finishing_for() && !stream.failed();
    const bool is_old =
        wanted == wanted_.end() || wanted->second != stream.signature() || was_given_up || stream.is_due_again();
    if (is_old || stopping_) stream.finish();
    outcome.failed = outcome.failed || stream.failed() || stream.has_lost_output();
    has_old = has_old || (is_old && !stream.ended() && stream.finishing_for() < replacing_patience);
    has_running = has_running || !stream.ended();
    if (is_old && stream.ended()) outcome.add(stream.report());
    entry = is_old && stream.ended() ? streams_.erase(entry) : std::next(entry);
  }
  if (has_old || stopping_) return has_running;

  std::vector<Stream*> added;  // all exist before one starts, so that files divide the CPUs evenly
  for (const auto& source : deployment_.sources) {
    if (streams_.contains(source.name)) continue;
    added.push_back(streams_.emplace(source.name, std::make_unique<Stream>(deployment_, source, observer, context()))
                        .first->second.get());
  }
  std::ranges::for_each(added, &Stream::start);
  return added.empty() ? has_running : reconcile(observer, outcome);
}

Runner::Outcome Runner::run(const Observer& observer) {
  allow_many_open_files();
  gst::start_gstreamer();
  std::mutex mutex;  // lets one observer call run at a time
  const auto serialised = [&](const auto& call) {
    return [&](const auto&... arguments) {
      const std::scoped_lock lock(mutex);
      return call(arguments...);
    };
  };
  const Observer serial{serialised(observer.result),
                        serialised(observer.event),
                        observer.failure,
                        observer.warning,
                        serialised(observer.tick),
                        observer.stuck,
                        observer.news,
                        observer.consumer};
  g_main_context_push_thread_default(context());
  const std::shared_ptr<void> at_the_end(nullptr, [this](void* /*nothing*/) {
    streams_.clear();
    outputs_.clear();
    g_main_context_pop_thread_default(context());
  });
  outputs_ = open_outputs(deployment_, {});
  note_wanted();

  Outcome outcome;
  stopping_ = false;
  Clock::time_point deadline;
  const auto interrupt = [&] {
    deadline = Clock::now() +
               std::chrono::duration_cast<Clock::duration>(outcome.interrupted ? Seconds(1) : stopping_patience);
    stopping_ = outcome.interrupted = true;
  };
  const auto tick = [&] {
    if (outcome.interrupted && Clock::now() > deadline) observer.stuck();
    stopping_ = !serial.tick() || stopping_;
  };
  std::vector<Trigger> triggers;
  for (const int signal : {SIGINT, SIGTERM}) {
    if (observer.takes_signals) triggers.push_back(Trigger::on_signal(signal, context(), interrupt));
  }
  triggers.push_back(Trigger::every(tick_interval, context(), tick));
  triggers.push_back(Trigger::every(rate_interval, context(), [&] {
    for (auto& [name, stream] : streams_) stream->measure();
  }));
  while (reconcile(serial, outcome) || (deployment_.api && !stopping_)) g_main_context_iteration(context(), TRUE);
  for (const auto& [name, stream] : streams_) outcome.add(stream->report());
  return outcome;
}

}  // namespace fovea
