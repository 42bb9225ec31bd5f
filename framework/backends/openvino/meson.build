openvino = dependency('openvino', include_type: 'system', required: get_option('openvino').enabled() and meson.is_cross_build())
if not openvino.found() and get_option('openvino').allowed() and not meson.is_cross_build()
  # Without a development package, the wheel of the same version has the headers. The library must still be the
  # environment's, because FFmpeg loads that one and only one copy may be in a process.
  located = run_command(find_program('python3'), files('locate.py'), check: false)
  if located.returncode() == 0
    paths = located.stdout().split('\n')
    openvino = declare_dependency(compile_args: ['-isystem', paths[0]], link_args: [paths[1]])
  elif get_option('openvino').enabled()
    error(located.stderr())
  endif
endif

has_openvino = openvino.found() and get_option('openvino').allowed()
if has_openvino
  sources = files(
    'backend.cpp',
    'empty_constants.cpp',
    'fast_silu.cpp',
    'fold_focus.cpp',
    'fuse_layers.cpp',
    'inputs.cpp',
    'join.cpp',
    'layer_chain.cpp',
    'network.cpp',
    'operators.cpp',
    'reader.cpp',
    'resize_baked_maps.cpp',
    'runners.cpp',
  )
  layer_kernels = static_library(
    'layer-kernels',
    'byte_layer.cpp',
    'silu_kernel.cpp',
    override_options: ['unity=off'],
    dependencies: [fovea, highway],
  )
  parts += {'openvino': layer_kernels}
  modules += {'openvino': {'sources': sources, 'dependencies': [highway, openvino, yaml]}}
endif
