"""`fovea optimize`. NNCF is installed in FOVEA_VENDOR_DIR when first needed."""

import json
import re
import shutil

import numpy as np
import pytest
import yaml

from support import graphs
from support.tools import call, ffmpeg, fovea, overlap, picture, refusal, run


@pytest.fixture(scope="module")
def motorway(shared):
    return shared / "data/video/motorway.mp4"


@pytest.fixture(scope="module")
def optimised(tmp_path_factory, yolox_nano, motorway):
    """The model, and what the command said."""
    folder = tmp_path_factory.mktemp("optimised")
    flags = ["--calibrate", motorway, "--input-size", "416x256", "--yes"]
    told = fovea("optimize", yolox_nano, *flags, cwd=folder, timeout=900).stderr
    return folder / "yolox_nano_int8.xml", told


@pytest.fixture(scope="module")
def street(tmp_path_factory, shared):
    """A scene that no model here is calibrated on."""
    clip = tmp_path_factory.mktemp("street") / "street.mp4"
    return ffmpeg("-i", shared / "data/video/vtest.avi", "-vf", "framestep=4", "-frames:v", 30, "-qp", 10, clip)


@pytest.fixture(scope="module")
def in_float(street, yolox_nano):
    return run(street, yolox_nano)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A working directory with clip.mp4, whose colours drift."""
    monkeypatch.chdir(tmp_path)
    ffmpeg("-f", "lavfi", "-i", "testsrc2=64x64,hue=h=t*90", "-frames:v", 80, "clip.mp4")
    return tmp_path


def kept(expected, found):
    """The share of confident boxes that are found again."""
    matches = [
        any(other["label"] == box["label"] and overlap(other["box"], box["box"]) >= 0.5 for other in frame["objects"])
        for wanted, frame in zip(expected, found, strict=True)
        for box in wanted["objects"]
        if box["score"] >= 0.5
    ]
    assert len(matches) > 50
    return np.mean(matches)


def embedder(path, fragile):
    """Four layers. The input of those in `fragile` has a channel so large that 8 bits lose all the others."""
    g = graphs.Graph(32, 32)
    x = g.Sub(g.Mul("images", 1 / 255), 0.5)
    for layer, channels in enumerate((3, 20, 20, 20)):
        weights = g.random.normal(0, 0.4, (20, channels + 1, 1, 1))
        weights[:, -1] = 0
        extra = np.full((1, 1, 32, 32), 1e6 if layer in fragile else 0.0)
        x = g.Relu(g.Conv(g.Concat(x, extra, axis=1), weights, g.random.normal(0, 0.01, 20)))
    g.save(path, {"features": g.Flatten(g.AveragePool(x, kernel_shape=[8, 8], strides=[8, 8]))})
    recipe = {"family": "embedding", "input": {"order": "rgb", "fit": "stretch", "scale": 1, "mean": 0, "std": 1}}
    path.with_suffix(".yaml").write_text(yaml.safe_dump(recipe))
    return path


def test_agreement_and_speed_are_reported(optimised):
    model, told = optimised
    shares = re.findall(r"([\d.]+)% of \d+ confident boxes agree, and ([\d.]+)% of the \d+ small ones", told)
    assert min(map(float, shares[-1])) >= 97
    assert re.search(r"416x256 .* ms in float and .* ms in INT8", told)
    assert sorted(file.suffix for file in model.parent.iterdir()) == [".bin", ".xml", ".yaml"]


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        ([], {}),
        (["--precision", "full"], {}),
        ([], {"ONEDNN_MAX_CPU_ISA": "AVX2"}),
    ],
    ids=["as it is", "without fused steps", "without VNNI"],
)
def test_the_model_suits_another_scene_and_size(optimised, street, in_float, flags, env):
    assert kept(in_float, run(street, optimised[0], "--input-size", "416x320", *flags, env=env)) >= 0.97


def test_a_run_from_the_cache_gives_what_the_first_did(optimised, street, tmp_path):
    first, second = (run(street, optimised[0], env={"FOVEA_CACHE_DIR": str(tmp_path)}) for _ in range(2))
    assert first[0]["objects"]
    assert [frame["objects"] for frame in first] == [frame["objects"] for frame in second]


def test_the_model_can_be_moved_and_is_shaped_like_the_video(optimised, tmp_path):
    moved = shutil.copytree(optimised[0].parent, tmp_path / "moved") / optimised[0].name
    told = fovea("run", picture(tmp_path / "a.png"), "--model", moved, env={"FOVEA_MODEL_PATH": ""}).stderr
    assert "shaped like the video" in told and "assumed" not in told


def test_a_float16_model_keeps_its_anchors_and_normalisation(tmp_path, shared, street):
    model, output = shared / "models/yolov5n_fp16.onnx", tmp_path / "small.xml"
    size = ["--input-size", "320x256"]
    sources = ["--calibrate", shared / "data/video/vtest.avi", "--calibrate", street]
    fovea("optimize", model, *sources, *size, "--output", output, "--yes", timeout=900)
    assert kept(run(street, model, *size), run(street, output)) >= 0.97


def test_a_sensitive_layer_stays_in_float(desk):
    model = embedder(desk / "model.onnx", fragile={2})
    told = fovea("optimize", model, "--calibrate", "clip.mp4", "--yes", timeout=900).stderr
    assert re.findall(r"(\d) of 4 layers in float", told) == ["1"]
    assert json.loads(fovea("compare", model, "model_int8.xml", "clip.mp4", "--json").stdout)["agreement"] > 0.97


def test_a_model_that_falls_short_is_not_written(desk):
    model = embedder(desk / "model.onnx", fragile={0, 1, 2, 3})
    result = call("fovea", "optimize", model, "--calibrate", "clip.mp4", "--yes", timeout=900)
    assert result.returncode == 1 and "nothing was written" in result.stderr
    assert not list(desk.glob("model_int8*"))


@pytest.mark.parametrize(
    ("model", "flags", "code", "complaint"),
    [
        ("yolox_nano.onnx", [], 2, "--calibrate"),
        ("yolox_nano.onnx", ["--calibrate", "absent.mp4"], 2, "absent.mp4"),
        ("yolox_nano.onnx", ["--calibrate", "clip.mp4", "--output", "a.onnx"], 2, "must end in .xml"),
        ("yolox_nano.onnx", ["--calibrate", "clip.mp4"], 1, "0 confident boxes"),
        ("yolox_nano.onnx", ["--calibrate", "/dev/video987"], 2, "a camera has no end"),
        ("yolov8n_int8.onnx", ["--calibrate", "clip.mp4"], 2, "quantised already"),
        ("deimv2_atto.onnx", ["--calibrate", "clip.mp4"], 2, "inputs besides the picture"),
    ],
)
def test_mistakes_are_refused_before_anything_is_installed(desk, shared, model, flags, code, complaint):
    vendor = {"FOVEA_VENDOR_DIR": str(desk / "vendor")}
    assert complaint in refusal("optimize", shared / "models" / model, *flags, "--yes", code=code, env=vendor)
    assert [file.name for file in desk.iterdir()] == ["clip.mp4"]


@pytest.mark.parametrize("name", ["out.xml", "out.bin", "out.yaml", "out.onnx"])
def test_other_files_are_not_replaced(desk, yolox_nano, name):
    (desk / name).write_text("mine")
    assert name in refusal("optimize", yolox_nano, "--calibrate", "clip.mp4", "--output", "out.xml")
    assert (desk / name).read_text() == "mine"
