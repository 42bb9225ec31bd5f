# yaml-language-server: $schema=../deployment.schema.json
# On the board:  OUT=$PWD fovea run accuracy-test.yaml
# On the laptop: fovea send val2017/ tcp://BOARD:5561, and then with the log: fovea eval --coco ... --results results.json
version: 1
models:
  tested: {file: "${MODEL:-yolox-nano}", threshold: 0.01, iou: 0.65, shape: model}
sources:
  stills: {uri: "${ENDPOINT:-tcp://127.0.0.1:5561}", feedback: true} # tcp://0.0.0.0:5561 for other machines
outputs:
  - accuracy: ${OUT}/results.json
