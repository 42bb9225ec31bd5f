"""Outputs that leave Fovea's own decoders: to a user's library, to GStreamer's elements, and to files."""

from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest

from support import graphs
from support.tools import assert_same_objects, fovea, launch, overlap, parse_lines, picture, refusal, run

ROOT = Path(__file__).parents[2]


def test_the_example_decoder_builds_against_the_installed_headers(tmp_path, installed):
    installed.build("peaks_decoder.cpp", tmp_path / "libpeaks.so", "-shared", "-fPIC")

    heat = np.zeros((1, 3, 40, 40))
    heat[0, 2, 10, 20:22] = [0.9, 0.8]
    model = graphs.stub(
        tmp_path / "m.onnx", {"size": np.full((1, 2, 40, 40), 40.0), "heat": heat}, width=320, height=320
    )
    (tmp_path / "m.yaml").write_text("decoder: libpeaks.so\nlabels: [a, b, c]\n")
    source = picture(tmp_path / "a.png")
    expected = [{"label": "c", "class_id": 2, "score": 0.9, "box": [288, 128, 368, 208]}]
    assert run(source, model)[0]["objects"] == expected
    assert (
        parse_lines(launch("foveasrc uri=a.png ! foveadetect model=m.onnx ! foveajsonsink", tmp_path))[0]["objects"]
        == expected
    )

    assert "No such file" in refusal("run", source, "--model", model, "--decoder", tmp_path / "absent.so")
    other = installed.libraries / "libfovea-codecs.so"
    assert "fovea_family_1; it must be built against" in refusal("run", source, "--model", model, "--decoder", other)


@pytest.mark.parametrize("between", ["", "! queue"])
def test_the_stock_yolo_decoder_finds_the_same_boxes(tmp_path, shared, between):
    source, model = shared / "data/coco/images/000000001503.jpg", shared / "models/yolov8n_int8.onnx"
    stock = f"yolov8tensordec iou-threshold=0.45 label-file={ROOT}/configs/labels/coco80.txt"
    frames = f"foveasrc uri={source} ! videoscale ! video/x-raw,width=800,height=600"
    (frame,) = parse_lines(launch(f"{frames} ! foveainfer model={model} {between} ! {stock} ! foveajsonsink"))
    expected = run(source, model, "--threshold", 0.6)[0]["objects"]
    assert len(expected) >= 3
    for wanted in expected:
        box = np.multiply(wanted["box"], 2.5)
        assert any(
            found["label"] == wanted["label"] and overlap(found["box"], box) > 0.85 for found in frame["objects"]
        )


MODEL_INFO = """\ufeff[modelinfo]\r
version=1.0\r
group-id=yolo-v8-out\r
\r
# The input\r
[images]\r
id=input-0\r
dir=input\r
ranges=-1.0,1.0;0.0,1.0;0.0,255.0\r
[renamed]\r
id=yolo-v8-out\r
dims=1,6,8400\r
dims-order=col-major\r
dir=output\r
"""


def test_a_modelinfo_file_is_read(tmp_path):
    rows = np.zeros((1, 6, 8400))
    rows[0, :, 9] = [200, 230, 200, 60, 0, 0.9]
    model = graphs.stub(tmp_path / "m.onnx", {"o": rows})
    (tmp_path / "m.onnx.modelinfo").write_text(MODEL_INFO, newline="")
    fovea("inspect", model, picture(tmp_path / "a.png", box=(0, 0, 640, 640)), "--dump", tmp_path)
    assert np.load(tmp_path / "input.npy")[0, :, 0, 0] == pytest.approx([1, 0, 0], abs=1e-5)
    (frame,) = parse_lines(
        launch("foveasrc uri=a.png ! foveainfer model=m.onnx ! yolov8tensordec ! foveajsonsink", tmp_path)
    )
    assert_same_objects(frame["objects"], [{"class_id": -1, "score": 0.9, "box": [100, 200, 300, 260]}])
    (tmp_path / "m.onnx.modelinfo").write_text(MODEL_INFO.replace("8400", "7"), newline="")
    assert "modelinfo:14: [renamed] is none of the model's outputs" in refusal(
        "run", tmp_path / "a.png", "--model", model
    )


@pytest.mark.parametrize(
    ("name", "source"), [("nanodet_m_320", "video/dashcam.mp4"), ("deeplabv3_257", "coco/images/000000001503.jpg")]
)
def test_dumped_tensors_are_those_that_another_runtime_gives(tmp_path, shared, name, source):
    model = shared / f"models/{name}.onnx"
    fovea("inspect", model, shared / "data" / source, "--dump", tmp_path)
    session = onnxruntime.InferenceSession(model)
    outputs = session.run(None, {session.get_inputs()[0].name: np.load(tmp_path / "input.npy")})
    for port, expected in zip(session.get_outputs(), outputs, strict=True):
        assert np.allclose(np.load(tmp_path / f"output-{port.name}.npy"), expected, atol=1e-3)
    if source.endswith("jpg"):
        expected = cv2.resize(cv2.imread(str(shared / "data" / source)), (257, 257))
        assert np.abs(cv2.imread(str(tmp_path / "input.png")).astype(int) - expected).max() <= 2
