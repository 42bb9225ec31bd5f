# Paths are relative to this file. Put two clips beside it, then: fovea run two-clips.yaml
version: 1
models:
  people: {file: yolox-nano, classes: [person], threshold: 0.4}
  vehicles: {file: yolox-nano, classes: [car, bus, truck]} # shares the loaded model
stages: # for every source, unless it lists its own
  - infer: people
sources:
  gate: gate.mp4
  yard:
    uri: yard.mp4
    stages:
      - infer: vehicles
outputs:
  - json: results.jsonl
