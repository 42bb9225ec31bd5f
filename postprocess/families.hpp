#pragma once

#include <array>

#include "framework/model/family.hpp"

namespace fovea {

// Each is defined in the file of its name; YOLOv2 and v3 in darknet.cpp.
const Family& classifier_family();
const Family& ctc_family();
const Family& detr_family();
const Family& embedding_family();
const Family& end_to_end_family();
const Family& faster_rcnn_family();
const Family& fastestdet_family();
const Family& fcos_family();
const Family& horizon_rcnn_family();
const Family& nanodet_family();
const Family& parsing_family();
const Family& rpn_family();
const Family& rt_detr_family();
const Family& ssd_family();
const Family& yolov2_family();
const Family& yolov3_family();
const Family& yolov5_family();
const Family& yolov8_family();
const Family& yolox_family();
const Family& yunet_family();

inline Families all_families() {
  static const std::array families{
      &classifier_family(),  &ctc_family(),        &detr_family(),    &embedding_family(),    &end_to_end_family(),
      &faster_rcnn_family(), &fastestdet_family(), &fcos_family(),    &horizon_rcnn_family(), &nanodet_family(),
      &parsing_family(),     &rpn_family(),        &rt_detr_family(), &ssd_family(),          &yolov2_family(),
      &yolov3_family(),      &yolov5_family(),     &yolov8_family(),  &yolox_family(),        &yunet_family(),
  };
  return families;
}

}  // namespace fovea
