libpipelines = static_library(
  'fovea-pipelines',
  'deployment.cpp',
  'deployment_file.cpp',
  'first_job.cpp',
  'measure.cpp',
  'runner.cpp',
  'stage_check.cpp',
  'stream.cpp',
  dependencies: [plugin, yaml],
)
pipelines = declare_dependency(link_with: libpipelines, dependencies: plugin)
