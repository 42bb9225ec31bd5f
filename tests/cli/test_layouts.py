"""Output layouts, recipes and rewrites, on generated models."""

import cv2
import numpy as np
import onnx
import pytest
from pytest import approx

from support import graphs
from support.graphs import rows
from support.tools import assert_same_objects, ffmpeg, fovea, only_box, picture, refusal, run

CORNERS = [100, 200, 300, 260]
CENTRED = [200, 230, 200, 60]


@pytest.fixture
def square(tmp_path):
    return picture(tmp_path / "square.png")


LAYOUTS = {
    "end to end": {"o": rows(300, 6, [*CORNERS, 0.9, 1])},
    "v8": {"o": rows(8400, 84, [*CENTRED, 0, 0.9]).swapaxes(1, 2)},
    "v8 of two classes": {"o": rows(8400, 6, [*CENTRED, 0, 0.9]).swapaxes(1, 2)},
    "v8 split": {"s": rows(8400, 80, [0, 0.9]).swapaxes(1, 2), "b": rows(8400, 4, CENTRED).swapaxes(1, 2)},
    "v5": {"o": rows(25200, 85, [*CENTRED, 1, 0, 0.9])},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_box(tmp_path, square, layout):
    (frame,) = run(square, graphs.stub(tmp_path / "m.onnx", LAYOUTS[layout]))
    assert_same_objects(frame["objects"], [{"class_id": 1, "score": 0.9, "box": CORNERS}])


@pytest.mark.parametrize("options", [{"dtype": np.float16}, {"free": True}])
def test_half_floats_and_free_axes(tmp_path, square, options):
    assert only_box(run(square, graphs.stub(tmp_path / "m.onnx", LAYOUTS["v8"], **options))[0]) == CORNERS


def test_an_ambiguous_layout_is_asked_for(tmp_path, square):
    model = graphs.stub(tmp_path / "m.onnx", {"o": rows(8400, 6, [*CENTRED, 0, 0.9])})
    assert "(o 1x8400x6); if it is one of" in refusal("run", square, "--model", model)
    assert only_box(run(square, model, "--family", "yolov8")[0]) == CORNERS
    assert "do not suit the family detr" in refusal("run", square, "--model", model, "--family", "detr")


def test_a_wrong_number_of_labels_names_both_counts(tmp_path, square):
    model = graphs.stub(tmp_path / "m.onnx", {"o": np.zeros((1, 5, 8400))})
    assert "1 classes, but there are 80 labels" in refusal("run", square, "--model", model, "--labels", "coco80.txt")


def test_what_would_be_misread_is_refused(tmp_path, square):
    model = graphs.stub(tmp_path / "m.onnx", {"o": rows(300, 6, [*CORNERS, 2, 0.9])})
    assert "a score of 2" in refusal("run", square, "--model", model, code=1)
    (tmp_path / "labels.txt").write_text("a\n\nc\n")
    assert "has blank lines" in refusal("run", square, "--model", model, "--labels", tmp_path / "labels.txt")


def test_a_class_outside_the_labels_is_reported_by_number(tmp_path, square):
    model = graphs.stub(tmp_path / "m.onnx", {"o": rows(300, 6, [*CORNERS, 0.9, 90])})
    assert run(square, model, "--labels", "a,b")[0]["objects"][0]["label"] == "class 90"


@pytest.mark.parametrize("size", [(640, 384), (384, 640)])
def test_rectangular_raw_heads(tmp_path, size):
    width, height = size
    heads = {f"p{stride}": np.full((1, 18, height // stride, width // stride), -20.0) for stride in (32, 8, 16)}
    heads["p8"][0, :6, -2, -2] = [0, 0, 0, 0, 20, 20]
    model = graphs.stub(tmp_path / "m.onnx", heads, width=width, height=height)
    (frame,) = run(picture(tmp_path / "a.png", size), model)
    assert only_box(frame) == approx([width - 17, height - 18.5, width - 7, height - 5.5], abs=0.1)


def test_unreadable_models_get_one_line(tmp_path, square):
    g = graphs.Graph()
    too_new = g.save(tmp_path / "new.onnx", {"o": g.OperatorOfTheFuture("images")}, opset=99)
    line = refusal("run", square, "--model", too_new)
    assert "export it again" in line and "OperatorOfTheFuture" in line
    cut = tmp_path / "cut.onnx"
    cut.write_bytes(graphs.yolox(tmp_path / "m.onnx").read_bytes()[:5000])
    assert "cannot read" in refusal("run", square, "--model", cut)
    g = graphs.Graph()
    g.shape[0] = 4
    mixed = g.save(tmp_path / "four.onnx", {"o": g.Add(LAYOUTS["v8"]["o"], g.ReduceMin("images", keepdims=0))})
    assert "cannot run 4 pictures at once: its output o is 1x84x8400" in refusal("run", square, "--model", mixed)
    assert "export it as .onnx" in refusal("run", square, "--model", square)
    assert "no device 'abacus'" in refusal("run", square, "--model", tmp_path / "m.onnx", "--device", "abacus")


def test_later_sources_of_a_recipe_win(tmp_path):
    metadata = {"names": "{0: 'a', 1: \"men's hat\", 2: '安全帽'}", "stride": "32", "task": "detect"}
    model = graphs.yolov8(tmp_path / "m.onnx", metadata=metadata)
    (tmp_path / "m.yaml").write_text("input:\n  pad: 7\n  order: bgr\n")
    lines = [" ".join(line.split()) for line in fovea("inspect", model, "--input-order", "rgb").stdout.splitlines()]
    assert {
        "output output0 float32 1x7x336",
        "family yolov8 graph",
        "labels 3: a, men's hat, 安全帽 metadata",
        f"input.pad 7 {tmp_path}/m.yaml:2",
        "input.order rgb --input-order",
    } <= set(lines)


ANCHORS = [5, 7, 9, 9, 12, 6, 15, 30, 31, 22, 29, 50, 60, 45, 70, 90, 100, 110]
NETWORKS = {
    "yolox": graphs.yolox,
    "yolox with free axes": lambda path: graphs.yolox(path, free=True),
    "yolov5": lambda path: graphs.yolov5(path, ANCHORS),
    "yolov8": graphs.yolov8,
}
EXACT = ["--precision", "full", "--threshold", 0.1, "--iou", 1, "--max-objects", 15]


@pytest.fixture
def noise(tmp_path):
    path = tmp_path / "noise.png"
    cv2.imwrite(str(path), np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8))
    return path


@pytest.mark.parametrize("name", NETWORKS)
def test_a_rewritten_graph_gives_the_same_boxes_and_follows_the_video(tmp_path, noise, name):
    model = NETWORKS[name](tmp_path / "m.onnx")
    flags = [*EXACT, "--input-size", 128]
    assert "shaped like the video\n  16:9 video at 128x96" in fovea("inspect", model, "--input-size", 128).stdout
    assert_same_objects(
        run(noise, model, *flags)[0]["objects"], run(noise, model, *flags, "--rewrite", "false")[0]["objects"]
    )
    assert run(ffmpeg("-i", noise, "-s", "256x144", tmp_path / "wide.mp4"), model, *flags)[0]["objects"]


def test_a_rewrite_that_changes_results_is_not_used(tmp_path, noise):
    model = graphs.yolox(tmp_path / "m.onnx", score_gain=0.5)
    assert "run as it is (only 0 of" in fovea("inspect", model).stdout
    assert_same_objects(
        run(noise, model, *EXACT)[0]["objects"], run(noise, model, *EXACT, "--rewrite", "false")[0]["objects"]
    )
    assert "takes only 128x128" in refusal("run", noise, "--model", model, "--input-size", 256)


def test_the_cache_follows_the_weights_and_survives_damage(tmp_path, noise):
    env = {"FOVEA_CACHE_DIR": str(tmp_path / "cache")}

    def objects(seed):
        model = onnx.load(graphs.yolox(tmp_path / "whole.onnx", seed=seed))
        (tmp_path / "weights").unlink(missing_ok=True)
        onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="weights", size_threshold=100)
        return run(noise, tmp_path / "m.onnx", *EXACT, env=env)[0]["objects"]

    first = objects(1)
    second = objects(2)
    assert first != second == run(noise, tmp_path / "whole.onnx", *EXACT)[0]["objects"]
    entries = list((tmp_path / "cache/compiled").iterdir())
    assert {entry.suffix for entry in entries} == {".names", ".graph", ".verdict", ".network"}
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[: entry.stat().st_size // 2])
    assert run(noise, tmp_path / "m.onnx", *EXACT, env=env)[0]["objects"] == second
    assert run(noise, tmp_path / "m.onnx", *EXACT, env={"FOVEA_CACHE_DIR": "/dev/null/x"})[0]["objects"] == second


def test_rows_that_are_gathered_from_a_slice(tmp_path, square):
    g = graphs.Graph()
    table = g.Add(rows(8400, 9, [*CORNERS, 0.9, 1]), g.Mul(g.ReduceMin("images", keepdims=0), 0.0))
    picked = g.GatherElements(g.Slice(table, [0], [6], [2]), np.full((1, 1, 6), 8399), axis=1)
    assert only_box(run(square, g.save(tmp_path / "m.onnx", {"o": picked}))[0]) == CORNERS
