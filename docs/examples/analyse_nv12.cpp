// Finds the people in one raw NV12 picture and describes each: analyse_nv12 DETECTOR EMBEDDER PICTURE WIDTH HEIGHT
#include <cstdio>

#include "postprocess/analyser.hpp"

int main(int argc, char** argv) try {
  if (argc != 6) throw fovea::Error("usage: analyse_nv12 DETECTOR EMBEDDER PICTURE WIDTH HEIGHT");
  const std::string bytes = fovea::read_file(argv[3], 1'000'000'000);
  const fovea::Image image = fovea::nv12_image(bytes, {std::stoi(argv[4]), std::stoi(argv[5])}, fovea::bt601);

  fovea::Analyser people{{"file", argv[1]}, {"classes", "person"}};
  fovea::Analyser looks{{"file", argv[2]}, {"objects", "person"}};

  const auto pyramid = std::make_shared<fovea::Pyramid>(image);
  fovea::FrameResult result;
  people.analyse(pyramid, result);
  looks.analyse(pyramid, result);
  fmt::print("{}", fovea::json_line(result));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
