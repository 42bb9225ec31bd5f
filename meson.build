project(
  'fovea',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: [
    'cpp_std=c++23',
    'warning_level=2',
    'optimization=2',
    'debug=false',
    # Sources that are compiled together share their templates, which halves the time of a build.
    'unity=on',
    'unity_size=10',
    'libdir=lib',
    'pkgconfig.relocatable=true',
  ],
)

cpp = meson.get_compiler('cpp')
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<16') and not get_option('board')
  error('Fovea needs GCC 16, and this is @0@; for the toolchain of a board, see docs/reference/installing.md'.format(cpp.version()))
endif
add_project_arguments(
  '-DFOVEA_VERSION="@0@"'.format(meson.project_version()),
  # Designated initialisers leave the other members at their defaults on purpose.
  '-Wno-missing-field-initializers',
  # Nothing replaces the libraries' functions, so they may be inlined, and need not be looked up at each start.
  '-fno-semantic-interposition',
  '-fvisibility-inlines-hidden',
  language: 'cpp',
)
if host_machine.cpu_family() in ['arm', 'aarch64']
  # GCC notes in every file that versions long gone passed arguments differently.
  add_project_arguments('-Wno-psabi', language: 'cpp')
endif
# Meson names a precompiled header without its folder, and editors must find it too.
root_include = include_directories('.', 'pch')

fmt = dependency('fmt', include_type: 'system')
highway = dependency('libhwy', include_type: 'system')
json = dependency('nlohmann_json', include_type: 'system')
yaml = dependency('yaml-cpp', include_type: 'system')

has_gstreamer = dependency('gstreamer-1.0', required: get_option('gstreamer')).found()
# fs.relative_to needs Meson 1.3.
path_between = [find_program('realpath'), '--canonicalize-missing', '--no-symlinks', '--relative-to']

subdir('framework')
subdir('postprocess')
if has_gstreamer
  subdir('plugins')
  subdir('pipelines')
  subdir('client')
  subdir('cli')
  subdir('python')
endif
subdir('tests')

# The headers for programs and for decoders of their own.
foreach folder : ['framework', 'postprocess']
  headers = run_command('find', folder, '-name', '*.hpp', '-not', '-path', '*/backends/*', check: true).stdout().split()
  install_headers(headers, subdir: 'fovea', preserve_path: true)
endforeach
import('pkgconfig').generate(
  name: 'fovea',
  description: 'Streaming video analytics',
  libraries: ['-L${libdir}', '-lfovea-postprocess', '-lfovea'],
  requires: 'fmt',
  subdirs: 'fovea',
)

install_subdir('configs', install_dir: get_option('datadir') / 'fovea')
install_subdir('python', install_dir: get_option('datadir') / 'fovea', exclude_directories: ['__pycache__', 'bindings', 'fovea'], exclude_files: 'meson.build')
