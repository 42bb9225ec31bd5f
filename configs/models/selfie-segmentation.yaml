# A person mask, in the shape of MediaPipe Selfie Segmentation.
sha256: 1511ab5564cb0ae179cba9bcad6ad931003ccc71656f11fd270967023678c6a5
family: parsing
input: {order: rgb, scale: 1/255, mean: 0, std: 1, fit: stretch}
labels: [background, person]
