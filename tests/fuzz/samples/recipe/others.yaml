<<: &base {family: yolov8, keypoint_shape: [1, 3]}
input: {fit: crop, crop: 0.875}
inputs: {size: [width, height]}
options: [1, 2]
labels: "a,b"
