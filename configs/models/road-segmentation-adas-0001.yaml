# Road segmentation from Intel's Open Model Zoo, converted to ONNX. Apache-2.0.
sha256: 931f80db4faa9eb37fafaaec35cdd6c7498a0b8afb45e335a535da028d27e50a
family: parsing
input: {order: bgr, scale: 1, mean: 0, std: 1, fit: stretch}
labels: [background, road, curb, mark]
