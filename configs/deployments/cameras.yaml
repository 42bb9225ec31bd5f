# yaml-language-server: $schema=../deployment.schema.json
# GATE_PASSWORD=... fovea run cameras.yaml
version: 1

models:
  people: {file: yolox-nano, classes: [person]}

sources:
  gate:
    uri: rtsp://gate.example/stream
    username: admin
    password: ${GATE_PASSWORD}
  desk: {uri: /dev/video0, size: 1280x720, rate: 10}

outputs:
  - json: results.jsonl

api: 8080 # on 127.0.0.1
