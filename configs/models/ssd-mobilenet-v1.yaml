# TensorFlow's quantised SSD MobileNet v1 of 2018, trained on COCO. Apache-2.0.
sha256: 61d598093ed03ed41aa47c3a39a28ac01e960d6a810a5419b9a5016a1e9c469b
family: ssd
input: {order: rgb, fit: stretch}
first_class: 0
labels: coco90.txt
