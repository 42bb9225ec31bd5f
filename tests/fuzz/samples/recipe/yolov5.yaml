family: yolov5
input: {order: rgb, scale: 1/255, mean: [0, 0, 0], std: 1, fit: letterbox, align: center, pad: 114, size: 64x64}
labels: [helmet, vest]
activation: sigmoid
strides: [8, 16, 32]
anchors: [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]]
multi_label: true
