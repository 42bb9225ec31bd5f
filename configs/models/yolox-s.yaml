# YOLOX-s by Megvii, trained on COCO. Apache-2.0.
file: yolox_s.onnx
base_url: https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0
sha256: c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063
family: yolox
input: {order: bgr, scale: 1, fit: letterbox, align: top-left, pad: 114}
labels: coco80.txt
