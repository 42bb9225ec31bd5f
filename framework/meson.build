data_from_library = run_command(
  path_between,
  get_option('prefix') / get_option('libdir'),
  get_option('prefix') / get_option('datadir') / 'fovea',
  check: true,
).stdout().strip()

# Highway includes each of these once for every instruction set, so they cannot be compiled together.
kernels = static_library(
  'kernels',
  'image/resize_kernels.cpp',
  'image/sample_kernels.cpp',
  'tensor/table_kernels.cpp',
  include_directories: root_include,
  override_options: ['unity=off'],
  dependencies: [fmt, highway],
)

libfovea = library(
  'fovea',
  'accuracy/agreement.cpp',
  'accuracy/class_list.cpp',
  'accuracy/coco_ap.cpp',
  'accuracy/coco_file.cpp',
  'accuracy/data_set.cpp',
  'accuracy/label_files.cpp',
  'accuracy/log.cpp',
  'accuracy/masks.cpp',
  'accuracy/mean_iou.cpp',
  'accuracy/mot_file.cpp',
  'accuracy/mot_score.cpp',
  'accuracy/report.cpp',
  'accuracy/report_html.cpp',
  'accuracy/score.cpp',
  'accuracy/top_k.cpp',
  'accuracy/voc_ap.cpp',
  'accuracy/voc_file.cpp',
  'accuracy/yolo_file.cpp',
  'config/settings.cpp',
  'config/yaml.cpp',
  'draw/blur.cpp',
  'draw/canvas.cpp',
  'draw/painter.cpp',
  'effort/attention.cpp',
  'effort/changes.cpp',
  'effort/vigil.cpp',
  'image/colour_map.cpp',
  'image/container.cpp',
  'image/geometry.cpp',
  'image/image.cpp',
  'image/indexed_png.cpp',
  'image/pixel_pool.cpp',
  'image/playlist.cpp',
  'image/pyramid.cpp',
  'image/resize.cpp',
  'image/sample.cpp',
  'image/sample_yuv.cpp',
  'image/scaler.cpp',
  'image/still.cpp',
  'image/view.cpp',
  'model/archive.cpp',
  'model/backend.cpp',
  'model/devices.cpp',
  'model/diagnosis.cpp',
  'model/dump.cpp',
  'model/engine.cpp',
  'model/feed.cpp',
  'model/graph.cpp',
  'model/hugging_face.cpp',
  'model/input_shape.cpp',
  'model/job.cpp',
  'model/labels.cpp',
  'model/model.cpp',
  'model/model_file.cpp',
  'model/model_info.cpp',
  'model/pass.cpp',
  'model/placement.cpp',
  'model/ports.cpp',
  'model/recipe.cpp',
  'model/recognise.cpp',
  'model/rewrite_check.cpp',
  'model/scheduler.cpp',
  'model/scripts.cpp',
  'model/shares.cpp',
  'model/store.cpp',
  'model/vendor_library.cpp',
  'model/view_plan.cpp',
  'post/courier.cpp',
  'result/best_view.cpp',
  'result/json.cpp',
  'result/line_file.cpp',
  'result/mask.cpp',
  'result/result.cpp',
  'result/rle.cpp',
  'runtime/net.cpp',
  'runtime/run.cpp',
  'support/download.cpp',
  'support/files.cpp',
  'support/memory_files.cpp',
  'support/program.cpp',
  'support/protobuf.cpp',
  'support/secrets.cpp',
  'support/shelf.cpp',
  'support/system.cpp',
  'support/text.cpp',
  'support/timeline.cpp',
  'support/worker.cpp',
  'tensor/convert.cpp',
  'tensor/table.cpp',
  'tensor/tensor.cpp',
  'tracking/answers.cpp',
  'tracking/assignment.cpp',
  'tracking/colours.cpp',
  'tracking/patch.cpp',
  'tracking/schedule.cpp',
  'tracking/tracker.cpp',
  'tracking/tracks.cpp',
  'video/packet_ring.cpp',
  'zones/outline.cpp',
  'zones/zones.cpp',
  link_whole: kernels,
  cpp_args: '-DFOVEA_DATA_FROM_LIBRARY="@0@"'.format(data_from_library),
  cpp_pch: '../pch/standard.hpp',
  include_directories: root_include,
  dependencies: [
    dependency('dl'),
    dependency('libarchive', include_type: 'system'),
    dependency('libcrypto', include_type: 'system'),
    dependency('libcurl', include_type: 'system'),
    dependency('libpng', include_type: 'system'),
    dependency('pugixml', include_type: 'system'),
    dependency('simdjson', include_type: 'system'),
    dependency('threads'),
    fmt,
    highway,
    json,
    yaml,
  ],
  install: true,
)
fovea = declare_dependency(
  link_with: libfovea,
  include_directories: root_include,
  dependencies: [dependency('threads'), fmt],
)

# A board that is given raw frames and draws no text can do without these two.
opencv = dependency('opencv5', 'opencv4', include_type: 'system', required: has_gstreamer)
if opencv.found()
  codecs = shared_module(
    'fovea-codecs',
    'image/codecs.cpp',
    # Only the picture codecs are linked: all of OpenCV would take a tenth of a second to load.
    dependencies: [
      fovea,
      opencv.partial_dependency(compile_args: true, includes: true),
      cpp.find_library('opencv_core'),
      cpp.find_library('opencv_imgcodecs'),
    ],
    install: true,
    install_rpath: '$ORIGIN',
  )
endif

pango = dependency('pangocairo', include_type: 'system', required: has_gstreamer)
if pango.found()
  lettering = shared_module(
    'fovea-lettering',
    'draw/lettering.cpp',
    dependencies: [pango, fovea],
    install: true,
    install_rpath: '$ORIGIN',
  )
endif

# What needs media and network libraries stands apart, so that a program on a board can do without them.
if has_gstreamer
  subdir('wire')
  libav = []
  foreach name : ['libavcodec', 'libavformat', 'libavutil']
    libav += dependency(name, include_type: 'system')
  endforeach
  liboutputs = library(
    'fovea-outputs',
    'post/mqtt.cpp',
    'post/webhook.cpp',
    'video/encoder.cpp',
    'video/packet_decoder.cpp',
    'video/recorder.cpp',
    'video/video_writer.cpp',
    'wire/inbox.cpp',
    'wire/message.cpp',
    'wire/publisher.cpp',
    'wire/socket.cpp',
    'wire/subscriber.cpp',
    wire_schema,
    cpp_pch: '../pch/standard.hpp',
    dependencies: [
      dependency('cppzmq', include_type: 'system'),
      dependency('libcurl', include_type: 'system'),
      dependency('libmosquitto', include_type: 'system'),
      dependency('libzmq', include_type: 'system'),
      fovea,
      libav,
      protobuf,
    ],
    install: true,
    install_rpath: '$ORIGIN',
  )
  outputs = declare_dependency(link_with: liboutputs, dependencies: fovea)
endif

subdir('backends')
