libclient = static_library('fovea-client', 'sender.cpp', 'viewer.cpp', dependencies: [pipelines, soup])
client = declare_dependency(link_with: libclient, dependencies: pipelines)
install_subdir('page', install_dir: get_option('datadir') / 'fovea' / 'client')
