# yaml-language-server: $schema=../deployment.schema.json
# Finds small objects in 4K video: the whole frame, and tiles over its half (level 4), five times a second.
version: 1
models:
  objects: {file: yolox-nano, tiles: [4], every: 200ms}
stages:
  - infer: objects
  - track # predicts the frames between
sources:
  square: ${SOURCE}
outputs:
  - json: ${OUT}/tiles.jsonl
