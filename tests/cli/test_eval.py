import json

import cv2
import numpy as np
import pytest
from pytest import approx

from support import graphs
from support.coco import pycocotools_figures
from support.tools import call, fovea, launch, picture, refusal

PLAIN = ["--input-mean", 0, "--input-std", 1]


def figures(*flags):
    return json.loads(fovea("eval", "--json", *flags).stdout)


def twelve(found, prefix=""):
    return [value for name, value in found.items() if name.startswith(prefix + "A")]


@pytest.mark.parametrize(("kind", "prefix"), [("bbox", ""), ("segm", "mask_")])
def test_the_evaluator_matches_pycocotools(shared, kind, prefix):
    folder = shared / "data/coco/evaluator"
    expected = json.loads((folder / "expected.json").read_text())[kind]["computed"]
    found = figures("--coco", folder / "ground_truth.json", "--results", folder / f"results_{kind}.json")
    assert {name: found[prefix + name] for name in expected} == approx(expected, abs=1e-9)
    assert np.mean([each["AP"] for each in found[prefix + "classes"]]) == approx(expected["AP"])


@pytest.mark.parametrize("shape", ["model", "video"])
def test_yolox_nano_keeps_its_accuracy(tmp_path, shared, yolox_nano, shape):
    files = ["--coco", shared / "data/coco/instances.json", "--results", tmp_path / "results.json"]
    measured = figures(*files, "--model", yolox_nano, "--images", shared / "data/coco/images", "--shape", shape)
    assert measured["AP"] >= 0.281
    assert figures(*files) == measured


def test_pycocotools_reads_the_sinks_masks_without_a_ground_truth(tmp_path, shared):
    coco, log = shared / "data/coco", tmp_path / "results.json"
    detect = "foveainfer model=yolov8n_seg_int8.onnx ! foveayolo threshold=0.1"
    launch(f"foveasrc uri={coco}/images ! {detect} ! foveaaccuracysink location={log}")
    found = figures("--coco", coco / "instances.json", "--results", log)
    assert twelve(found) == approx(pycocotools_figures(coco / "instances.json", log, "bbox"), abs=1e-9)
    assert twelve(found, "mask_") == approx(pycocotools_figures(coco / "instances.json", log, "segm"), abs=1e-9)
    assert found["mask_AP"] > 0.2


def test_pycocotools_reads_the_sinks_keypoints(tmp_path):
    points = np.column_stack([np.linspace(280, 360, 17), np.linspace(300, 340, 17), np.ones(17)]).ravel()
    rows = np.zeros((1, 56, 8400))
    rows[0, :, 0] = [320, 320, 100, 100, 0.9, *points]
    graphs.stub(tmp_path / "m.onnx", {"o": rows}, {"kpt_shape": "[17, 3]", "names": "{0: 'Marker'}", "stride": "32"})
    truth = data_set(tmp_path, 1)[1]
    content = json.loads(truth.read_text())
    for each in content["annotations"]:
        each |= {"id": each["image_id"], "keypoints": points.tolist(), "num_keypoints": 17, "area": 1e4, "iscrowd": 0}
    truth.write_text(json.dumps(content))
    source = "foveasrc uri=. files=100.png,300.png ! foveadetect model=m.onnx"
    launch(f"{source} ! foveaaccuracysink location=log.json coco=truth.json", tmp_path)
    assert pycocotools_figures(truth, tmp_path / "log.json", "keypoints")[0] == approx(1)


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
    assert "gives class maps, but the labels are of objects" in refusal(
        "eval", *flags, "--model", graphs.red_map(tmp_path / "m.onnx")
    )
    for truth, words in (("", "'marker' is not one of COCO's"), ("coco=truth.json", "not listed.png is not among")):
        line = f"foveasrc uri=. ! foveadetect model={marker} ! foveaaccuracysink location=new.json {truth}"
        assert words in call("gst-launch-1.0", *line.split(), cwd=tmp_path).stderr
        assert not list(tmp_path.glob("new.json*"))
    (tmp_path / "100.png").unlink()
    assert "100.png, is missing" in refusal("eval", *flags, "--model", marker)


@pytest.mark.parametrize("flag", ["--results", "--report"])
@pytest.mark.parametrize("name", ["truth.json", "100.png"])
def test_other_files_are_not_replaced(tmp_path, marker, flag, name):
    flags = data_set(tmp_path, 1)
    before = (tmp_path / name).read_bytes()
    assert "does not hold such results" in refusal("eval", *flags, "--model", marker, flag, tmp_path / name)
    assert (tmp_path / name).read_bytes() == before
    for _ in range(2):
        fovea("eval", *flags, "--model", marker, flag, tmp_path / "own")


def test_a_list_of_annotations_is_not_taken_for_a_log(tmp_path, marker):
    flags = data_set(tmp_path, 1)
    annotations = json.dumps(json.loads(flags[1].read_text())["annotations"])
    (tmp_path / "a.json").write_text(annotations)
    assert "does not hold such results" in refusal("eval", *flags, "--model", marker, "--results", tmp_path / "a.json")
    assert (tmp_path / "a.json").read_text() == annotations


def voc_file(path, objects):
    boxes = "".join(
        f"<object><name>{name}</name><difficult>{hard}</difficult><bndbox><xmin>{left + 1}</xmin><ymin>51</ymin>"
        f"<xmax>{left + 120}</xmax><ymax>250</ymax></bndbox></object>"
        for name, left, hard in objects
    )
    path.write_text(f"<annotation><filename>renamed.jpg</filename>{boxes}</annotation>")


def test_voc_and_yolo_labels_give_the_same_boxes_as_coco(tmp_path, marker):
    data_set(tmp_path, 1)
    (tmp_path / "not listed.png").unlink()
    for left in (100, 300):
        voc_file(tmp_path / f"{left}.xml", [("Marker", left, 0)])
    (tmp_path / "100.txt").write_text(f"\ufeff1 {160 / 640} {150 / 640} {120 / 640}\t{200 / 640}\r\n\r\n", newline="")
    (tmp_path / "300.txt").write_text("1 " + " ".join(str(n / 640) for n in (300, 50, 420, 50, 420, 250)))
    flags = ["--model", marker, "--images", tmp_path]
    assert "give `names`" in refusal("eval", *flags, "--yolo", tmp_path)
    (tmp_path / "data.yaml").write_text("names: {0: other, 1: marker}")
    assert (
        figures(*flags, "--yolo", tmp_path)["AP"] == figures(*flags, "--voc", tmp_path, "--metric", "coco")["AP"] == 1
    )
    (tmp_path / "300.txt").write_text("1 0,5625 0,234375 0,1875 0,3125")
    assert figures(*flags, "--yolo", tmp_path)["AP"] == 1
    (tmp_path / "300.txt").write_text("1 0.5 0.5 -0.2 0.2")
    assert "300.txt:1: a box has a negative" in refusal("eval", *flags, "--yolo", tmp_path)
    (tmp_path / "300.txt").write_text("\n1 360 150 120 200")
    assert "300.txt:2: 360 is not a fraction" in refusal("eval", *flags, "--yolo", tmp_path)


def test_voc_ap_by_hand(tmp_path):
    """Ranked: right, a repeat, on a difficult object, wrong, right; one more object is missed."""
    voc_file(tmp_path / "a.xml", [("cat", 0, 0), ("cat", 200, 1), ("cat", 400, 0), ("cat", 800, 0)])
    log = [
        {"image_id": "a", "category_id": "cat", "bbox": [left, 50, 120, 200], "score": 1 - rank / 10}
        for rank, left in enumerate((0, 5, 200, 600, 410))
    ]
    (tmp_path / "log.json").write_text(json.dumps(log))
    found = figures("--voc", tmp_path, "--results", tmp_path / "log.json")
    assert (found["mAP"], found["mAP_11_points"]) == approx(((1 + 0.5) / 3, (4 + 3 * 0.5) / 11))
    (tmp_path / "a.xml").write_text((tmp_path / "a.xml").read_text().replace("difficult", "Difficult"))
    assert figures("--voc", tmp_path, "--results", tmp_path / "log.json") == found


def test_top_k_by_number_and_by_name(tmp_path, shared):
    folder, log = shared / "data/imagenet", tmp_path / "top.txt"
    flags = ["--class-list", folder / "labels.txt", "--model", "mobilenet_v2_quant.onnx", "--results", log]
    found = figures(*flags)
    truth = dict(line.split() for line in (folder / "labels.txt").read_text().splitlines())
    guesses = {name: ids for name, *ids in map(str.split, log.read_text().splitlines())}
    assert (
        found["top1"] == approx(np.mean([guesses[name][0] == truth[name] for name in truth])) and found["top1"] >= 0.68
    )
    assert found["top5"] == approx(np.mean([truth[name] in guesses[name] for name in truth]))
    assert figures(*flags, "--names", folder / "classes.txt")["top1"] == found["top1"]


def test_a_class_list_as_a_spreadsheet_saves_it(tmp_path):
    model = graphs.stub(tmp_path / "m.onnx", {"logits": np.array([[0.0, 2, 1]])}, width=32, height=32)
    for name in ("a 1.png", "b.v2.PNG"):
        picture(tmp_path / name)
    (tmp_path / "list.csv").write_text('\ufefffile;class\r\n"a 1.png";Red Fox\r\n;\r\nb.v2.PNG;"owl"\r\n', newline="")
    found = figures("--class-list", tmp_path / "list.csv", "--model", model, "--labels", "cat,red_fox,owl")
    assert (found["top1"], found["top5"]) == (0.5, 1)


def test_mean_iou_by_hand_from_indexed_files(tmp_path):
    for name in ("images", "masks"):
        (tmp_path / name).mkdir()
    picture(tmp_path / "images/a.png", (640, 384), (0, 0, 320, 384))
    truth = np.zeros((384, 640), np.uint8)
    truth[:, :480], truth[:, 600:] = 2, 255
    cv2.imwrite(str(tmp_path / "masks/a.png"), truth)
    model = ["--model", graphs.red_map(tmp_path / "m.onnx"), *PLAIN, "--labels", "wall,red"]
    labels = ["--masks", tmp_path / "masks", "--images", tmp_path / "images", "--names", "Wall,blue,Red"]
    found = figures(*model, *labels, "--results", tmp_path / "out")
    assert (found["mIoU"], found["pixel_accuracy"]) == approx(((120 / 280 + 320 / 480) / 2, 440 / 600))
    assert (tmp_path / "out/a.png").read_bytes()[25] == 3  # the colour type with a palette
    assert cv2.imread(str(tmp_path / "out/a.png"))[0, [0, 639]].tolist() == [[0, 128, 0], [0, 0, 0]]
    assert figures("--masks", tmp_path / "out", "--results", tmp_path / "out")["mIoU"] == 1
    refused = call("fovea", "eval", *model, *labels, "--results", tmp_path / "masks")
    assert "--results and --masks both name" in refused.stderr
    assert np.array_equal(cv2.imread(str(tmp_path / "masks/a.png"), 0), truth)


def test_a_parsing_model_keeps_its_accuracy(shared):
    flags = ["--masks", shared / "data/seg/masks", "--images", shared / "data/seg/images", "--foreground", "person"]
    assert figures(*flags, "--model", "deeplabv3_257.onnx")["mIoU"] > 0.75


def test_the_report_stands_alone_and_keeps_names_as_text(tmp_path, marker):
    name = "<b>&marker"
    flags = data_set(tmp_path, 1, name)
    picture(tmp_path / "300.png", box=(0, 300, 100, 400))
    table = fovea("eval", *flags, "--model", marker, "--labels", name, "--report", tmp_path / "report.html").stdout
    assert [name, "2", "25.25"] in [line.split()[:3] for line in table.splitlines()]
    page = (tmp_path / "report.html").read_text()
    assert name not in page and "&#60;b&#62;&#38;marker" in page
    assert page.count("<figure>") == page.count("href=") == page.count('href="data:image/jpeg') == 1
    assert "0 right, 1 wrong and 1 missed" in page and "<polygon" in page


def test_a_stream_that_fails_leaves_the_earlier_log(tmp_path, marker):
    data_set(tmp_path, 1)
    sink = "foveaaccuracysink location=log.json coco=truth.json"
    launch(f"foveasrc uri=. files=100.png,300.png ! foveadetect model={marker} ! {sink}", tmp_path)
    whole = (tmp_path / "log.json").read_text()
    for middle, words in (
        (f"foveainfer model={marker}", "nothing has decoded"),
        (f"foveadetect model={marker} ! identity eos-after=2", "after 1 of its pictures"),
        (f"foveadetect model={marker} labels=cat", "no label for 1 of the categories"),
    ):
        line = f"foveasrc uri=. files=100.png,300.png ! {middle} ! {sink}"
        assert words in call("gst-launch-1.0", *line.split(), cwd=tmp_path).stderr
        assert (tmp_path / "log.json").read_text() == whole


@pytest.mark.parametrize("names", [("person, adult", "person, child"), ("A", "A-")])
def test_categories_that_are_spelled_alike_stay_apart(tmp_path, marker, names):
    flags = data_set(tmp_path, 9, names[1])
    (tmp_path / "truth.json").write_text((tmp_path / "truth.json").read_text().replace("unused", names[0]))
    truth = json.loads((tmp_path / "truth.json").read_text())
    truth["annotations"][0]["category_id"] = 5
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    label = json.dumps(names[1:])
    model = ["--model", marker, "--labels", label, "--results", tmp_path / "log.json"]
    assert f"no label for 1 of the categories ('{names[0]}')" in refusal("eval", *flags, *model)
    found = figures(*flags, *model, "--classes", label)
    assert [each["name"] for each in found["classes"]] == [names[1]] and found["AP"] >= 0.5
    assert figures(*flags, *model[-2:], "--classes", label) == found
    assert "--threshold needs --model" in refusal("eval", *flags, *model[-2:], "--threshold", 0.5)


def test_masks_of_0_and_255_need_a_foreground(tmp_path):
    (tmp_path / "masks").mkdir()
    cv2.imwrite(str(tmp_path / "masks/a.png"), np.uint8([[0, 255, 255]]))
    flags = ["--masks", tmp_path / "masks", "--results", tmp_path / "masks"]
    assert "set `foreground`" in refusal("eval", *flags)
    assert figures(*flags, "--foreground", "crack")["mIoU"] == 1


def test_class_lists_and_short_logs(tmp_path):
    (tmp_path / "log.txt").write_text("a.png 2 -1\nb.png 0 -1\nc.png 0 -1\n")
    flags = ["--class-list", tmp_path / "list.csv", "--results", tmp_path / "log.txt"]
    (tmp_path / "list.csv").write_text("a.png,owl\nb.png,cat\nc.png,fox\n")
    assert (figures(*flags)["top1"], figures(*flags)["top5"]) == approx((2 / 3, -1))
    (tmp_path / "list.csv").write_text("a.png,n00000003\nb.png,n00000001\nc.png,n00000001\n")
    assert figures(*flags, "--names", "n00000001 cat,n00000002 fox,n00000003 owl")["top1"] == 1
    for text, words in (
        ("file,class,split\na.png,2,val", "3 columns"),
        ("a.png,2\nb.png,0\nc.png,NA", "3: the class 'NA'"),
    ):
        (tmp_path / "list.csv").write_text(text)
        assert words in refusal("eval", *flags)


def test_yolo_poses_are_read_as_boxes(tmp_path, marker):
    picture(tmp_path / "a.png", box=(160, 160, 480, 480))
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.5 0.5 0.1 0.1 0.9 0.9")
    (tmp_path / "README.txt").write_text("Labelled in March.")
    (tmp_path / "data.yaml").write_text("names: [marker]\nkpt_shape: [2, 2]")
    assert figures("--model", marker, "--images", tmp_path, "--yolo", tmp_path)["AP"] == 1


def test_a_dump_replaces_only_a_dump(tmp_path, marker):
    source = picture(tmp_path / "input.png", box=(0, 0, 9, 9))
    before = source.read_bytes()
    assert "is not from a dump" in call("fovea", "inspect", marker, source, "--dump", tmp_path).stderr
    assert source.read_bytes() == before and not list(tmp_path.glob("*.npy"))
    for order in ("rgb", "bgr"):
        fovea("inspect", marker, source, "--dump", tmp_path / "dump", "--input-order", order)


def test_coco_labels_as_powershell_saves_them(tmp_path):
    truth = data_set(tmp_path, 1)[1]
    truth.write_text(truth.read_text(), encoding="utf-16")
    (tmp_path / "log.json").write_text('[{"image_id": 3, "category_id": 1, "bbox": [300, 50, 120, 200], "score": 1}]')
    assert figures("--coco", truth, "--results", tmp_path / "log.json")["AR1"] == 0.5


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("1 1 10,5 20,5 30 40", None),
        ('"1", "1", "10.5", "20.5", "30", "40",,', None),
        ("Frame number;id;x;y;w;h\n;;\n1,0;1;10,5;20,5;30;40;", None),
        ('1,1,"1,200.5",20.5,30,40', "1: a column in quotes holds a separator"),
        ("1;1;;20,5;30;40;1", "1: a column is empty"),
        ("1\t1\t\t20.5\t30\t40\t1", "1: a column is empty"),
        ("frame,id,x1,y1,x2,y2\n1,1,10.5,20.5,40.5,60.5", "1: the columns must be"),
    ],
)
def test_rows_of_numbers_do_not_shift(tmp_path, row, words):
    (tmp_path / "gt.txt").write_text(row)
    (tmp_path / "log.txt").write_text("1,1,10.5,20.5,30,40")
    flags = ["--mot", tmp_path / "gt.txt", "--results", tmp_path / "log.txt"]
    if words:
        assert words in refusal("eval", *flags)
    else:
        assert figures(*flags)["HOTA"] == approx(1)


def test_flags_that_would_do_nothing_are_refused(tmp_path, marker):
    flags = [*data_set(tmp_path, 1), "--model", marker]
    assert "have their own names" in refusal("eval", *flags, "--names", "a,b")
    assert "`foreground` needs `masks`" in refusal("eval", *flags, "--foreground", "a")
    (tmp_path / "list.txt").write_text("100.png 0")
    flags = ["--class-list", tmp_path / "list.txt", "--model", marker]
    assert "--metric is for objects" in refusal("eval", *flags, "--metric", "voc")
    assert "--streams needs a source" in refusal("bench", marker, "--streams", 4)
