"""Views, batches, further inputs, archives and groups, through the command and deployments."""

import json
import tarfile
import zipfile

import cv2
import numpy as np
import pytest

from support import graphs, references
from support.tools import clip, fovea, only_box, parse_lines, picture, refusal, run

BOX = [200, 120, 600, 400]
SITE = """\
groups:
  safety: {share: 70, borrow: true}
  rest: 30
models:
  red: {file: marker.onnx, group: safety, priority: 9}
  inner: {file: marker.onnx, group: rest}
stages:
  - pyramid: {factors: {5: 8}, regions: {5: [0, 0, 0.75, 0.75]}}
  - infer: {model: red, level: 5}
  - infer: {model: inner, objects: [marker], margin: 0.1}
sources:
  gate: gate.mp4
  yard: {uri: yard.png, feedback: true}
outputs:
  - json: "-"
"""


@pytest.fixture
def site(tmp_path, marker):
    (tmp_path / "marker.onnx").symlink_to(marker)
    clip(tmp_path / "gate.mp4")
    picture(tmp_path / "yard.png", (1280, 720), BOX)
    (tmp_path / "site.yaml").write_text(SITE)
    return tmp_path / "site.yaml"


def test_a_deployment_with_a_pyramid_objects_and_groups(site):
    site.with_name("printed.yaml").write_text(fovea("run", site, "--print-config").stdout)
    for file in (site, site.with_name("printed.yaml")):
        frames = parse_lines(fovea("run", file).stdout)
        assert len(frames) == 6
        for frame in frames:
            assert only_box(frame) == pytest.approx(BOX, abs=2)
            assert only_box(frame["objects"][0]) == pytest.approx(BOX, abs=1)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("rest: 30", "rest: 40", "site.yaml:3: with the group 'rest' the device's shares add up to 110"),
        ("group: rest", "group: rset", "site.yaml:6: the group 'rset' has no `share`"),
        ("priority: 9", "cores: [4000]", "site.yaml:5: the device has no core 4000"),
        ("priority: 9", "share: 9", "site.yaml:5: the group 'safety' stands under `groups`"),
        ("[marker]", "[makrer]", "site.yaml:10: objects: no earlier stage finds 'makrer'; did you mean 'marker'?"),
        ("level: 5", "objects: all", "site.yaml:9: `objects` needs an earlier stage"),
        ("{5: 8}", "{4: 8}", "site.yaml:8: factors: level 4"),
        ("level: 5", "rewrite: false", "site.yaml:9: unknown key 'rewrite'"),
    ],
)
def test_mistakes_are_named_with_their_line(site, right, wrong, message):
    site.write_text(SITE.replace(right, wrong))
    assert message in refusal("check", site)


@pytest.mark.parametrize(("batch", "flags"), [(3, []), ("free", ["--batch", 4])])
def test_batches_keep_each_cameras_results_apart(tmp_path, batch, flags):
    model = graphs.marker(tmp_path / "m.onnx", 128, 72, batch)
    boxes = {f"cam{i}": [100 * i, 120, 600, 400] for i in range(3)}
    clips = [clip(tmp_path / f"{name}.mp4", box=box, frames=7) for name, box in boxes.items()]
    frames = parse_lines(fovea("run", *clips, "--model", model, "--json", "-", *flags).stdout)
    assert len(frames) == 21
    assert all(only_box(frame) == boxes[frame["stream"]] for frame in frames)


def two_stages(folder, source, first, second):
    stages = {"models": {"first": first, "second": second}, "sources": {"s": str(source)}, "outputs": [{"json": "-"}]}
    (folder / "site.yaml").write_text(json.dumps(stages))
    return parse_lines(fovea("run", folder / "site.yaml").stdout)


@pytest.mark.parametrize(("name", "batch"), [("person_reid_retail_0288.onnx", 1), ("osnet_x0_25_msmt17.onnx", 4)])
def test_each_persons_embedding_is_that_of_their_own_picture(tmp_path, shared, yolox_nano, name, batch):
    source = shared / "data/coco/images/000000303818.jpg"
    second = {"file": str(shared / "models" / name), "objects": ["person"], "batch": batch}
    (frame,) = two_stages(tmp_path, source, str(yolox_nano), second)
    people = [found for found in frame["objects"] if found["label"] == "person"]
    assert len(people) >= 3 and sum("embeddings" in found for found in frame["objects"]) == len(people)
    reference, pixels = references.load(shared / "models" / name), cv2.imread(str(source))
    size = np.array([128, 256])
    for found in people:
        corner, step = np.array(found["box"][:2]), np.subtract(found["box"][2:], found["box"][:2]) / size
        to_frame = np.c_[np.diag(step), corner + step / 2 - 0.5]
        crop = cv2.warpAffine(pixels, to_frame, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        assert np.dot(reference(crop)["embedding"], found["embeddings"][0]["values"]) > 0.99


def test_landmarks_that_are_found_in_an_aligned_face_lie_on_it(tmp_path, shared):
    truth = json.loads((shared / "data/faces/faces.json").read_text())
    largest = max(truth["annotations"], key=lambda face: face["area"])
    (name,) = (image["file_name"] for image in truth["images"] if image["id"] == largest["image_id"])
    pixels = cv2.imread(str(shared / "data/faces/images" / name))
    turn = cv2.getRotationMatrix2D((pixels.shape[1] / 2, pixels.shape[0] / 2), 25, 1)
    cv2.imwrite(str(tmp_path / "a.png"), cv2.warpAffine(pixels, turn, pixels.shape[1::-1]))
    yunet = str(shared / "models/yunet_n_dynamic.onnx")
    second = {"file": yunet, "input": {"size": 128}, "objects": "first", "landmarks": "face", "margin": 0.3}
    face = two_stages(tmp_path, tmp_path / "a.png", yunet, second)[0]["objects"][0]
    points, again = np.array(face["points"])[:, :2], np.array(face["objects"][0]["points"])[:, :2]
    assert np.abs(points - again).max() < 0.15 * (face["box"][2] - face["box"][0])


def test_a_classifier_on_regions_says_which_is_which(tmp_path):
    g = graphs.Graph(32, 32)
    model = g.save(tmp_path / "m.onnx", {"logits": g.Mul(g.ReduceMean("images", axes=[2, 3], keepdims=0), 9.0)})
    pixels = np.zeros((100, 200, 3), np.uint8)
    pixels[:, :100, 2] = pixels[:, 100:, 0] = 255
    cv2.imwrite(str(tmp_path / "a.png"), pixels)
    (frame,) = run(tmp_path / "a.png", model, "--labels", "red,green,blue", "--regions", "0.5,0,1,1,0,0,100,100")
    found = [(each["label"], each["class_id"], each["box"], each["classes"][0]["label"]) for each in frame["objects"]]
    assert found == [("region", 0, [100, 0, 200, 100], "blue"), ("region", 1, [0, 0, 100, 100], "red")]


def test_tiles_find_the_small_faces(shared):
    faces = shared / "data/faces"
    flags = [
        "--model",
        shared / "models/ultraface_rfb_320.onnx",
        "--coco",
        faces / "faces.json",
        "--images",
        faces / "images",
    ]
    once, tiled = (
        json.loads(fovea("eval", *flags, "--json", "--threshold", 0.2, *more).stdout)
        for more in ([], ["--tiles", "0,4"])
    )
    assert tiled["AP50"] > once["AP50"] + 0.1 and tiled["AP_small"] > 2 * once["AP_small"]


def test_further_inputs_get_what_the_recipe_says(tmp_path):
    g = graphs.Graph(640, 320)
    size = g.input("im_shape", np.float32, ["batch", 2])
    score = g.Cast(g.input("percent", np.int64, [1, 1]), to=1)
    redness = g.ReduceMean(
        g.Slice(g.input("thumbnail", np.float32, [1, 8, 16, 3]), [0], [1], [3]), axes=[1, 2], keepdims=0
    )
    corner = g.Add(g.Mul(redness, [100.0, 0]), g.Mul(g.ReduceMin("images", keepdims=0), 0.0))
    row = g.Concat(corner, g.Div(size, 2.0), g.Div(score, 100.0), [[0.0]], axis=1)
    model = g.save(tmp_path / "m.onnx", {"o": g.Reshape(row, [1, 1, 6])})
    source = picture(tmp_path / "a.png", (640, 320), (0, 0, 640, 320))
    assert "say what the input percent (1x1) gets" in refusal("run", source, "--model", model)
    (tmp_path / "m.yaml").write_text("inputs: {percent: 80, thumbnail: picture}\n")
    assert run(source, model)[0]["objects"] == [
        {"label": "class 0", "class_id": 0, "score": 0.8, "box": [100, 0, 160, 320]}
    ]
    assert "takes 1 or 2 values, not 3" in refusal(
        "run", source, "--model", model, "--inputs", "percent=1,thumbnail=picture,im_shape=1 2 3"
    )


@pytest.mark.parametrize("ending", ["zip", "tar.gz"])
def test_a_file_with_several_models(tmp_path, marker, shared, ending):
    members = {
        "pack/red.onnx": marker,
        "pack/ssd.tflite": shared / "models/ssd_mobilenet_v1_coco_quant.tflite",
        "pack/._red.onnx": marker,
    }
    pack = tmp_path / f"pack.{ending}"
    with (
        zipfile.ZipFile(pack, "w", zipfile.ZIP_DEFLATED)
        if ending == "zip"
        else tarfile.open(pack, "w:gz", dereference=True) as archive
    ):
        for name, file in members.items():
            (archive.write if ending == "zip" else archive.add)(file, name)
    source = picture(tmp_path / "a.png", box=BOX)
    assert only_box(run(source, pack, "--network", "red")[0]) == BOX
    assert "ssd.tflite in" in fovea("inspect", pack, "--network", "ssd.tflite").stdout
    assert "set `network` to one of pack/red.onnx, pack/ssd.tflite" in refusal("run", source, "--model", pack)
    assert "no network 'pack/rad'; did you mean 'pack/red'?" in refusal(
        "run", source, "--model", pack, "--network", "pack/rad"
    )
    pack.write_bytes(pack.read_bytes()[:100_000])
    assert "cannot read the archive" in refusal("run", source, "--model", pack, "--network", "ssd")


def test_models_of_one_name_in_different_folders(tmp_path, marker):
    with zipfile.ZipFile(tmp_path / "pack.zip", "w") as archive:
        archive.write(marker, "red/model.onnx")
        for name in ("model.onnx", "model.onnx.data"):
            archive.writestr(f"large/{name}", "not read")
    words = [picture(tmp_path / "a.png", box=BOX), "--model", tmp_path / "pack.zip", "--network"]
    assert only_box(parse_lines(fovea("run", *words, "red/model", "--json", "-").stdout)[0]) == BOX
    assert "keeps weights in large/model.onnx.data; unpack it" in refusal("run", *words, "large/model")
