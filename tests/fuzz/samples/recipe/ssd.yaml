family: ssd
first_class: 1
labels: {0: cat, 1: dog}
activation: softmax
boxes: offsets
strides: [8, 16, 32]
anchor_counts: [1, 1, 1]
anchors: [10, 10, 20, 20, 40, 40]
variances: [0.1, 0.2]
cell_offset: 0.5
