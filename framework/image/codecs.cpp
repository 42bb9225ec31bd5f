#include "framework/image/codecs.hpp"

#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>

#include "framework/support/error.hpp"

namespace fovea {
namespace {

Image decode(std::string& bytes) {
  const auto pixels = std::make_shared<cv::Mat>();
  try {
    *pixels = cv::imdecode(cv::Mat(1, static_cast<int>(bytes.size()), CV_8U, bytes.data()), cv::IMREAD_COLOR);
  } catch (const cv::Exception& error) {
    throw Error("cannot decode the picture: {}", error.err);
  }
  if (pixels->empty()) throw Error("the file is damaged, or is not a JPEG, PNG, BMP, WebP or TIFF picture");
  Image image = bgr_image(pixels->data, {pixels->cols, pixels->rows}, static_cast<std::ptrdiff_t>(pixels->step[0]));
  image.owner = pixels;
  return image;
}

std::string encode(const std::uint8_t* pixels, Size size, const char* ending) {
  std::vector<std::uint8_t> bytes;
  cv::imencode(ending, cv::Mat(size.height, size.width, CV_8UC3, const_cast<std::uint8_t*>(pixels)), bytes, {});
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

const Codecs* fovea_codecs() {
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  static const Codecs codecs{decode, encode};
  return &codecs;
}

}  // namespace fovea
