# YOLOX-nano by Megvii, trained on COCO. Apache-2.0.
file: yolox_nano.onnx
base_url: https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0
sha256: c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d
family: yolox
input: {order: bgr, scale: 1, fit: letterbox, align: top-left, pad: 114}
labels: coco80.txt
