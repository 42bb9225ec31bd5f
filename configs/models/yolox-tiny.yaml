# YOLOX-tiny by Megvii, trained on COCO. Apache-2.0.
file: yolox_tiny.onnx
base_url: https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0
sha256: 427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7
family: yolox
input: {order: bgr, scale: 1, fit: letterbox, align: top-left, pad: 114}
labels: coco80.txt
