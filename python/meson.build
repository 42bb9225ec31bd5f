python = import('python').find_installation('python3', modules: ['nanobind', 'numpy'], required: get_option('python'))
if not python.found()
  subdir_done()
endif

nanobind_dir = run_command(python, '-c', 'import nanobind; print(nanobind.__path__[0])', check: true).stdout().strip()
nanobind = declare_dependency(
  compile_args: ['-isystem' + nanobind_dir / 'include', '-fno-strict-aliasing'],
  dependencies: python.dependency(include_type: 'system'),
)
nanobind_library = static_library(
  'nanobind',
  nanobind_dir / 'src/nb_combined.cpp',
  cpp_args: ['-isystem' + nanobind_dir / 'ext/robin_map/include', '-DNB_COMPACT_ASSERTIONS', '-w'],
  dependencies: nanobind,
  gnu_symbol_visibility: 'hidden',
)

packages_dir = 'lib/python@0@/site-packages'.format(python.language_version())
package_dir = packages_dir / 'fovea'
libdir = get_option('prefix') / get_option('libdir')
libdir_from_package = run_command(path_between, get_option('prefix') / package_dir, libdir, check: true).stdout().strip()
packages_from_libdir = run_command(path_between, libdir, get_option('prefix') / packages_dir, check: true).stdout().strip()

bindings = files(
  'bindings/arrays.cpp',
  'bindings/detector.cpp',
  'bindings/feed.cpp',
  'bindings/forward.cpp',
  'bindings/frames.cpp',
  'bindings/models.cpp',
  'bindings/module.cpp',
  'bindings/results.cpp',
  'bindings/scripts.cpp',
)
subdir('fovea')

shared_module(
  'fovea-python',
  'bindings/embed.cpp',
  cpp_args: '-DFOVEA_PACKAGES_FROM_LIBRARY="@0@"'.format(packages_from_libdir),
  dependencies: [fovea, python.dependency(embed: true, include_type: 'system')],
  install: true,
  install_dir: get_option('libdir') / 'fovea',
  install_rpath: '$ORIGIN/..',
)
