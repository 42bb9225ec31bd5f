protobuf = dependency('protobuf', include_type: 'system')
wire_schema = custom_target(
  input: 'fovea.proto',
  output: ['fovea.pb.cc', 'fovea.pb.h'],
  command: [find_program('protoc'), '--proto_path=@CURRENT_SOURCE_DIR@', '--cpp_out=@OUTDIR@', '@INPUT@'],
)
install_data('fovea.proto', install_dir: get_option('datadir') / 'fovea')
