"""The programs of the manual, built against the installed headers."""

import cv2
from pages import ROOT, blocks

from support.installed import EXAMPLES
from support.tools import call, ffmpeg, parse_lines, run

AS_INSTALLED = {"FOVEA_BACKEND_PATH": "", "FOVEA_DATA_DIR": ""}


def as_nv12(still, path):
    height, width = cv2.imread(str(still)).shape[:2]
    return ffmpeg("-i", still, "-pix_fmt", "nv12", "-f", "rawvideo", path), width, height


def test_the_bare_program_classifies_without_gstreamer(tmp_path, shared, installed):
    assert len((EXAMPLES / "classify_nv12.cpp").read_text().splitlines()) <= 30
    program = installed.build("classify_nv12.cpp", tmp_path / "classify")
    assert "libgst" not in call("ldd", program).stdout
    model = shared / "models/mobilenet_v2_quant.onnx"
    surest = max(run(shared / "data/imagenet/original", model), key=lambda frame: frame["classes"][0]["score"])
    raw, width, height = as_nv12(shared / "data/imagenet/original" / surest["file"], tmp_path / "a.nv12")
    result = call(program, model, raw, width, height, env=AS_INSTALLED)
    assert result.stdout.startswith(f"class {surest['classes'][0]['class_id']},"), result.stderr
    assert "bytes, not" in call(program, model, raw, 10, 10).stderr


def test_the_program_with_recipes_gives_what_the_deployment_gives(tmp_path, shared, installed, yolox_nano):
    program = installed.build("analyse_nv12.cpp", tmp_path / "analyse")
    _, width, height = as_nv12(shared / "data/coco/images/000000303818.jpg", tmp_path / "street.nv12")
    reid = shared / "models/person_reid_retail_0288.onnx"
    result = call(program, yolox_nano, reid, tmp_path / "street.nv12", width, height, env=AS_INSTALLED)
    assert result.returncode == 0, result.stderr
    people = parse_lines(result.stdout)[0]["objects"]
    assert len(people) >= 3 and all(len(found["embeddings"][0]["values"]) == 256 for found in people)

    *_, pipeline, deployment = blocks(ROOT / "docs/programming.md")
    (tmp_path / "site.yaml").write_text(deployment.text)
    (line,) = pipeline.commands
    for words in (["fovea", "run", "site.yaml"], line.split()):
        result = call(*words, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        found = parse_lines(result.stdout)[0]["objects"]
        assert [(each["box"], each["embeddings"][0]["values"]) for each in found] == [
            (each["box"], each["embeddings"][0]["values"]) for each in people
        ]
