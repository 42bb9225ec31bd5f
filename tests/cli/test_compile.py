"""`fovea simulator` and `fovea compile`. The vendors' tools are installed in FOVEA_VENDOR_DIR when first needed."""

import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml

from support.tools import call, ffmpeg, fovea, overlap, picture, refusal, run

# Stands in for the Python of a compiler's environment. It keeps the job, and makes outputs for no frame.
KEEPS_THE_JOB = 'cp "$4/job.json" "$4/frames.raw" .; cd "$4"; echo code >compiled; : >float.raw; : >quantised.raw'


@pytest.fixture
def nothing_installed(tmp_path):
    """With no package to be had."""
    return {"FOVEA_VENDOR_DIR": str(tmp_path / "vendor"), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}


@pytest.fixture
def desk(tmp_path, shared, nothing_installed, monkeypatch):
    """A working directory with model.onnx and still.png."""
    shutil.copyfile(shared / "models/fastestdet.onnx", tmp_path / "model.onnx")
    picture(tmp_path / "still.png")
    monkeypatch.chdir(tmp_path)
    for name, value in nothing_installed.items():
        monkeypatch.setenv(name, value)
    return tmp_path


def stand_in(desk, script):
    python = desk / "vendor/horizon-compiler/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)


def compiling(*flags, model="model.onnx", source="still.png"):
    return ["compile", model, "--target", "x5", "--calibrate", source, *flags]


@pytest.mark.parametrize(
    ("words", "licence"),
    [(["simulator", "x5"], "proprietary"), (["simulator", "bm1688"], "BSD"), (compiling(), "proprietary")],
)
def test_nothing_is_installed_without_consent(desk, words, licence):
    result = call("fovea", *words)
    notice, remedy = result.stderr.splitlines()
    assert result.returncode == 2 and licence in notice and "on disk" in notice and "--yes" in remedy
    assert {file.name for file in desk.iterdir()} == {"model.onnx", "still.png"}


@pytest.mark.parametrize(("answer", "outcome"), [("", "nothing was installed"), ("y", "pip failed")])
def test_a_terminal_is_asked(nothing_installed, answer, outcome):
    ours, theirs = pty.openpty()
    os.write(ours, f"{answer}\n".encode())
    subprocess.run(["fovea", "simulator", "x5"], stdin=theirs, stderr=theirs, env=os.environ | nothing_installed)
    os.close(theirs)
    shown = ""
    while outcome not in shown:
        shown += os.read(ours, 4096).decode()
    os.close(ours)
    assert "Install it? [y/N]" in shown


def test_a_failed_installation_leaves_only_its_log(nothing_installed):
    result = call("fovea", "simulator", "x5", "--yes", env=nothing_installed)
    assert result.returncode == 1
    assert "dgdk" in Path(result.stderr.split("; see ")[1].strip()).read_text()
    assert [each.name for each in Path(nothing_installed["FOVEA_VENDOR_DIR"]).iterdir() if each.is_dir()] == ["logs"]


@pytest.mark.parametrize(("chip", "file"), [("x5", "hbdk-sim"), ("bm1684x", "libcmodel_bm1684x.so")])
def test_a_simulator_is_installed_once(chip, file):
    folder = Path(fovea("simulator", chip, "--yes").stdout.strip())
    assert (folder / file).is_file()
    assert fovea("simulator", chip, env={"PIP_NO_INDEX": "1"}).stderr == ""


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["simulator", "x6"], "x5"),
        (["compile", "model.onnx"], "--target"),
        (["compile", "model.onnx", "--target", "x5"], "--calibrate"),
        (compiling("--precision", "f16"), "int8 only"),
        (compiling("--input-fit", "aspect"), "input"),
        (compiling("--output", "model.onnx"), "must end in .bin"),
        (compiling("--output", "model.bin"), "share its recipe with model.onnx"),
        (compiling(source="absent.mp4"), "absent.mp4"),
        (compiling(model="deimv2_atto.onnx"), "inputs besides the picture"),
        (compiling(model="ssd_mobilenet_v1_coco_quant.tflite"), "not an .onnx file"),
    ],
)
def test_mistakes_are_refused_before_anything_is_installed(desk, words, complaint):
    assert complaint in refusal(*words, "--yes")
    assert not (desk / "vendor").exists()


@pytest.mark.parametrize("name", ["model_x5.bin", "model_x5.yaml", "model_x5.xml"])
def test_other_files_are_not_replaced(desk, name):
    (desk / name).write_text("mine")
    assert name in refusal(*compiling())
    assert (desk / name).read_text() == "mine"


def test_a_failing_compiler_leaves_no_file(desk):
    stand_in(desk, "echo it broke; exit 1")
    result = call("fovea", *compiling())
    assert result.returncode == 1 and result.stderr.endswith("fovea: it broke\n")
    assert not list(desk.glob("model_x5*"))


def test_the_recipe_holds_what_the_graph_showed(desk):
    stand_in(desk, KEEPS_THE_JOB)
    for _ in range(2):  # its own results may be replaced
        fovea(*compiling("--input-size", "320x192", "--output", "out/small.bin", model="yolov5n_fp16.onnx"))
    recipe = yaml.safe_load((desk / "out/small.yaml").read_text())
    assert (recipe["family"], recipe["activation"], recipe["labels"][2]) == ("yolov5", "sigmoid", "car")
    assert recipe["anchors"].startswith("10,13,") and recipe["input"]["size"] == "320x192"
    outputs = json.loads((desk / "job.json").read_text())["outputs"]
    assert outputs[0] == {"tensor": "/model.24/m.0/Conv_output_0", "name": "head_8", "shape": [1, 255, 24, 40]}


@pytest.mark.parametrize("source", ["stills", "video.mp4"])
def test_calibration_frames_are_spread_over_the_source(desk, source):
    stand_in(desk, KEEPS_THE_JOB)
    (desk / "stills").mkdir()
    for index in range(150):
        cv2.imwrite(f"stills/{index:03}.png", np.full((48, 64, 3), index, np.uint8))
    ffmpeg("-i", "stills/%03d.png", "-pix_fmt", "yuv420p", "-qp", 0, "video.mp4")
    fovea(*compiling("--input-fit", "letterbox", "--input-pad", "200", source=source))
    frames = np.fromfile("frames.raw", np.uint8).reshape(32, 3, 352, 352)
    assert np.allclose(frames[:, 1, 176, 176], np.arange(32) * 150 / 32, atol=7)
    assert (frames[:, :, 0] == 200).all()


@pytest.mark.parametrize(
    ("target", "ending", "flags"), [("x5", "bin", ["--device", "bpu-sim"]), ("bm1684x", "bmodel", [])]
)
def test_a_compiled_model_finds_what_the_float_one_does(tmp_path, shared, target, ending, flags):
    photo = shared / "data/coco/images/000000303818.jpg"
    (tmp_path / "stills").mkdir()
    for still in sorted(set(photo.parent.glob("*.jpg")) - {photo})[::16]:
        (tmp_path / "stills" / still.name).symlink_to(still)
    model = shared / "models/fastestdet.onnx"
    told = fovea(
        "compile", model, "--target", target, "--calibrate", "stills", "--yes", cwd=tmp_path, timeout=900
    ).stderr
    assert "findings agree" in told and "warning" not in told

    fovea("simulator", target, "--yes")
    (frame,) = run(photo, tmp_path / f"fastestdet_{target}.{ending}", *flags)
    expected = json.loads((shared / "models/vendor/expected.json").read_text())["onnx_runtime_reference"]
    for wanted in expected:
        found = max(frame["objects"], key=lambda each: overlap(each["box"], wanted["box"]))
        assert found["label"] == wanted["label"] and overlap(found["box"], wanted["box"]) > 0.6
        assert found["score"] == pytest.approx(wanted["score"], abs=0.06)
    assert len(frame["objects"]) <= len(expected) + 2
