"""Tiny ONNX graphs for tests. Run as a script, it writes the ones that the C++ tests use into a folder."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

STRIDES = (8, 16, 32)


class Graph:
    """A graph with one input, `images`. `g.Add(a, b)` adds a node; arguments other than names are constants."""

    def __init__(self, width=640, height=640, *, free=False, dtype=np.float32, seed=1):
        self.width, self.height, self.dtype = width, height, dtype
        self.shape = ["batch", 3, "height", "width"] if free else [1, 3, height, width]
        self.nodes, self.constants, self.inputs = [], [], []
        self.random = np.random.default_rng(seed)

    def input(self, name, dtype, shape):
        """Another input, which stands before the picture."""
        self.inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape))
        return name

    def constant(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(self.dtype) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def __getattr__(self, op):
        def add(*inputs, count=1, **attributes):
            names = [f"/n{len(self.nodes)}_{i}" for i in range(count)]
            self.nodes.append(helper.make_node(op, [self.constant(x) for x in inputs], names, **attributes))
            return names[0] if count == 1 else names

        return add

    def conv(self, x, inputs, outputs, kernel=1, stride=1, gain=1.6):
        weights = self.random.normal(0, gain / np.sqrt(inputs * kernel**2), (outputs, inputs, kernel, kernel))
        bias = self.random.normal(0, 0.1, outputs)
        return self.Conv(x, weights, bias, strides=[stride] * 2, pads=[kernel // 2] * 4)

    def silu_conv(self, *args, **options):
        x = self.conv(*args, **options)
        return self.Mul(x, self.Sigmoid(x))

    def save(self, path, outputs, metadata=None, opset=17):
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        nodes = self.nodes + [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        inputs = [*self.inputs, helper.make_tensor_value_info("images", kind, self.shape)]
        ports = [helper.make_tensor_value_info(name, kind, None) for name in outputs]
        graph = helper.make_graph(nodes, "test", inputs, ports, self.constants)
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)], ir_version=8
        )
        helper.set_model_props(model, metadata or {})
        onnx.save(model, path)
        return path


def stub(path, outputs, metadata=None, leaky=False, **options):
    """Gives the same outputs for every picture."""
    g = Graph(**options)
    zero = g.Mul(g.ReduceMin("images", keepdims=0), 0.0)
    zero = g.LeakyRelu(zero) if leaky else zero
    return g.save(path, {name: g.Add(array.astype(g.dtype), zero) for name, array in outputs.items()}, metadata)


def rows(count, fields, values):
    array = np.zeros((1, count, fields))
    array[0, count - 1, : len(values)] = values
    return array


def red_pixels(g):
    red, green, blue = g.Split("images", axis=1, count=3)
    return g.Cast(g.Greater(g.Sub(red, g.Max(green, blue)), 0.5), to=TensorProto.FLOAT)


def red_map(path, width=640, height=384, stride=1):
    """A parsing model whose second class is all that is mostly red. It expects RGB from 0 to 1."""
    g = Graph(width, height)
    share = g.AveragePool(red_pixels(g), kernel_shape=[stride] * 2, strides=[stride] * 2)
    return g.save(path, {"map": g.Concat(g.Sub(1.0, share), share, axis=1)})


def left_half(path):
    """A YOLOv8 with masks. It gives one box in the middle of the input, whose left half is the object."""
    rows, prototypes = np.zeros((1, 6, 8400)), np.ones((1, 1, 160, 160))
    rows[0, :, 0] = [320, 280, 160, 80, 0.9, 2]
    prototypes[..., 80:] = -1
    return stub(path, {"output0": rows, "output1": prototypes})


def marker(path, width=640, height=640, batch=1, ballast=0):
    """An end-to-end detector of one box: the one around all strongly red pixels. It expects RGB from 0 to 1.

    `ballast` is a number of convolutions that only take time.
    """
    g = Graph(width, height)
    g.shape[0] = batch
    mask = red_pixels(g)
    firsts, lasts = [], []
    for across, side in ((2, width), (3, height)):
        hit = g.ReduceMax(mask, axes=[across], keepdims=0)
        index = np.arange(side, dtype=np.float32)
        firsts.append(g.Sub(float(side), g.ReduceMax(g.Mul(hit, side - index), axes=[2])))
        lasts.append(g.ReduceMax(g.Mul(hit, index + 1), axes=[2]))
    found = g.ReduceMax(hit, axes=[2])
    if ballast:
        x = g.conv("images", 3, 64)
        for _ in range(ballast):
            x = g.Tanh(g.conv(x, 64, 64, 5))
        found = g.Add(found, g.Mul(g.ReduceMax(x, keepdims=0), 1e-9))
    row = g.Concat(*firsts, *lasts, g.Mul(found, 0.9), g.Mul(found, 0.0), axis=2)
    return g.save(path, {"output0": row}, {"names": "{0: 'marker'}", "stride": "32"})


def weighted_sum(path):
    """No picture model: `total` is 2 `images` + `counts`, for float [free, 3, 2, 2] and int8 [1, 3, 2, 2]."""
    g = Graph(2, 2)
    g.shape[0] = "batch"
    counts = g.Cast(g.input("counts", np.int8, [1, 3, 2, 2]), to=TensorProto.FLOAT)
    return g.save(path, {"total": g.Add(g.Mul("images", 2.0), counts)})


def probe(path, x=32, y=32):
    """Reports one pixel of its 64x64 input: the score of class c is 0.5 + channel c / 1000."""
    g = Graph(64, 64)
    pixel = g.Reshape(g.Slice("images", [y, x], [y + 1, x + 1], [2, 3]), [1, 3, 1])
    boxes = np.tile([8.0, 8, 56, 56], (1, 3, 1))
    classes = np.arange(3.0).reshape(1, 3, 1)
    return g.save(path, {"output0": g.Concat(boxes, g.Add(g.Div(pixel, 1000.0), 0.5), classes, axis=2)})


def features(g, scale):
    """A backbone of 8 channels with the parts of real ones: focus slices, a residual, a split, upsampling, pooling."""
    offsets = ((0, 0), (1, 0), (0, 1), (1, 1))
    x = g.Concat(*[g.Slice("images", list(at), [2**31] * 2, [2, 3], [2, 2]) for at in offsets], axis=1)
    x = g.silu_conv(x, 12, 8, 3, gain=2 * scale)
    x = g.silu_conv(x, 8, 12, 3, 2)
    kept, half = g.Split(x, axis=1, count=2)
    x = g.Concat(kept, half, g.Add(half, g.silu_conv(half, 6, 6, 3)), axis=1)
    fine = g.silu_conv(x, 18, 8, 3, 2)
    middle = g.silu_conv(fine, 8, 8, 3, 2)
    coarse = g.silu_conv(middle, 8, 8, 3, 2)
    coarse = g.silu_conv(g.Concat(coarse, g.MaxPool(coarse, kernel_shape=[3, 3], pads=[1] * 4), axis=1), 16, 8)
    nearest = {"mode": "nearest", "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
    up = g.Resize(coarse, "", np.float32([1, 1, 2, 2]), **nearest)
    return fine, g.silu_conv(g.Concat(up, middle, axis=1), 16, 8), coarse


def yolox(path, classes=3, score_gain=1.0, **options):
    """`score_gain` changes the scores after the heads, which a cut would miss."""
    g = Graph(128, 128, **options)
    levels = []
    for x in features(g, 1 / 255):
        heads = g.conv(x, 8, 4, gain=0.5), g.Sigmoid(g.conv(x, 8, 1)), g.Sigmoid(g.conv(x, 8, classes))
        levels.append(g.Reshape(g.Concat(*heads, axis=1), [1, 5 + classes, -1]))
    output = g.Transpose(g.Concat(*levels, axis=2), perm=[0, 2, 1])
    if score_gain != 1:
        output = g.Mul(output, [1.0] * 4 + [score_gain] + [1.0] * classes)
    return g.save(path, {"output": output})


def yolov5(path, anchors, classes=3, **options):
    g = Graph(128, 128, **options)
    levels = []
    for x, stride, sides in zip(features(g, 1), STRIDES, np.reshape(anchors, (3, 1, 3, 1, 1, 2)), strict=True):
        n = 128 // stride
        head = g.Reshape(g.conv(x, 8, 3 * (5 + classes)), [1, 3, 5 + classes, n, n])
        xy, wh, scores = g.Split(
            g.Sigmoid(g.Transpose(head, perm=[0, 1, 3, 4, 2])), [2, 2, 1 + classes], axis=4, count=3
        )
        grid = np.broadcast_to(np.stack(np.meshgrid(range(n), range(n)), -1) - 0.5, (1, 3, n, n, 2))
        xy = g.Mul(g.Add(g.Mul(xy, 2.0), grid), float(stride))
        wh = g.Mul(g.Pow(g.Mul(wh, 2.0), 2.0), np.broadcast_to(sides.astype(float), (1, 3, n, n, 2)))
        levels.append(g.Reshape(g.Concat(xy, wh, scores, axis=4), [1, -1, 5 + classes]))
    return g.save(path, {"output0": g.Concat(*levels, axis=1)})


def yolov8(path, classes=3, metadata=None):
    """With an attention-like step that bakes the size of a feature map into the graph, as YOLO11 does."""
    g = Graph(128, 128)
    *maps, coarse = features(g, 1)
    maps.append(g.Reshape(g.Softmax(g.Reshape(coarse, [1, 2, 4, 16]), axis=2), [1, 8, 4, 4]))
    bins = g.Concat(*[g.Reshape(g.conv(x, 8, 64), [1, 4, 16, -1]) for x in maps], axis=3)
    logits = g.Concat(*[g.Reshape(g.conv(x, 8, classes), [1, classes, -1]) for x in maps], axis=2)
    distances = g.ReduceSum(g.Mul(g.Softmax(bins, axis=2), np.arange(16.0).reshape(16, 1)), [2], keepdims=0)
    before, after = g.Split(distances, axis=1, count=2)
    cells = np.array([(x + 0.5, y + 0.5, s) for s in STRIDES for y in range(128 // s) for x in range(128 // s)]).T
    centres = g.Add(cells[:2], g.Div(g.Sub(after, before), 2.0))
    boxes = g.Mul(g.Concat(centres, g.Add(before, after), axis=1), cells[2:])
    return g.save(path, {"output0": g.Concat(boxes, g.Sigmoid(logits), axis=1)}, metadata)


def pool(path):
    """As the vendors' pool models: the mean of each 2x2 and the greatest of each 4x4."""
    pools = {"avg": ("AveragePool", 2), "max": ("MaxPool", 4)}
    nodes = [
        helper.make_node(op, ["x"], [name], kernel_shape=[n, n], strides=[n, n]) for name, (op, n) in pools.items()
    ]
    ports = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in pools]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 3, 32, 32])
    graph = helper.make_graph(nodes, "pool", [x], ports)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    marker(folder / "marker.onnx")
    marker(folder / "small_marker.onnx", 96, 64)
    marker(folder / "batch_marker.onnx", 96, 64, "batch")
    weighted_sum(folder / "sum.onnx")
    pool(folder / "pool.onnx")
    red_map(folder / "red_map.onnx")
    left_half(folder / "left_half.onnx")
    yolox(folder / "yolox.onnx")
    logits = np.float32([[[5, 0, 0]]])
    stub(folder / "detr.onnx", {"logits": logits, "pred_boxes": np.full((1, 1, 4), 0.5)}, width=64, height=64)
