# yaml-language-server: $schema=../deployment.schema.json
# Counts who crosses a line and who stays in an area: SOURCE=$PWD/hall.mp4 OUT=$PWD fovea run people-counting.yaml --view
version: 1
models:
  people: {file: yolox-nano, classes: [person]}
sources:
  hall:
    uri: ${SOURCE}
    lines: {door: [[0.5, 1], [0.5, 0.1]]} # `in` is to the right
    zones: {waiting: [[0.55, 0.3], [0.95, 0.3], [0.95, 0.7], [0.55, 0.7]]}
    dwell: 5s
outputs:
  - json: ${OUT}/people.jsonl
