// Classifies one raw NV12 picture with an ImageNet model: classify_nv12 MODEL PICTURE WIDTH HEIGHT
#include <algorithm>
#include <cstdio>

#include "framework/runtime/run.hpp"

int main(int argc, char** argv) try {
  if (argc != 5) throw fovea::Error("usage: classify_nv12 MODEL PICTURE WIDTH HEIGHT");
  const std::string bytes = fovea::read_file(argv[2], 1'000'000'000);
  const fovea::Image image = fovea::nv12_image(bytes, {std::stoi(argv[3]), std::stoi(argv[4])}, fovea::bt601);

  fovea::Run run(fovea::Pack::load(argv[1]).net());
  const fovea::PixelFormat imagenet{
      .scale = 1.0F / 255, .mean = {0.485, 0.456, 0.406}, .deviation = {0.229, 0.224, 0.225}};
  run.set(0, image, {.pixels = imagenet, .fit = fovea::Fit::crop, .zoom = 0.875});

  const std::vector<float> logits = fovea::real_values(run.run().at(0));
  const auto best = std::ranges::max_element(logits);
  fmt::print("class {}, logit {:.2f}\n", best - logits.begin(), *best);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
