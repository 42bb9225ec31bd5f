#pragma once

#include <array>

#include "framework/model/family.hpp"

namespace fovea {

// Each is defined in the file of its name.
const Family& detr_family();
const Family& end_to_end_family();
const Family& yolov5_family();
const Family& yolov8_family();
const Family& yolox_family();

inline Families all_families() {
  static const std::array families{&yolox_family(), &yolov5_family(), &yolov8_family(), &end_to_end_family(),
                                   &detr_family()};
  return families;
}

}  // namespace fovea
