libdir_from_bindir = import('fs').relative_to(
  get_option('prefix') / get_option('libdir'),
  get_option('prefix') / get_option('bindir'),
)

fovea_command = executable(
  'fovea',
  'bench.cpp',
  'check.cpp',
  'command.cpp',
  'compare.cpp',
  'doctor.cpp',
  'eval.cpp',
  'eval_tracks.cpp',
  'inspect.cpp',
  'keys.cpp',
  'log.cpp',
  'main.cpp',
  'progress.cpp',
  'run.cpp',
  'schema.cpp',
  'send.cpp',
  'status_table.cpp',
  'track.cpp',
  'view.cpp',
  dependencies: [dependency('CLI11', include_type: 'system'), client, json],
  install: true,
  install_rpath: '$ORIGIN/@0@:$ORIGIN/@0@/gstreamer-1.0'.format(libdir_from_bindir),
)
