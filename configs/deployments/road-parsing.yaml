# yaml-language-server: $schema=../deployment.schema.json
# Paints road, kerb and markings into a video. The model is Open Model Zoo's, converted to ONNX.
version: 1
models:
  road: road_segmentation_adas_0001.onnx
sources:
  dashcam: ${SOURCE}
outputs:
  - video: {location: "${OUT}/road.mp4", draw: true}
