"""The families that no trained model at hand has, on generated outputs with answers worked out by hand."""

import numpy as np
import onnx
import pytest
from pytest import approx

from support import graphs
from support.tools import assert_same_objects, call, decode_mask, draw_map, ffmpeg, fovea, picture, refusal, run

LOG_2 = np.log(2)


def result(folder, outputs, *flags, size=(320, 320), **options):
    model = graphs.stub(folder / "m.onnx", outputs, width=size[0], height=size[1], **options)
    return run(picture(folder / "a.png", size), model, *flags)[0]


def assert_one(frame, class_id, score, box):
    assert_same_objects(frame["objects"], [{"class_id": class_id, "score": score, "box": box}])


def test_yolov2_has_anchors_in_cells_and_a_softmax(tmp_path):
    head = np.full((1, 125, 10, 10), -20.0)
    head[0, 25:33, 4, 6] = [0, 0, LOG_2, 0, 20, -20, 0, np.log(3)]
    frame = result(tmp_path, {"grid": head}, leaky=True)
    assert_one(frame, 2, 0.75, [208 - 3.42 * 32, 144 - 4.41 * 16, 208 + 3.42 * 32, 144 + 4.41 * 16])


@pytest.mark.parametrize("channels_last", [False, True])
def test_yolov3_is_asked_for_and_sorted_by_stride(tmp_path, channels_last):
    heads = {f"o{side}": np.full((1, 21, side, side), -20.0) for side in (10, 20, 40)}
    heads["o20"][0, 7:14, 5, 9] = [0, 0, 0, LOG_2, 20, -20, 0]
    heads = {name: np.moveaxis(head, 1, -1) if channels_last else head for name, head in heads.items()}
    assert_one(result(tmp_path, heads, "--family", "yolov3", leaky=True), 1, 0.5, [121, 43, 183, 133])
    if not channels_last:
        assert "one of yolov3, yolov5, set" in refusal("run", tmp_path / "a.png", "--model", tmp_path / "m.onnx")


def test_mobilenet_ssd_heads_in_any_order(tmp_path):
    heads = {}
    for side, count in ((2, 6), (19, 3), (1, 6), (10, 6), (3, 6), (5, 6)):
        heads[f"a{side}"] = np.tile([9.0, 0, 0], (1, side, side, count))
        heads[f"b{side}"] = np.zeros((1, side, side, 4 * count))
    heads["a10"][0, 4, 5, 6:9] = [0, -20, np.log(4)]
    heads["b10"][0, 4, 5, 8:12] = [1, 0, 0, 5 * LOG_2]
    width, height = 105 * 2**0.5, 105 / 2**0.5
    x = 165 + 0.1 * width
    box = [x - width / 2, 135 - height, x + width / 2, 135 + height]
    assert_one(result(tmp_path, heads, size=(300, 300)), 2, 0.8, box)
    assert_one(result(tmp_path, heads, "--priors", "horizon", size=(300, 300)), 2, 0.8, box)


def test_s3fd_takes_the_highest_background(tmp_path):
    heads = {}
    for stride in (4, 8, 16, 32, 64, 128):
        shape = (1, 128 // stride, 256 // stride, 1)
        heads[f"cls{stride}"] = np.tile([0.0, 9, 0, 0] if stride == 4 else [9.0, 0], shape)
        heads[f"reg{stride}"] = np.tile([0.0] * 4, shape)
    heads["cls4"][0, 20, 50] = [-3, 1, 0.5, 1 + np.log(3)]
    frame = result(tmp_path, heads, size=(256, 128))
    assert_one(frame, 1, 0.75, [194, 74, 210, 90])
    assert frame["objects"][0]["label"] == "face"


def test_ssd_priors_of_ones_own(tmp_path):
    outputs = {"s": np.tile([9.0, 0], (1, 16 * 2 + 4, 1)), "b": np.zeros((1, 36, 4))}
    outputs["s"][0, -2] = [0, 9]
    (tmp_path / "m.yaml").write_text(
        "family: ssd\nstrides: [80, 160]\nanchor_counts: [2, 1]\nanchors: [[9, 9], [8, 8], [60, 20]]"
    )
    assert_one(result(tmp_path, outputs), 1, 1, [50, 230, 110, 250])
    line = refusal("run", tmp_path / "a.png", "--model", tmp_path / "m.onnx", "--strides", "40,160")
    assert "36 boxes, but the recipe makes 132 priors" in line


@pytest.mark.parametrize("first_line", ["", "???\n", "__background__\n"])
@pytest.mark.parametrize("first_class", [0, 1])
def test_ssd_labels_with_and_without_a_background(tmp_path, first_line, first_class):
    (tmp_path / "labels.txt").write_text(first_line + "".join(f"name {n}\n" for n in range(90)))
    outputs = {
        "detection_scores": np.array([[0.9, 0.8, 0.7, 0.6]]),
        "num_detections": np.array([3.0]),
        "detection_boxes": np.tile([0.25, 0.5, 0.75, 1.0], (1, 4, 1)),
        "detection_classes": np.array([[0.0, 1, 90, 2]]),
    }
    frame = result(tmp_path, outputs, "--labels", tmp_path / "labels.txt", "--first-class", first_class)
    expected = ["class 0", "name 0", "name 89"] if first_class else ["name 0", "name 1", "class 90"]
    assert [found["label"] for found in frame["objects"]] == expected
    assert frame["objects"][0]["box"] == [160, 80, 320, 240]


@pytest.mark.parametrize(("units", "reach"), [("pixels", 2), ("cells", 32)])
def test_fcos_heads(tmp_path, units, reach):
    sides = [256 // stride for stride in (8, 16, 32, 64, 128)]
    heads = {f"o{fields}_{side}": np.full((1, side, side, fields), -20.0) for fields in (3, 4, 1) for side in sides}
    heads["o3_16"][0, 6, 9, 2], heads["o1_16"][0, 6, 9], heads["o4_16"][0, 6, 9] = 0, 20, [2, -1, 2, 2]
    assert_one(
        result(tmp_path, heads, "--boxes", units, size=(256, 256)),
        2,
        0.5**0.5,
        [152 - reach, 104, 152 + reach, 104 + reach],
    )


def test_nanodet_plus(tmp_path):
    rows = np.full((1, 1600 + 400 + 100 + 25, 2 + 32), -20.0)
    rows[0, 2100 + 2 * 5 + 3, [1, 2 + 1, 10 + 2, 18 + 1, 26 + 1]] = 20
    assert_one(result(tmp_path, {"o": rows}, "--family", "nanodet"), 1, 1, [128, 0, 256, 192])


def test_ultralytics_rt_detr(tmp_path):
    rows = np.zeros((1, 300, 7))
    rows[0, 7] = [0.5, 0.25, 0.5, 0.25, 0, 0, 0.9]
    assert_one(result(tmp_path, {"output0": rows}, metadata={"description": "RT-DETR-l"}), 2, 0.9, [80, 40, 240, 120])


def test_pose_points_map_back_and_are_finite(tmp_path):
    rows = np.zeros((1, 11, 8400))
    rows[0, :, 5] = [320, 320, 100, 100, 0.9, 300, 310, 0.7, np.nan, 1, 0.8]
    model = graphs.stub(tmp_path / "m.onnx", {"output0": rows}, {"kpt_shape": "[2, 3]"})
    (found,) = run(picture(tmp_path / "a.png", (1280, 640)), model)[0]["objects"]
    assert found["points"] == [[600, 300, 0.7], [540, 220, 0]]


@pytest.mark.parametrize("turned", [False, True])
def test_masks_and_maps_lie_on_the_frame_when_padding_is_no_whole_cell(tmp_path, turned):
    """1080 rows fill 360 of 384, so there are 1.5 cells of padding, and a cell's edge is at row 12 + 24n."""
    source = picture(tmp_path / "a.png", (1920, 1080), (480, 228, 960, 708))
    if turned:
        ffmpeg("-i", source, "-vf", "transpose=1", "-pix_fmt", "yuv444p", "-qp", 0, tmp_path / "side.mp4")
        source = ffmpeg("-display_rotation", 90, "-i", tmp_path / "side.mp4", "-c", "copy", tmp_path / "a.mp4")
    expected = np.zeros((1080, 1920), bool)
    expected[228:708, 480:960] = True
    plain = ["--input-fit", "letterbox", "--input-mean", 0, "--input-std", 1]
    assert np.array_equal(draw_map(run(source, graphs.red_map(tmp_path / "map.onnx", stride=8), *plain)[0]), expected)

    rows, prototypes = np.zeros((1, 6, 5040)), -np.ones((1, 1, 48, 80))
    rows[0, :, 0], prototypes[0, 0, 11:31, 20:40] = [320, 192, 600, 340, 0.9, 1], 1
    model = graphs.stub(tmp_path / "m.onnx", {"boxes": rows, "prototypes": prototypes}, width=640, height=384)
    mask = decode_mask(run(source, model)[0]["objects"][0]["mask"])
    assert np.array_equal(mask.any(0), expected.any(0)) and np.array_equal(mask.any(1), expected.any(1))


def test_ready_class_ids_and_a_map_of_a_crop(tmp_path):
    g = graphs.Graph(64, 64)
    model = g.save(
        tmp_path / "m.onnx", {"o": g.Cast(g.ArgMax("images", axis=1, keepdims=0), to=onnx.TensorProto.FLOAT)}
    )
    flags = ["--input-fit", "crop", "--input-order", "bgr", "--input-mean", 0, "--input-std", 1]
    classes = draw_map(run(picture(tmp_path / "a.png", (128, 64), (40, 8, 60, 30)), model, *flags)[0])
    assert np.all(classes[:, :32] == 255) and np.all(classes[8:30, 40:60] == 2) and np.sum(classes == 2) == 440


def test_top_k_and_multi_label(tmp_path):
    logits = {"logits": np.log([[1.0, 6, 0.5, 2.5]])}
    found = result(tmp_path, logits, "--labels", "a,b,c,d", "--top-k", 3)["classes"]
    assert [(each["label"], each["score"]) for each in found] == [("b", 0.6), ("d", 0.25), ("a", 0.1)]
    found = result(tmp_path, logits, "--multi-label", "true", "--threshold", 0.6)["classes"]
    assert [each["score"] for each in found] == approx([6 / 7, 5 / 7], abs=1e-4)


def test_a_vector_that_may_be_either_is_asked_for(tmp_path):
    frame = result(tmp_path, {"o": np.array([[3.0, 0, -4]])}, "--family", "embedding")
    assert frame["embeddings"] == [{"model": "m", "values": [0.6, 0, -0.8]}]
    assert "set `family`" in refusal("run", tmp_path / "a.png", "--model", tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("labels", "flags", "blank", "axes"),
    [
        ("京,A,7", ["--blank", "first"], 0, (0, 1, 2)),
        ("京,A,7,-", [], 3, (0, 2, 1)),
        ("京,A,7", ["--blank", "last"], 3, (1, 0, 2)),
    ],
)
def test_a_number_plate(tmp_path, labels, flags, blank, axes):
    letters = [n for n in range(4) if n != blank]
    steps = [blank, letters[0], letters[0], letters[1], blank, letters[2], blank, letters[2], letters[2]]
    logits = (np.eye(4)[steps] * np.log(27))[None].transpose(axes)
    frame = result(tmp_path, {"o": logits}, "--family", "ctc", "--labels", labels, *flags, size=(94, 24))
    assert frame["texts"] == [{"model": "m", "text": "京A77", "score": 0.9}]


def test_a_model_of_grey_pictures(tmp_path):
    g = graphs.Graph(32, 32)
    g.shape[1] = 1
    model = g.save(
        tmp_path / "m.onnx", {"o": g.Concat(g.ReduceMean("images", axes=[2, 3], keepdims=0), [[1.0]], axis=1)}
    )
    flags = ["--family", "embedding", "--input-order", "bgr", "--input-mean", 0, "--input-std", 1]
    grey, one = run(picture(tmp_path / "a.png", (32, 32), (0, 0, 32, 32)), model, *flags)[0]["embeddings"][0]["values"]
    assert grey / one == approx(0.299, abs=1e-3)


@pytest.mark.parametrize(
    ("outputs", "flags", "words"),
    [
        ({"o": np.full((1, 6, 2100), 0.2)}, [], "found nothing (the best score seen was 0.20; `threshold` is 0.4)"),
        ({"o": np.full((1, 6, 2100), np.nan)}, [], "NaN or infinite"),
        ({"features": np.full((1, 8), np.inf)}, [], "NaN or infinite"),
        (
            {"o": np.tile([[[99.0], [99], [9], [9], [0.6]]], 2100)},
            ["--iou", 1],
            "1000 sure objects a frame, which is implausible",
        ),
        ({"o": np.eye(1000)[:1]}, [], "no class more than 0.003, which is implausible"),
        ({"o": np.zeros((1, 21, 40, 40))}, [], "found only 'background'"),
    ],
)
def test_the_summary_names_the_keys_to_check(tmp_path, outputs, flags, words):
    model = graphs.stub(tmp_path / "m.onnx", outputs, width=320, height=320)
    done = fovea("run", picture(tmp_path / "a.png"), "--model", model, "--json", "-", *flags)
    assert words in done.stderr.splitlines()[-1] and "`input.scale`" in done.stderr.splitlines()[-1]
    assert "nan" not in done.stdout and "inf" not in done.stdout
    if not flags:
        assert (
            words
            in call(
                *f"gst-launch-1.0 foveasrc uri=a.png ! foveadetect model={model.name} ! fakesink".split(), cwd=tmp_path
            ).stdout
        )
