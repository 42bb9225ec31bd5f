version: 1
x-looks: &looks {objects: [person], min_size: 16, margin: 0.1}
groups: {safety: {share: 70}}
models:
  people: {file: yolox-nano, classes: [person], threshold: 0.4, input: {size: 416x256}, group: safety}
  looks: {file: looks.onnx, <<: *looks}
stages:
  - pyramid: {factors: {1: 32}}
  - infer: {model: people, tiles: 2x2, regions: [[0, 0, 0.5, 0.5]]}
  - track: {max_age: 2s}
  - infer: {model: looks, every: 1s}
  - videoflip: {method: clockwise}
  - overlay: {blur: [person], draw: false}
sources:
  gate:
    uri: rtsp://gate.example/stream
    username: admin
    password: ${UNSET_PASSWORD:-a$${b}
    lines: {door: [[0.1, 0.6], [0.9, 0.6]]}
    zones: {yard: [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]}
  yard: {uri: yard.mp4, pixel_aspect: "3:2", effort: adaptive, stages: [infer: people]}
outputs:
  - json: results.jsonl
  - video: {location: recordings, segment: 10min, keep: 50GB}
  - mqtt: {url: "mqtts://broker.example", events: [cross]}
  - zmq: tcp://127.0.0.1:5560
api: 8080
view: 8081
