# Only the picture codecs are linked: all of OpenCV would take a tenth of a second to load.
opencv_all = dependency('opencv5', 'opencv4', include_type: 'system')
opencv = declare_dependency(
  dependencies: [
    opencv_all.partial_dependency(compile_args: true, includes: true),
    cpp.find_library('opencv_core'),
    cpp.find_library('opencv_imgcodecs'),
  ],
)

data_from_library = import('fs').relative_to(
  get_option('prefix') / get_option('datadir') / 'fovea',
  get_option('prefix') / get_option('libdir'),
)

libfovea = library(
  'fovea',
  'accuracy/box_ap.cpp',
  'accuracy/coco.cpp',
  'config/settings.cpp',
  'config/yaml.cpp',
  'image/container.cpp',
  'image/geometry.cpp',
  'image/image.cpp',
  'image/sample.cpp',
  'image/sample_kernels.cpp',
  'image/still.cpp',
  'image/view.cpp',
  'model/backend.cpp',
  'model/engine.cpp',
  'model/hugging_face.cpp',
  'model/input_shape.cpp',
  'model/job.cpp',
  'model/labels.cpp',
  'model/model.cpp',
  'model/model_file.cpp',
  'model/recipe.cpp',
  'model/recognise.cpp',
  'model/rewrite_check.cpp',
  'model/scheduler.cpp',
  'model/store.cpp',
  'result/json.cpp',
  'result/line_file.cpp',
  'result/result.cpp',
  'support/download.cpp',
  'support/files.cpp',
  'support/system.cpp',
  'support/text.cpp',
  'tensor/table.cpp',
  'tensor/tensor.cpp',
  cpp_args: '-DFOVEA_DATA_FROM_LIBRARY="@0@"'.format(data_from_library),
  include_directories: root_include,
  dependencies: [
    dependency('dl'),
    dependency('libcrypto', include_type: 'system'),
    dependency('libcurl', include_type: 'system'),
    dependency('threads'),
    fmt,
    highway,
    json,
    opencv,
    yaml,
  ],
  install: true,
)
fovea = declare_dependency(
  link_with: libfovea,
  include_directories: root_include,
  dependencies: [dependency('threads'), fmt],
)

backends = []
subdir('backends/openvino')
