import json

from pytest import approx

from support import graphs
from support.graphs import rows
from support.tools import fovea, picture, refusal


def compare(*words):
    return json.loads(fovea("compare", *words, "--json").stdout)


def test_matches_are_counted_and_measured(tmp_path):
    first, second = rows(300, 6, [100, 100, 200, 200, 0.9, 0]), rows(300, 6, [100, 100, 200, 225, 0.7, 0])
    second[0, :2] = [[100, 100, 200, 200, 0.9, 1], [400, 400, 500, 500, 0.9, 0]]
    models = [graphs.stub(tmp_path / f"{name}.onnx", {"o": each}) for name, each in (("a", first), ("b", second))]
    found = compare(*models, picture(tmp_path / "a.png"), "--labels", "cat,dog")
    assert found["labels"] == [{"label": "cat", "a": 1, "b": 2, "both": 1}, {"label": "dog", "a": 0, "b": 1, "both": 0}]
    names = ["agreement", "mean_box_overlap", "most_box_shift_pixels", "mean_score_difference"]
    assert [found[name] for name in names] == approx([0.5, 0.8, 25, 0.2])
    assert "agreement, %" in fovea("compare", *models, tmp_path / "a.png").stdout
    assert "cannot be compared" in refusal(
        "compare", models[0], graphs.red_map(tmp_path / "map.onnx"), tmp_path / "a.png"
    )
    assert "--b: unknown key 'devise'" in refusal("compare", *models, tmp_path / "a.png", "--b", "devise=cpu")


def test_two_forms_of_a_model_agree_and_a_wrong_recipe_shows(shared):
    models, faces = shared / "models", shared / "data/faces/images"
    same = compare(models / "ultraface_rfb_320.onnx", models / "ultraface_rfb_320_raw.onnx", faces)
    assert (same["frames"], same["agreement"]) == (30, 1) and same["most_box_shift_pixels"] < 0.01
    for name in ("selfie_segmentation", "osnet_x0_25_msmt17", "mobilenet_v2_quant"):
        both = [models / f"{name}.onnx"] * 2
        assert compare(*both, faces)["agreement"] == approx(1)
        assert compare(*both, faces, "--b", "input-order=bgr input.std=3")["agreement"] < 0.97
