// Times the pyramid and the sharing of the device, and prints JSON. views.py builds it, runs it and judges the figures.
// Usage: bench-device MODEL MODEL MODEL
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <future>
#include <list>
#include <random>

#include "postprocess/analyser.hpp"

namespace fovea {
namespace {

constexpr Size frame_size{1920, 1080};
constexpr Seconds window{3};

double ms_since(Clock::time_point start) {
  return 1000 * Seconds(Clock::now() - start).count();
}

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<size_t>(share * static_cast<double>(values.size() - 1)));
}

std::string noise() {
  std::string bytes(nv12_bytes(frame_size), 0);
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): the same picture on every run
  for (char& value : bytes) value = static_cast<char>(96 + (random() % 64));
  return bytes;
}

// With one frame all stays in the cache; with many it comes from memory.
std::string time_pyramid(size_t frames, bool planar) {
  const std::vector<std::string> sources(frames, noise());
  std::string copy = sources[0];
  const auto median_ms = [&](const auto& action) {
    std::vector<double> times(1000);
    for (size_t round = 0; double& time : times) {
      const auto start = Clock::now();
      action(sources[round++ % frames]);
      time = ms_since(start);
    }
    return quantile(times, 0.5);
  };
  const auto to_image = [&](const std::string& bytes) {
    const Image nv12 = nv12_image(bytes, frame_size, bt709);
    const auto* u = nv12.components[1].plane;
    const auto* v = u + (nv12_bytes(frame_size) / 6);
    return planar
               ? i420_image({nv12.components[0].plane, u, v}, frame_size, frame_size.width, frame_size.width / 2, bt709)
               : nv12;
  };
  const double copying =
      median_ms([&](const std::string& bytes) { std::memcpy(copy.data(), bytes.data(), bytes.size()); });
  const double levels = median_ms([&](const std::string& bytes) { std::ignore = Pyramid(to_image(bytes)).level(20); });
  return fmt::format(R"({{"format":"{}","frames":{},"memcpy_ms":{},"levels_ms":{}}})", planar ? "I420" : "NV12", frames,
                     copying, levels);
}

// Cameras that each send a frame as soon as the last is analysed, enough of them to fill the device.
class Load {
 public:
  Load(const std::string& model, std::map<std::string, std::string> entries, Image frame) : frame_(std::move(frame)) {
    entries["file"] = model;
    analyser_ = std::make_unique<Analyser>(Settings(analyser_keys(), entries));
    analyse();
  }

  Timing analyse() {
    FrameResult result;
    analyser_->analyse(std::make_shared<Pyramid>(frame_), result);
    return result.timing;
  }

  // Until the time, or the count of frames, is reached.
  void start(Seconds duration, int frames = INT32_MAX) {
    left_ = frames;
    for (int camera = 0; camera < 2 * usable_cpus(); ++camera) {
      cameras_.push_back(std::async(std::launch::async, [this, end = Clock::now() + duration] {
        std::vector<double> times;
        while (left_-- > 0) {
          const Timing timing = analyse();
          if (Clock::now() > end) break;
          times.push_back(1000 * (timing.sampling + timing.engine).count());
        }
        return times;
      }));
    }
  }

  // The time of each job on the device.
  std::vector<double> finish() {
    std::vector<double> times;
    for (auto& camera : std::exchange(cameras_, {})) std::ranges::copy(camera.get(), std::back_inserter(times));
    return times;
  }

  double finish_in_percent() {
    double total = 0;
    for (const double time : finish()) total += time;
    return total / 10 / window.count() / usable_cpus();
  }

 private:
  Image frame_;
  std::unique_ptr<Analyser> analyser_;
  std::atomic<int> left_ = 0;
  std::vector<std::future<std::vector<double>>> cameras_;
};

std::string time_shares(const std::string& first, const std::string& second, const Image& frame) {
  Load large(first, {{"group", "large"}, {"share", "70"}}, frame);
  Load small(second, {{"group", "small"}, {"share", "30"}}, frame);
  large.start(window);
  small.start(window);
  const std::array together{large.finish_in_percent(), small.finish_in_percent()};
  small.start(window);
  return fmt::format(R"({{"large":{},"small":{},"small_alone":{}}})", together[0], together[1],
                     small.finish_in_percent());
}

std::string time_priority(const std::string& first, const std::string& second, const Image& frame) {
  Load crowd(first, {}, frame);
  Load urgent(second, {{"priority", "255"}}, frame);
  crowd.start(window);
  std::vector<double> waits;
  for (const auto start = Clock::now(); Clock::now() - start < 0.9 * window;) {
    std::this_thread::sleep_for(std::chrono::microseconds(1000 + (waits.size() * 7919 % 9000)));
    waits.push_back(1000 * urgent.analyse().waiting.count());
  }
  const auto jobs = crowd.finish();
  return fmt::format(R"({{"median_wait_ms":{},"longest_wait_ms":{},"median_job_ms":{},"longest_job_ms":{}}})",
                     quantile(waits, 0.5), quantile(waits, 1), quantile(jobs, 0.5), quantile(jobs, 1));
}

std::string time_together(const std::vector<std::string>& models, const Image& frame) {
  constexpr int frames = 150;
  constexpr Seconds no_limit{1000};
  std::list<Load> loads;
  for (const auto& model : models) loads.emplace_back(model, std::map<std::string, std::string>{}, frame);
  std::vector<double> alone(5);
  std::vector<double> together(alone.size());
  for (size_t round = 0; round < alone.size(); ++round) {
    auto start = Clock::now();
    for (Load& load : loads) {
      load.start(no_limit, frames);
      load.finish();
    }
    alone[round] = ms_since(std::exchange(start, Clock::now()));
    for (Load& load : loads) load.start(no_limit, frames);
    for (Load& load : loads) load.finish();
    together[round] = ms_since(start);
  }
  return fmt::format(R"({{"alone_ms":{},"together_ms":{}}})", quantile(alone, 0.5), quantile(together, 0.5));
}

}  // namespace
}  // namespace fovea

int main(int argc, char** argv) try {
  using namespace fovea;  // NOLINT(google-build-using-namespace): for the functions above
  const std::vector<std::string> models(argv + 1, argv + argc);
  if (models.size() != 3) throw Error("usage: bench-device MODEL MODEL MODEL");
  const std::string bytes = noise();
  const Image frame = nv12_image(bytes, frame_size, bt709);
  fmt::print(R"({{"pyramid":[{},{},{},{}],"shares":{},"priority":{},"three":{}}})", time_pyramid(1, false),
             time_pyramid(1, true), time_pyramid(64, false), time_pyramid(64, true),
             time_shares(models[0], models[1], frame), time_priority(models[0], models[1], frame),
             time_together(models, frame));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
