# Person re-identification from Intel's Open Model Zoo, converted to ONNX. Apache-2.0.
sha256: f3966d905e7232026aa8b814c328231a7b45c5b6b4dd32f886894223c4441b80
family: embedding
input: {order: bgr, scale: 1, mean: 0, std: 1, fit: stretch}
