# A module for each back end. Only OpenVINO's links its library; the others open theirs at run time.
modules = {
  'horizon': {'sources': files('horizon/backend.cpp', 'horizon/frames.cpp', 'horizon/runtime.cpp')},
  'dnn-sim': {'sources': files('horizon/stand_in/hbdk.cpp'), 'dependencies': [json]},
  'nnie': {'sources': files('nnie/backend.cpp', 'nnie/wiring.cpp')},
  'sophgo': {
    'sources': files('sophgo/backend.cpp', 'sophgo/bmodel.cpp', 'sophgo/quiet.cpp', 'sophgo/runtime.cpp', 'sophgo/stages.cpp'),
    'dependencies': [dependency('dl')],
  },
}

# The tests use these two as well.
bpu_regions = static_library('bpu-regions', 'horizon/regions.cpp', dependencies: fovea)
dnn_stand_in = static_library('dnn-stand-in', 'horizon/stand_in/libdnn.cpp', dependencies: fovea)
parts = {'horizon': bpu_regions, 'dnn-sim': dnn_stand_in}

onnxruntime = dependency('libonnxruntime', include_type: 'system', required: false)
has_onnxruntime = get_option('onnxruntime').require(
  onnxruntime.found() or cpp.has_header('onnxruntime/core/session/onnxruntime_cxx_api.h'),
  error_message: 'the headers of ONNX Runtime are missing',
).allowed()
if has_onnxruntime
  modules += {
    'onnxruntime': {
      'sources': files('onnxruntime/backend.cpp', 'onnxruntime/onnx_file.cpp', 'onnxruntime/session.cpp'),
      'dependencies': [onnxruntime.partial_dependency(compile_args: true, includes: true)],
    },
  }
endif

subdir('openvino')

backends = []
foreach name, module : modules
  backends += shared_module(
    'fovea-' + name,
    module['sources'],
    cpp_pch: name == 'openvino' ? '../../pch/with_openvino.hpp' : [],
    link_whole: parts.get(name, []),
    dependencies: [fovea] + module.get('dependencies', []),
    install: true,
    install_dir: get_option('libdir') / 'fovea',
    install_rpath: '$ORIGIN/..',
  )
endforeach
