gstreamer = []
foreach name : ['gstreamer-1.0', 'gstreamer-base-1.0', 'gstreamer-video-1.0']
  gstreamer += dependency(name, version: '>=1.20', include_type: 'system')
endforeach
libav = [dependency('libavcodec', include_type: 'system'), dependency('libavutil', include_type: 'system')]
analytics = dependency(
  'gstreamer-analytics-1.0',
  version: '>=1.28.3',
  include_type: 'system',
  required: get_option('analytics'),
)
analytics_args = analytics.found() ? ['-DFOVEA_HAS_ANALYTICS'] : []

libplugin = shared_library(
  'gstfovea',
  'accuracy_sink.cpp',
  'base/element.cpp',
  'base/result_sink.cpp',
  'base/video.cpp',
  'base/video_stream.cpp',
  'callback_sink.cpp',
  'detect.cpp',
  'frame_queue.cpp',
  'infer.cpp',
  'json_sink.cpp',
  'meta/analytics.cpp',
  'meta/frame_pyramid.cpp',
  'meta/metas.cpp',
  'meta/notice.cpp',
  'meta/tensor_export.cpp',
  'plugin.cpp',
  'postprocess.cpp',
  'pyramid.cpp',
  'source/av_frame.cpp',
  'source/camera.cpp',
  'source/camera_src.cpp',
  'source/connection.cpp',
  'source/decoding.cpp',
  'source/h26x_decoder.cpp',
  'source/still_src.cpp',
  'source/video_file.cpp',
  'src.cpp',
  cpp_args: analytics_args,
  dependencies: [analytics, dependency('gio-2.0', include_type: 'system'), gstreamer, libav, postprocess],
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
  install_rpath: '$ORIGIN/..',
)
plugin = declare_dependency(link_with: libplugin, dependencies: [gstreamer, postprocess])
