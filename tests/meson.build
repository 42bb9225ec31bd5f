gtest = dependency('gmock', include_type: 'system', required: get_option('tests'))
check = dependency('gstreamer-check-1.0', include_type: 'system', required: get_option('tests'))
if not (gtest.found() and check.found() and analytics.found() and backends.length() > 0)
  subdir_done()
endif

models = custom_target(
  output: ['marker.onnx', 'yolox.onnx', 'detr.onnx', 'red_map.onnx', 'left_half.onnx'],
  command: [find_program('python3'), files('support/graphs.py'), '@OUTDIR@'],
)

native_tests = executable(
  'native-tests',
  'framework/input_shape_test.cpp',
  'framework/mask_test.cpp',
  'framework/recipe_test.cpp',
  'framework/result_test.cpp',
  'framework/sample_test.cpp',
  'framework/scheduler_test.cpp',
  'framework/table_test.cpp',
  'plugins/infer_test.cpp',
  'plugins/json_sink_test.cpp',
  'plugins/postprocess_test.cpp',
  'plugins/src_test.cpp',
  'postprocess/decoder_test.cpp',
  'postprocess/families_test.cpp',
  'postprocess/layouts_test.cpp',
  'support/elements.cpp',
  'support/main.cpp',
  cpp_args: '-DFOVEA_TEST_MODELS="@0@"'.format(meson.current_build_dir()),
  override_options: ['optimization=0'],
  dependencies: [analytics, check, gtest, highway, plugin, yaml],
  build_by_default: false,
)

alias_target('test-programs', native_tests, models, backends, codecs)

# So that lint sees it. The test builds it as a user would.
shared_module('peaks', '../docs/examples/peaks_decoder.cpp', dependencies: postprocess, build_by_default: false)
