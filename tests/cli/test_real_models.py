"""Trained models on real pictures and clips."""

import functools
import json
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest

from support.tools import assert_same_objects, call, fovea, overlap, parse_lines, run

CLIPS = {
    "video/car-detection.mp4": (377, 768, 432, None),  # seen from above, which this model has not learnt
    "video/dashcam.mp4": (221, 960, 540, "car"),
    "video/desk-1080p.mp4": (240, 1920, 1080, "mouse"),
    "video/motorway.mp4": (335, 960, 540, "car"),
    "video/pedestrians-1080p.h264": (150, 1920, 1080, "person"),
    "video/vtest.avi": (795, 768, 576, "person"),
    "awkward/anamorphic.mp4": (46, 1280, 1080, None),
    "awkward/phone_rotated.mov": (14, 720, 1280, None),
    "awkward/phone_rotated_hevc10.mov": (40, 1080, 1920, None),
}
DETECTORS = ["yolox_nano", "yolov5n_fp16", "yolov5n_fp16_raw", "yolov8n_int8", "yolov8n_seg_int8"]


@pytest.fixture
def desk(shared):
    return shared / "data/coco/images/000000001503.jpg"


@pytest.fixture(scope="module")
def alone(yolox_nano):
    """The results of a clip by itself, which is run once for all tests."""
    return functools.cache(lambda video: run(video, yolox_nano))


@pytest.mark.parametrize("name", CLIPS)
def test_every_frame_of_every_clip(shared, alone, name):
    count, width, height, label = CLIPS[name]
    frames = alone(shared / "data" / name)
    assert [frame["frame"] for frame in frames] == list(range(count))
    assert {(frame["width"], frame["height"]) for frame in frames} == {(width, height)}
    assert frames[0]["time"] == 0 and np.all(np.diff([frame["time"] for frame in frames]) > 0)
    assert not label or sum(found["label"] == label for frame in frames for found in frame["objects"]) > 20


def test_awkward_stills(shared, yolox_nano):
    folder = shared / "data/awkward"
    frames = {frame["file"]: frame for frame in run(folder, yolox_nano)}
    assert set(frames) == {path.name for path in folder.iterdir() if path.suffix in (".jpg", ".png")}
    pairs = [("exif_1.jpg", f"exif_{n}.jpg") for n in range(2, 9)] + [("exif_portrait_1.jpg", "exif_portrait_6.jpg")]
    for upright, turned in pairs:
        best = [frames[name]["objects"][0] for name in (upright, turned)]
        assert [found["label"] for found in best] == ["person", "person"]
        assert overlap(best[0]["box"], best[1]["box"]) > 0.9


def test_the_launch_line_gives_what_run_gives(tmp_path, shared, alone):
    video = shared / "data/video/dashcam.mp4"
    rest = "! decodebin ! foveainfer model=yolox_nano.onnx ! foveayolo ! foveajsonsink location=out.jsonl"
    launched = call("gst-launch-1.0", "filesrc", f"location={video}", *rest.split(), cwd=tmp_path)
    assert launched.returncode == 0, launched.stderr
    assert "assumed: " in launched.stdout
    frames = parse_lines((tmp_path / "out.jsonl").read_text())
    assert [frame | {"utc": 0} for frame in frames] == [frame | {"utc": 0} for frame in alone(video)]


def retrained(source, target):
    """A copy with other names inside and out, slightly other weights, and no metadata."""
    model = onnx.load(source)
    random = np.random.default_rng(0)
    for weights in model.graph.initializer:
        array = onnx.numpy_helper.to_array(weights)
        if array.dtype.kind == "f" and (array.ndim == 4 or "bias" in weights.name):
            changed = (array * random.normal(1, 0.002, array.shape)).astype(array.dtype)
            weights.CopyFrom(onnx.numpy_helper.from_array(changed, weights.name))
    del model.metadata_props[:]
    onnx.save(onnx.compose.add_prefix(model, "other_"), target)
    return target


@pytest.mark.parametrize("name", DETECTORS)
def test_detectors_need_no_recipe_even_when_retrained(tmp_path, shared, desk, name):
    original = shared / f"models/{name}.onnx"
    for model in (original, retrained(original, tmp_path / "best.onnx")):
        result = fovea("run", desk, "--model", model, "--json", "-")
        assert {"laptop", "tv", "keyboard", "mouse"} <= {
            found["label"] for found in json.loads(result.stdout)["objects"]
        }
        assert "cut to its raw heads and shaped like the video" in result.stderr
    assert "assumed: " in result.stderr and "input.order=" in result.stderr


def test_a_pose_model_gives_its_boxes(tmp_path, shared):
    original = shared / "models/yolov8_lite_t_face.onnx"
    for model, label in ((original, "face"), (retrained(original, tmp_path / "best.onnx"), "class 0")):
        (face,) = run(shared / "data/awkward/exif_1.jpg", model)[0]["objects"]
        assert face["label"] == label and overlap(face["box"], [43, 30, 88, 84]) > 0.6


@pytest.mark.parametrize("name", DETECTORS[:3])
def test_rewrites_keep_the_boxes(shared, desk, name):
    flags = [desk, shared / f"models/{name}.onnx", "--precision", "full"]
    assert_same_objects(run(*flags)[0]["objects"], run(*flags, "--rewrite", "false")[0]["objects"])


def test_boxes_match_an_independent_script(tmp_path, yolox_nano, desk):
    lossless = tmp_path / "desk.png"
    cv2.imwrite(str(lossless), cv2.imread(str(desk)))
    words = [Path(__file__).parents[1] / "bench/script.py", yolox_nano, tmp_path / "out.json", lossless]
    script = call("python", *words, env={"PRECISION": "f32"})
    assert script.returncode == 0, script.stderr
    expected = json.loads((tmp_path / "out.json").read_text())["objects"]
    for found in expected:
        x, y, width, height = found["xywh"]
        found["box"] = np.clip([x, y, x + width, y + height], 0, [320, 240, 320, 240])
    assert_same_objects(run(lossless, yolox_nano, "--precision", "full")[0]["objects"], expected, pixels=1, score=0.02)


def test_streams_on_one_model_give_what_they_give_alone(shared, yolox_nano, alone):
    clips = [shared / "data/video/dashcam.mp4", shared / "data/video/pedestrians-1080p.h264"]
    together = parse_lines(fovea("run", *clips, "--model", yolox_nano, "--json", "-").stdout)
    for video in clips:
        mine = [frame["objects"] for frame in together if frame["stream"] == video.stem]
        assert mine == [frame["objects"] for frame in alone(video)]
