import json

import pytest
from pytest import approx

from support.tools import fovea, picture, refusal


def figures(*flags):
    return json.loads(fovea("eval", "--json", *flags).stdout)


def test_the_evaluator_matches_pycocotools(shared):
    folder = shared / "data/coco/evaluator"
    expected = json.loads((folder / "expected.json").read_text())["bbox"]["computed"]
    found = figures("--coco", folder / "ground_truth.json", "--results", folder / "results_bbox.json")
    assert found == approx(expected, abs=1e-9)


@pytest.mark.parametrize("shape", ["model", "video"])
def test_yolox_nano_keeps_its_accuracy(tmp_path, shared, yolox_nano, shape):
    files = ["--coco", shared / "data/coco/instances.json", "--results", tmp_path / "results.json"]
    measured = figures(*files, "--model", yolox_nano, "--images", shared / "data/coco/images", "--shape", shape)
    assert measured["AP"] >= 0.281
    assert figures(*files) == measured


def data_set(folder, category, name="Marker"):
    images, annotations = [], []
    for image, left in ((70, 100), (3, 300)):
        picture(folder / f"{left}.png", box=(left, 50, left + 120, 250))
        images.append({"id": image, "file_name": f"{left}.png"})
        annotations.append({"image_id": image, "category_id": category, "bbox": [left, 50, 120, 200]})
    picture(folder / "not listed.png", box=(0, 0, 50, 50))
    categories = [{"id": 5, "name": "unused"}, {"id": category, "name": name}]
    (folder / "truth.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return ["--coco", folder / "truth.json", "--images", folder]


@pytest.mark.parametrize("category", [0, 1, 90])
def test_a_perfect_model_scores_one_whatever_the_ids(tmp_path, marker, category):
    found = figures("--model", marker, *data_set(tmp_path, category))
    assert (found["AP"], found["AR1"], found["AP_small"]) == (1, 1, -1)


def test_what_cannot_be_matched_is_an_error(tmp_path, marker):
    flags = data_set(tmp_path, 1)
    (tmp_path / "log.json").write_text('[{"image_id": 3, "category_id": 2, "bbox": [0, 0, 1, 1], "score": 1}]')
    assert "category_id 2 is not among" in refusal("eval", *flags, "--results", tmp_path / "log.json")
    assert "not a COCO annotation file" in refusal("eval", "--coco", tmp_path / "log.json", "--model", marker)
    assert "no label for 1 of the categories ('Marker')" in refusal(
        "eval", *flags, "--model", marker, "--labels", "cat"
    )
    (tmp_path / "100.png").unlink()
    assert "100.png, is missing" in refusal("eval", *flags, "--model", marker)
