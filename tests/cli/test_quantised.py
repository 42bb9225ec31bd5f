"""Models that compute in eight bits."""

import json

import cv2
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

from support import graphs
from support.npu import SCRIPTED_BPU
from support.tools import assert_same_objects, fovea, picture, run

QDQ = {"quant_format": QuantFormat.QDQ, "activation_type": QuantType.QUInt8}


class Noise:
    def __init__(self):
        self.inputs = iter([{"images": np.random.default_rng(0).random((1, 3, 128, 128), np.float32)}])

    def get_next(self):
        return next(self.inputs, None)


def test_scores_that_share_a_scale_with_coordinates_get_a_warning(tmp_path):
    original, quantised = graphs.yolov8(tmp_path / "m.onnx"), tmp_path / "int8.onnx"
    flags = ["run", picture(tmp_path / "a.png"), "--model", quantised, "--family", "yolov8"]
    quantize_static(original, quantised, Noise(), **QDQ)
    assert "scores from 0 to 1 cannot be represented" in fovea(*flags).stderr
    quantize_static(original, quantised, Noise(), op_types_to_quantize=["Conv"], **QDQ)
    assert "warning" not in fovea(*flags).stderr


def test_each_output_of_an_npu_has_its_own_type_and_scales(tmp_path):
    scores, boxes = np.zeros((2, 84), np.int8), np.zeros((4, 84), np.int32)
    scores[:, 83], boxes[:, 83] = [100, 45], [30_000, 4000, 200, 12]
    (tmp_path / "outputs").write_bytes(scores.tobytes() + boxes.tobytes())
    outputs = [
        {"name": "s", "type": "int8", "shape": [1, 2, 84], "scales": [0.001, 0.02]},
        {"name": "b", "type": "int32", "shape": [1, 4, 84], "scales": [0.001, 0.01, 0.1, 1]},
    ]
    inputs = [{"name": "image", "type": "pyramid", "shape": [1, 96, 64]}]
    model = {"name": "m", "does": "replay", "file": str(tmp_path / "outputs"), "inputs": inputs, "outputs": outputs}
    (tmp_path / "m.bin").write_text(json.dumps([model]))
    (frame,) = run(picture(tmp_path / "a.png", (64, 64)), tmp_path / "m.bin", "--family", "yolov8", env=SCRIPTED_BPU)
    assert_same_objects(frame["objects"], [{"class_id": 1, "score": 0.9, "box": [20, 34, 40, 46]}])


def test_one_command_compares_a_float_model_with_its_quantised_forms(tmp_path):
    original, noise = graphs.yolov8(tmp_path / "m.onnx"), tmp_path / "a.png"
    cv2.imwrite(str(noise), np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8))

    def agreement(name, operators):
        quantize_static(original, tmp_path / name, Noise(), op_types_to_quantize=operators, **QDQ)
        report = fovea("compare", original, tmp_path / name, noise, "--family", "yolov8", "--json").stdout
        return json.loads(report)["agreement"]

    assert agreement("layers.onnx", ["Conv"]) > 0.8 > 0.5 > agreement("whole.onnx", None)


@pytest.mark.parametrize("kind", [np.uint8, np.int8])
def test_quantised_operators_give_what_onnx_runtime_gives(tmp_path, kind):
    g = graphs.Graph(32, 32)
    first, second, out = (
        (scale, kind(zero + np.iinfo(kind).min)) for scale, zero in ((0.02, 120), (0.03, 90), (0.031, 131))
    )
    a, b = g.QuantizeLinear("images", *first), g.QuantizeLinear(g.Transpose("images", perm=[0, 1, 3, 2]), *second)
    own = {"domain": "com.microsoft"}
    results = {
        "add": g.QLinearAdd(a, *first, b, *second, *out, **own),
        "mul": g.QLinearMul(a, *first, b, *second, *out, **own),
        "sigmoid": g.QLinearSigmoid(a, *first, *out, **own),
        "leaky": g.QLinearLeakyRelu(a, *first, *out, alpha=0.2, **own),
        "pool": g.QLinearGlobalAveragePool(a, *first, *out, channels_last=0, **own),
        "concat": g.QLinearConcat(*out, a, *first, b, *second, axis=1, **own),
    }
    rows = [g.Reshape(g.Cast(value, to=TensorProto.FLOAT), [1, -1]) for value in results.values()]
    model = g.save(tmp_path / "m.onnx", {"features": g.Concat(*rows, axis=1)})
    cv2.imwrite(str(tmp_path / "a.png"), np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8))
    fovea("inspect", model, tmp_path / "a.png", "--dump", tmp_path)
    (expected,) = onnxruntime.InferenceSession(model).run(None, {"images": np.load(tmp_path / "input.npy")})
    assert np.abs(np.load(tmp_path / "output-features.npy") - expected).max() <= 1 < expected.std()
