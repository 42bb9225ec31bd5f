gtest = dependency('gmock', include_type: 'system', required: get_option('tests'))
if not gtest.found()
  subdir_done()
endif

stand_ins = [
  shared_module('dnn-stand-in', 'backends/stand_ins/scripted_bpu.cpp', link_whole: dnn_stand_in, dependencies: [fovea, json], build_by_default: false),
  shared_module('nnie-stand-in', 'backends/stand_ins/nnie.cpp', dependencies: [fovea, json], build_by_default: false),
  shared_module('soc-stand-in', 'backends/stand_ins/sophgo_soc.cpp', dependencies: fovea, build_by_default: false),
]
stand_ins_argument = '-DFOVEA_TEST_STAND_INS="@0@"'.format(meson.current_build_dir())

# These need only the two libraries and the stand-ins, so they also run on boards.
library_tests = files(
  'backends/contract_test.cpp',
  'backends/horizon_test.cpp',
  'backends/nnie_test.cpp',
  'framework/canvas_test.cpp',
  'framework/convert_test.cpp',
  'framework/effort_test.cpp',
  'framework/input_shape_test.cpp',
  'framework/mask_test.cpp',
  'framework/pyramid_test.cpp',
  'framework/recipe_test.cpp',
  'framework/result_test.cpp',
  'framework/sample_test.cpp',
  'framework/scheduler_test.cpp',
  'framework/shares_test.cpp',
  'framework/table_test.cpp',
  'framework/threads_test.cpp',
  'framework/tracking_test.cpp',
  'framework/unattended_test.cpp',
  'postprocess/families_test.cpp',
  'postprocess/layouts_test.cpp',
)

if not (has_gstreamer and has_openvino and analytics.found())
  native_tests = executable(
    'native-tests',
    library_tests,
    cpp_args: stand_ins_argument,
    link_with: bpu_regions,
    override_options: ['optimization=0'],
    dependencies: [dependency('gmock_main', include_type: 'system'), highway, postprocess, yaml],
  )
  test(
    'library',
    native_tests,
    depends: [backends, stand_ins],
    env: {
      'FOVEA_BACKEND_PATH': meson.project_build_root() / 'framework/backends',
      'FOVEA_DATA_DIR': meson.project_source_root(),
      # Away from Greenwich, local time cannot pass for UTC.
      'TZ': 'CST-8',
    },
    timeout: 1800,
  )
  subdir_done()
endif

check = dependency('gstreamer-check-1.0', include_type: 'system', required: get_option('tests'))
if not check.found()
  subdir_done()
endif

models = custom_target(
  output: ['marker.onnx', 'small_marker.onnx', 'batch_marker.onnx', 'yolox.onnx', 'detr.onnx', 'red_map.onnx', 'left_half.onnx', 'sum.onnx', 'pool.onnx'],
  command: [find_program('python3'), files('support/graphs.py'), '@OUTDIR@'],
)

native_tests = executable(
  'native-tests',
  library_tests,
  'backends/byte_layer_test.cpp',
  'framework/run_test.cpp',
  'fuzz/parsers.cpp',
  'fuzz/samples_test.cpp',
  'plugins/infer_test.cpp',
  'plugins/json_sink_test.cpp',
  'plugins/outputs_test.cpp',
  'plugins/postprocess_test.cpp',
  'plugins/pyramid_test.cpp',
  'plugins/src_test.cpp',
  'postprocess/decoder_test.cpp',
  'postprocess/views_test.cpp',
  'support/elements.cpp',
  'support/main.cpp',
  cpp_args: ['-DFOVEA_TEST_MODELS="@0@"'.format(meson.current_build_dir()), stand_ins_argument],
  cpp_pch: '../pch/with_gmock.hpp',
  link_with: [bpu_regions, layer_kernels],
  override_options: ['optimization=0'],
  dependencies: [analytics, check, gtest, highway, pipelines, yaml],
  build_by_default: false,
)

alias_target('test-programs', native_tests, stand_ins, models, backends, codecs, lettering)

# Only Clang can link it.
executable('fuzzer', 'fuzz/fuzzer.cpp', 'fuzz/parsers.cpp', link_args: '-fsanitize=fuzzer', dependencies: [pipelines, yaml], build_by_default: false)

executable('bench-live', 'bench/live.cpp', dependencies: fovea, build_by_default: false)
executable('bench-device', 'bench/device.cpp', dependencies: postprocess, build_by_default: false)
executable('bench-stills', 'bench/stills.cpp', dependencies: postprocess, build_by_default: false)

# So that lint sees them. The tests build them as a user would.
foreach name : ['analyse_nv12', 'classify_nv12']
  executable(name, '../docs/examples' / name + '.cpp', dependencies: postprocess, build_by_default: false)
endforeach
shared_module('peaks', '../docs/examples/peaks_decoder.cpp', dependencies: postprocess, build_by_default: false)
