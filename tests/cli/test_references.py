"""Every trained model, with no flag but the file, against the independent references."""

import cv2
import numpy as np
import pytest
from pytest import approx

from support import references
from support.tools import decode_mask, draw_map, mask_overlap, matching, run

# These round to eight bits in every layer, so that one grey level in a few pixels moves their scores by several
# hundredths in the reference too. The benchmark compares their accuracy with the reference's.
ROUNDED = ("yolov8n_int8.onnx", "yolov8n_seg_int8.onnx", "ssd_mobilenet_v1_coco_quant.tflite")
FACES = ("ultraface", "yunet", "yolov8_lite")
THRESHOLD = 0.5


@pytest.fixture(scope="module")
def pictures(shared, tmp_path_factory):
    """Folders of PNG files, which every reader decodes alike."""
    folders = {}
    for name in ("coco", "faces"):
        folders[name] = tmp_path_factory.mktemp(name)
        for path in sorted((shared / "data" / name / "images").iterdir())[:8]:
            cv2.imwrite(str(folders[name] / f"{path.stem}.png"), cv2.imread(str(path)))
    return folders


def pair_up(objects, others, pixels, score):
    """Each object that is not at the edge of the threshold, with its like among the others or None."""
    return [(each, matching(each, others, pixels, score)) for each in objects if each["score"] > THRESHOLD + score]


@pytest.mark.parametrize("name", references.MODELS)
def test_a_model_matches_its_reference(shared, pictures, name):
    model = shared / "models" / name
    folder = pictures["faces" if name.startswith(FACES) else "coco"]
    reference = references.load(model)
    gives_classes = name.startswith("mobilenet")
    flags = [] if gives_classes else ["--threshold", THRESHOLD, "--iou", 0.45]
    pixels, score, share = (6, 0.06, 0.9) if name in ROUNDED else (1, 0.01, 1)
    matched = []
    for frame in run(folder, model, "--precision", "full", *flags):
        expected = reference(cv2.imread(str(folder / frame["file"])), THRESHOLD, 0.45)
        if "scores" in expected:
            assert len(frame["classes"]) == 5
            assert frame["classes"][0]["class_id"] in np.argsort(-expected["scores"])[:3]
        elif "embedding" in expected:
            assert frame["embeddings"][0]["values"] == approx(expected["embedding"], abs=1e-3)
        elif "map" in expected:
            assert np.mean(draw_map(frame) == expected["map"]) > 0.995  # where two classes tie, rounding picks
        else:
            pairs = pair_up(expected["objects"], frame["objects"], pixels, score)
            matched += [
                like is not None for _, like in pairs + pair_up(frame["objects"], expected["objects"], pixels, score)
            ]
            for wanted, found in (pair for pair in pairs if pair[1]):
                assert found.keys() - {"label"} == wanted.keys()
                if "points" in wanted:
                    assert np.all(np.abs(np.subtract(found["points"], wanted["points"])) <= [pixels, pixels, score])
                if "mask" in wanted:
                    assert mask_overlap(decode_mask(found["mask"]), wanted["mask"]) > 0.9
    assert "objects" not in expected or (len(matched) >= 10 and np.mean(matched) >= share)
