# The build folder gets the whole package too, so that it can be imported from there.
package = []
foreach file : ['__init__.py', '_calls.py', '_scripts.py', '_supervision.py', 'py.typed']
  package += import('fs').copyfile(file, install: true, install_dir: package_dir)
endforeach

native = python.extension_module(
  '_native',
  bindings,
  cpp_pch: '../../pch/standard.hpp',
  link_with: nanobind_library,
  dependencies: [client, nanobind, yaml],
  install: true,
  install_dir: package_dir,
  install_rpath: '$ORIGIN/@0@:$ORIGIN/@0@/gstreamer-1.0'.format(libdir_from_package),
)

custom_target(
  output: '_native.pyi',
  command: [python, nanobind_dir / 'stubgen.py', '--quiet', '--import', meson.current_build_dir() / '..', '--module', 'fovea._native', '--output-file', '@OUTPUT@'],
  env: {'PYTHONDONTWRITEBYTECODE': '1'},
  depends: [native, package],
  install: true,
  install_dir: package_dir,
)
