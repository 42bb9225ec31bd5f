libpostprocess = library(
  'fovea-postprocess',
  'boxes.cpp',
  'detector.cpp',
  'detr.cpp',
  'end_to_end.cpp',
  'grids.cpp',
  'heads.cpp',
  'nms.cpp',
  'ultralytics.cpp',
  'yolov5.cpp',
  'yolov8.cpp',
  'yolox.cpp',
  dependencies: [fovea, yaml],
  install: true,
  install_rpath: '$ORIGIN',
)
postprocess = declare_dependency(link_with: libpostprocess, dependencies: fovea)
