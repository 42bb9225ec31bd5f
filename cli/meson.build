libdir_from_bindir = run_command(
  path_between,
  get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()

fovea_command = executable(
  'fovea',
  'bench.cpp',
  'check.cpp',
  'command.cpp',
  'compare.cpp',
  'compile.cpp',
  'completions.cpp',
  'conversion.cpp',
  'doctor.cpp',
  'eval.cpp',
  'eval_tracks.cpp',
  'inspect.cpp',
  'keys.cpp',
  'log.cpp',
  'main.cpp',
  'optimize.cpp',
  'progress.cpp',
  'run.cpp',
  'schema.cpp',
  'send.cpp',
  'simulator.cpp',
  'status_table.cpp',
  'track.cpp',
  'vendor_tools.cpp',
  'view.cpp',
  dependencies: [dependency('CLI11', include_type: 'system'), client, json, yaml],
  cpp_pch: '../pch/standard.hpp',
  install: true,
  install_rpath: '$ORIGIN/@0@:$ORIGIN/@0@/gstreamer-1.0'.format(libdir_from_bindir),
)

if meson.can_run_host_binaries()
  custom_target(
    output: 'fovea.bash',
    command: [fovea_command, 'completions'],
    capture: true,
    install: true,
    install_dir: get_option('datadir') / 'bash-completion/completions',
  )
endif
