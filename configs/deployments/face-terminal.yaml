# yaml-language-server: $schema=../deployment.schema.json
# One track_end event for each visit, with the visitor's name if GALLERY has their picture, and their best picture.
# Download YuNet and SFace from OpenCV Zoo into a folder of FOVEA_MODEL_PATH.
version: 1
models:
  faces: {file: "${FACES:-face_detection_yunet_2023mar.onnx}", threshold: 0.7}
  identity:
    file: ${IDENTITY:-face_recognition_sface_2021dec.onnx}
    family: embedding
    input: {order: "${ORDER:-rgb}", scale: 1, mean: 0, std: 1, fit: stretch}
    gallery: ${GALLERY}
    gallery_finder: ${FACES:-face_detection_yunet_2023mar.onnx}
    likeness: ${LIKENESS:-0.363} # what OpenCV gives for SFace
stages:
  - infer: faces
  - track: {max_age: 1s}
  - infer: {model: identity, objects: [faces], landmarks: face, min_size: 40, once: true}
sources:
  door: ${SOURCE}
outputs:
  - webhook: {url: "${WEBHOOK}", events: [track_end]}
