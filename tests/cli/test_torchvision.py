"""torchvision's detectors with seeded weights, against torchvision's own results."""

import os
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest

from support.tools import call, decode_mask, mask_overlap, matching, run

pytestmark = pytest.mark.skipif(not os.environ.get("FOVEA_TEST_HUB"), reason="installs PyTorch; set FOVEA_TEST_HUB=1")

WHOLE = ["faster_rcnn", "mask_rcnn", "mask_rcnn_zoo", "keypoint_rcnn", "fcos", "ssd300_vgg16"]
RAW = ["faster_rcnn_raw", "fcos_raw", "ssd300_vgg16_raw"]


@pytest.fixture(scope="module")
def exports(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("torchvision")
    pixels = cv2.resize(cv2.imread(str(shared / "data/coco/images/000000001503.jpg")), (320, 320))
    cv2.imwrite(str(folder / "320.png"), pixels)
    cv2.imwrite(str(folder / "300.png"), pixels[:300, :300])
    script = Path(__file__).parents[1] / "support/export_torchvision.py"
    exported = call(os.environ["FOVEA_TOOLS_PYTHON"], script, folder / "320.png", folder, timeout=1500)
    assert exported.returncode == 0, exported.stderr
    return folder


@pytest.mark.parametrize("name", WHOLE + RAW)
def test_an_export_needs_no_recipe_and_matches_torchvision(exports, name):
    source = exports / ("300.png" if name.startswith("ssd") else "320.png")
    objects = run(source, exports / f"{name}.onnx", "--threshold", 0.3, "--iou", 0.5)[0]["objects"]
    expected = np.load(exports / f"{name}.npz")
    has_area = np.flatnonzero(np.all(expected["boxes"][:, 2:] > expected["boxes"][:, :2], axis=1))
    assert len(objects) == len(has_area) > 5
    overlaps = []
    for i in has_area:
        found = matching(
            {"class_id": expected["labels"][i], "score": expected["scores"][i], "box": expected["boxes"][i]},
            objects,
            0.2,
            1e-3,
        )
        assert found, i
        if "masks" in expected and np.sum(expected["masks"][i] > 0.5) > 100:
            overlaps.append(mask_overlap(decode_mask(found["mask"]), expected["masks"][i, 0] > 0.5))
        if "keypoints" in expected:
            scores = 1 / (1 + np.exp(-expected["keypoints_scores"][i]))
            assert np.allclose(found["points"], np.column_stack([expected["keypoints"][i, :, :2], scores]), atol=0.06)
    assert "masks" not in expected or min(overlaps) > 0.99


@pytest.mark.parametrize("name", ["mask_rcnn", "fcos"])
def test_nothing_is_found_when_no_score_passes_inside_the_graph(tmp_path, exports, name):
    model = onnx.load(exports / f"{name}.onnx")
    for node in model.graph.node:
        if node.op_type == "Constant" and np.array_equal(
            onnx.numpy_helper.to_array(node.attribute[0].t), np.float32(0.3)
        ):
            node.attribute[0].t.CopyFrom(onnx.numpy_helper.from_array(np.array(2, np.float32)))
    onnx.save(model, tmp_path / "m.onnx")
    assert run(exports / "320.png", tmp_path / "m.onnx", "--threshold", 0)[0]["objects"] == []
