#include "pipelines/measure.hpp"

#include <algorithm>
#include <ctime>
#include <future>
#include <random>

#include "framework/model/feed.hpp"
#include "framework/support/error.hpp"

namespace fovea {
namespace {

class Stopwatch {
 public:
  [[nodiscard]] Seconds wall() const { return Clock::now() - wall_; }

  void finish(Measurement& measurement) const {
    measurement.wall = wall();
    measurement.cpu = Seconds(static_cast<double>(std::clock() - cpu_) / CLOCKS_PER_SEC);
    measurement.frames = static_cast<double>(measurement.latencies_ms.size());
    std::ranges::sort(measurement.latencies_ms);
  }

 private:
  Clock::time_point wall_ = Clock::now();
  std::clock_t cpu_ = std::clock();
};

double ms_since(Clock::time_point start) {
  return 1000 * Seconds(Clock::now() - start).count();
}

// Occupies one of the device's threads, and gives for each view the time of its run.
class EngineLoop final : public Task {
 public:
  EngineLoop(Model& model, const std::map<Size, int>& shapes, Seconds duration) {
    std::vector<std::shared_ptr<Request>> requests;
    std::vector<int> weights;
    const std::array<std::uint8_t, 6> pixels{40, 90, 200, 220, 130, 60};
    const Image ramp = bgr_image(pixels.data(), {2, 1}, pixels.size());
    for (const auto& [size, frames] : shapes) {
      requests.push_back(model.engine(size).borrow());
      const View view = fit_view(ramp.geometry, size, Fit::stretch, Align::center);
      for (int slot = 0; slot < model.batch(); ++slot) feed(ramp, view, model.recipe(), *requests.back(), slot);
      weights.push_back(frames);
    }
    loop_ = Loop([requests, weights, duration, batch = model.batch()] {
      std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): the same order on every run
      std::discrete_distribution<size_t> pick(weights.begin(), weights.end());
      std::vector<double> times;
      for (const Stopwatch watch; watch.wall() < duration;) {
        const auto start = Clock::now();
        requests[pick(random)]->run(batch, {});
        times.insert(times.end(), batch, ms_since(start));
      }
      return times;
    });
  }

  std::future<std::vector<double>> times() { return loop_.get_future(); }
  [[nodiscard]] bool ready() const override { return true; }
  // NOLINTNEXTLINE(bugprone-exception-escape): it runs once, and keeps what is thrown
  void run(Others /*others*/, const Placement& /*placement*/) noexcept override { loop_(); }

 private:
  using Loop = std::packaged_task<std::vector<double>()>;
  Loop loop_;
};

}  // namespace

double Measurement::percentile_ms(double percent) const {
  return latencies_ms[std::min(latencies_ms.size() - 1, static_cast<size_t>(frames * percent / 100))];
}

PipelineMeasurement measure_pipeline(Runner& runner, Seconds duration) {
  PipelineMeasurement measured;
  std::map<std::string, Seconds> last_times;
  double intervals = 0;
  std::string failure = "interrupted";
  const Stopwatch watch;
  const Runner::Observer observer{.result =
                                      [&](const FrameResult& result) {
                                        measured.latencies_ms.push_back(ms_since(result.arrived));
                                        measured.stages += result.timing;
                                        if (result.timing.views > 0) ++measured.shapes[result.timing.input];
                                        const auto previous = std::exchange(last_times[result.stream], result.time);
                                        if (result.frame == 0 || !result.file.empty()) return;
                                        measured.footage += result.time - previous;
                                        ++intervals;
                                      },
                                  .failure = [&](const std::string& message) { failure = message; },
                                  .tick = [&] { return watch.wall() < duration || measured.latencies_ms.empty(); }};
  do {
    if (const auto outcome = runner.run(observer); outcome.failed || outcome.interrupted) throw Error("{}", failure);
  } while (watch.wall() < duration);
  watch.finish(measured);
  if (intervals > 0) measured.footage *= measured.frames / intervals;
  return measured;
}

Measurement measure_engine(Model& model, const std::map<Size, int>& shapes, Seconds duration) {
  std::vector<std::shared_ptr<EngineLoop>> loops(model.scheduler()->threads());
  std::vector<std::future<std::vector<double>>> results;
  for (auto& loop : loops) {
    loop = std::make_shared<EngineLoop>(model, shapes, duration);
    results.push_back(loop->times());
  }
  Measurement measured;
  Scheduler::Lane lane(model.scheduler());
  const Stopwatch watch;
  lane.submit({loops.begin(), loops.end()});
  for (auto& result : results) std::ranges::copy(result.get(), std::back_inserter(measured.latencies_ms));
  watch.finish(measured);
  return measured;
}

}  // namespace fovea
