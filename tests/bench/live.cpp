// Times the tracker and the painter, and prints the figures as JSON for tests/bench/live.py.
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "framework/draw/painter.hpp"
#include "framework/tracking/tracks.hpp"

namespace fovea {
namespace {

constexpr Size frame_size{1920, 1080};
constexpr int frames = 300;

// People who walk about, of whom a tenth are missed or weak on each frame. Together they cover a fifth of the picture.
class Crowd {
 public:
  explicit Crowd(int count) : random_(count), height_(std::sqrt(1e6F / static_cast<float>(count))) {
    for (int i = 0; i < count; ++i)
      walkers_.push_back(
          {between(0, 1920), between(0, 1080), between(-1, 1) * height_ / 30, between(-1, 1) * height_ / 60});
  }

  FrameResult next(bool all_seen = false) {
    FrameResult result{.frame = frame_, .time = Seconds(frame_ / 25.0), .size = frame_size};
    ++frame_;
    for (auto& [x, y, across, down] : walkers_) {
      x += across = x < 0 ? std::abs(across) : (x > 1920 ? -std::abs(across) : across);
      y += down = y < 0 ? std::abs(down) : (y > 1080 ? -std::abs(down) : down);
      const float luck = all_seen ? 1 : between(0, 1);
      const Box box =
          Box::centred(x + (height_ * between(-0.02F, 0.02F)), y, 0.4F * height_, height_ * between(0.95F, 1.05F));
      if (luck > 0.05F)
        (luck > 0.1F ? result.objects : result.weak)
            .push_back({.box = box, .score = luck > 0.1F ? 0.85F : 0.3F, .label = "person"});
    }
    return result;
  }

 private:
  float between(float low, float high) { return std::uniform_real_distribution(low, high)(random_); }

  std::minstd_rand random_;
  float height_;
  int frame_ = 0;
  std::vector<std::array<float, 4>> walkers_;
};

// `step` makes a frame ready, and returns the work to time.
template <typename Step>
double median_ms(const Step& step) {
  std::vector<double> times;
  for (int frame = 0; frame < frames; ++frame) {
    auto work = step();
    const auto start = Clock::now();
    work();
    times.push_back(1000 * Seconds(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[frames / 2];
}

double tracking_ms(int count, const Image* picture) {
  Crowd crowd(count);
  Tracks tracks(Settings(track_keys(), {{"pictures", "false"}}));
  FrameResult result;
  return median_ms([&] {
    result = crowd.next();
    return [&] { tracks.follow(result, {frame_size}, picture); };
  });
}

double drawing_ms(const Image& picture, bool tracked) {
  Crowd crowd(20);
  Tracks tracks{Settings(track_keys())};
  Painter painter;
  FrameResult result;
  return median_ms([&] {
    result = crowd.next(true);
    if (tracked) tracks.follow(result, {frame_size});
    return [&] {
      Canvas canvas(picture);
      painter.draw(canvas, result);
    };
  });
}

}  // namespace
}  // namespace fovea

int main() {  // NOLINT(bugprone-exception-escape): a failure is to end the benchmark
  using namespace fovea;
  std::string pixels(nv12_bytes(frame_size), 'x');
  const Image picture = nv12_image(pixels, frame_size, bt709);
  fmt::print(R"({{"100":{},"1000":{},"100 with pixels":{},"1000 with pixels":{},"boxes":{},"boxes with trails":{}}})",
             tracking_ms(100, nullptr), tracking_ms(1000, nullptr), tracking_ms(100, &picture),
             tracking_ms(1000, &picture), drawing_ms(picture, false), drawing_ms(picture, true));
}
