"""`fovea.load` and `forward`."""

import gc
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import fovea
import numpy as np
import onnx
import onnxruntime
import pytest

from support import graphs
from support.npu import SCRIPTED_BPU, replaying
from support.tools import call

IMAGES, COUNTS = np.arange(12, dtype=np.float32).reshape(1, 3, 2, 2), np.ones((1, 3, 2, 2), np.int8)


@pytest.fixture(scope="module")
def adder(tmp_path_factory):
    (model,) = fovea.load(graphs.weighted_sum(tmp_path_factory.mktemp("sum") / "sum.onnx"))
    return model


def test_tensors_describe_themselves(adder, marker):
    assert adder.name == "sum" and [tensor.name for tensor in adder.inputs] == ["counts", "images"]
    properties = adder.inputs[0].properties
    assert (properties.tensor_type, properties.dtype, properties.shape) == ("int8", "int8", (1, 3, 2, 2))
    (model,) = fovea.load([str(marker)])
    assert model.inputs[0].properties.layout == "NCHW" and model.inputs[0].buffer.shape == (1, 3, 640, 640)
    other = graphs.red_map(marker.with_name("red_map.onnx"))
    assert [each.name for each in fovea.load([marker, other])] == ["marker", "red_map"]


def test_a_real_model_gives_what_onnx_runtime_does(yolox_nano):
    pixels = np.random.default_rng(0).uniform(0, 255, (1, 3, 416, 416)).astype(np.float32)
    before = pixels.copy()
    (expected,) = onnxruntime.InferenceSession(yolox_nano).run(None, {"images": pixels})
    (model,) = fovea.load(yolox_nano)
    (output,) = model.forward(pixels, core_id=1, priority=200)
    assert np.allclose(output.buffer, expected, atol=2e-3) and np.array_equal(pixels, before)
    assert np.shares_memory(output.buffer, model.outputs[0].buffer) and model.estimate_latency > 0


@pytest.mark.parametrize("device", ["cpu", "ort"])
def test_a_run_that_fails_says_so_and_the_next_one_works(tmp_path, device):
    g = graphs.Graph(2, 2)
    place = g.Cast(g.Reshape(g.ReduceMax("images"), [1]), to=onnx.TensorProto.INT64)
    file = g.save(tmp_path / "marks.onnx", {"marks": g.ScatterElements(np.zeros(12), place, [1.0])})
    (model,) = fovea.load(file, device=device)
    assert model.forward(IMAGES)[0].buffer.argmax() == 11
    with pytest.raises(RuntimeError, match="the model failed"):
        model.forward(IMAGES * 2)
    assert model.forward(IMAGES // 2)[0].buffer.argmax() == 5


@pytest.mark.parametrize("device", ["cpu", "ort"])
def test_writing_over_its_weights_does_not_change_a_model(tmp_path, device):
    g = graphs.Graph(64, 64)
    weights = g.random.uniform(1, 2, g.shape).astype(np.float32)
    file = g.save(tmp_path / "add.onnx", {"total": g.Add("images", weights)})
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="add.data")
    (model,) = fovea.load(file, device=device)
    (tmp_path / "add.data").write_bytes(bytes(weights.nbytes))
    assert np.array_equal(model.forward(np.zeros_like(weights))[0].buffer, weights)


def test_outputs_last_as_long_as_they_are_held(tmp_path):
    (model,) = fovea.load(graphs.weighted_sum(tmp_path / "sum.onnx"))
    kept = [model.forward([COUNTS, IMAGES + number])[0].buffer for number in range(400)]
    del model
    gc.collect()
    assert all(np.array_equal(total, 2 * (IMAGES + number) + 1) for number, total in enumerate(kept))


def test_views_of_arrays_and_threads(adder):
    turned = IMAGES[0, ::-1].transpose(0, 2, 1)
    assert np.array_equal(adder.forward([COUNTS, turned])[0].buffer[0], 2 * turned + 1)
    with ThreadPoolExecutor(8) as pool:
        totals = pool.map(lambda number: adder.forward([COUNTS, IMAGES * number])[0].buffer, range(300))
    assert all(np.array_equal(total, 2 * IMAGES * number + 1) for number, total in enumerate(totals))


@pytest.mark.parametrize(
    ("given", "keys", "error", "words"),
    [
        ([COUNTS, IMAGES.astype(float)], {}, TypeError, r"float32 of shape \(1, 3, 2, 2\).*'images', not float64"),
        ([IMAGES, COUNTS], {}, TypeError, "expected int8"),
        ([COUNTS, IMAGES[:, :2]], {}, ValueError, r"not float32 of shape \(1, 2, 2, 2\)"),
        ([COUNTS, None], {}, TypeError, "not NoneType"),
        (IMAGES, {}, ValueError, "an array for each input"),
        ([[IMAGES, (0, 0, 1, 1)]], {}, ValueError, "one input"),
        ([COUNTS, IMAGES], {"priority": 256}, ValueError, "from 0 to 255"),
        ([COUNTS, IMAGES], {"core_id": 1 << 30}, ValueError, "no core 30"),
    ],
)
def test_mistakes_say_what_was_expected(adder, given, keys, error, words):
    with pytest.raises(error, match=words):
        adder.forward(given, **keys)
    assert np.array_equal(adder.forward([COUNTS, IMAGES])[0].buffer, 2 * IMAGES + 1)


def test_regions_are_cut_out_with_their_last_row_and_column(tmp_path):
    g = graphs.Graph(8, 8)
    (model,) = fovea.load(g.save(tmp_path / "echo.onnx", {"seen": g.Mul("images", 1.0)}))
    image = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    results = model.forward([[image, (x, 5, x + 7, 12)] for x in range(40)])
    assert len(results) == 40 and model.forward([]) == ()
    for x, (seen,) in enumerate(results):
        assert np.allclose(seen.buffer[0].transpose(1, 2, 0), image[5:13, x : x + 8], atol=0.01)
    grey = np.full((60, 60), 128, np.uint8)
    assert np.allclose(model.forward([[grey, [0, 0, 20, 20]]])[0][0].buffer, 128, atol=0.6)
    with pytest.raises(ValueError, match="outside the 60x40"):
        model.forward([[image, (70, 0, 80, 5)]])


# As scripts for Horizon's boards are written, but for the import.
BOARD_SCRIPT = """
import sys
import numpy as np
import fovea as dnn

def run(model, nv12) -> list[dnn.pyDNNTensor]:
    return model.forward(nv12)

models = dnn.load(sys.argv[1])
pro = models[0].inputs[0].properties
assert (pro.tensor_type, pro.dtype, pro.layout, pro.shape) == ("NV12", "uint8", "NCHW", (1, 3, 352, 352))
outputs = run(models[0], np.fromfile(sys.argv[2], np.uint8))
assert all(output.buffer.flags.c_contiguous for output in outputs)
np.savez(sys.argv[3], **{o.name: o.buffer * o.properties.scale_data.reshape(1, -1, 1, 1) for o in outputs})
"""


@pytest.mark.usefixtures("simulators")
def test_a_script_for_horizons_boards_and_the_simulator_agree(shared, tmp_path):
    vendor = shared / "models/vendor"
    (tmp_path / "pack.hbm").write_text(json.dumps([replaying(vendor)]))
    words = [tmp_path / "pack.hbm", vendor / "street_352x352.nv12", tmp_path / "out.npz"]
    result = call(sys.executable, "-c", BOARD_SCRIPT, *words, env=SCRIPTED_BPU)
    assert result.returncode == 0, result.stderr
    recorded = list(np.load(tmp_path / "out.npz").values())
    nv12 = np.fromfile(vendor / "street_352x352.nv12", np.uint8).reshape(528, 352)

    def assert_recorded(outputs):
        for output in outputs:
            real = output.buffer * output.properties.scale_data.reshape(1, -1, 1, 1)
            assert any(each.shape == real.shape and np.allclose(each, real, atol=1e-5) for each in recorded)
        assert len(outputs) == len(recorded) > 0

    (model,) = fovea.load(vendor / "fastestdet_x5_nv12.bin", device="bpu-sim")
    assert_recorded(model.forward(nv12))
    with pytest.raises(ValueError, match=r"NV12 in uint8 of shape \(528, 352\)"):
        model.forward(cv2.cvtColor(nv12, cv2.COLOR_YUV2BGR_NV12))
    (resizer,) = fovea.load(vendor / "fastestdet_x5_resizer.bin", device="bpu-sim")
    assert_recorded(resizer.forward([[nv12, (0, 0, 351, 351)]])[0])
