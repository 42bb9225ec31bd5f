# yaml-language-server: $schema=../deployment.schema.json
# One track_end event for each vehicle: its type as `label`, its colour, its `heading` and its best picture.
version: 1
models:
  vehicles: {file: yolox-nano, classes: [car, bus, truck, motorcycle]}
  # plates: plate-detector.onnx
  # reader: {file: plate-reader.onnx, family: ctc, labels: plate-letters.txt}
stages:
  - infer: vehicles
  - track: {colours: true}
  # With these, the record also has the text that was read most surely.
  # - infer: {model: plates, objects: [vehicles], every: 200ms}
  # - infer: {model: reader, objects: [plates]}
sources:
  road: ${SOURCE}
outputs:
  - json: ${OUT}/vehicles.jsonl
  - jpeg: {location: "${OUT}/vehicles", events: [track_end], keep: 1GB}
