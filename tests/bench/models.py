"""For each shared model: its accuracy beside the reference's, its time a frame, and its decoder's share of that.

./dev exec python tests/bench/models.py [--only accuracy|speed|evaluator] [MODEL...]
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pycocotools.mask

sys.path.insert(0, str(Path(__file__).parents[1]))
from support import references
from support.coco import pycocotools_figures
from support.tools import call, ffmpeg, fovea, run

SHARED = Path(os.environ.get("FOVEA_SHARED", Path(__file__).parents[3] / "shared"))
DATA = SHARED / "data"
FACES = ("ultraface", "yunet", "yolov8_lite")
LARGEST_GAP = 0.5  # in AP
LARGEST_SHARE = 5  # of the engine's time, in percent
LEAST_SPEED_UP = 10


def evaluate(model, *flags):
    return json.loads(fovea("eval", "--model", model, "--precision", "full", "--json", *flags).stdout)


def reference_results(model, truth_file):
    truth = json.loads(truth_file.read_text())
    ids = sorted(category["id"] for category in truth["categories"])
    reference, results = references.load(model), []
    for image in truth["images"]:
        for found in reference(cv2.imread(str(truth_file.parent / "images" / image["file_name"])), 0.01, 0.65)[
            "objects"
        ]:
            left, top, right, bottom = found["box"]
            number = found["class_id"]
            category = ids[0] if len(ids) == 1 else number + 1 if model.suffix == ".tflite" else ids[number]
            box = [left, top, right - left, bottom - top]
            results.append({"image_id": image["id"], "category_id": category, "bbox": box, "score": found["score"]})
            if "mask" in found:
                results[-1]["segmentation"] = pycocotools.mask.encode(np.asfortranarray(found["mask"], np.uint8))
    return results


def detector_accuracy(model):
    truth = DATA / ("faces/faces.json" if model.name.startswith(FACES) else "coco/instances.json")
    found = evaluate(model, "--coco", truth, "--images", truth.parent / "images")
    results = reference_results(model, truth)
    figures = [("AP", found["AP"], pycocotools_figures(truth, results, "bbox")[0]), ("AP50", found["AP50"], None)]
    if "mask_AP" in found:
        figures.append(("mask AP", found["mask_AP"], pycocotools_figures(truth, results, "segm")[0]))
    return figures


def classifier_accuracy(model):
    labels = DATA / "imagenet/labels.txt"
    found, reference = evaluate(model, "--class-list", labels), references.load(model)
    rows = [line.split() for line in labels.read_text().splitlines()]
    right = [
        reference(cv2.imread(str(labels.parent / name)))["scores"].argmax() == int(number) for name, number in rows
    ]
    return [("top-1", found["top1"], np.mean(right)), ("top-5", found["top5"], None)]


def person_accuracy(model):
    found = evaluate(model, "--masks", DATA / "seg/masks", "--images", DATA / "seg/images", "--foreground", "person")
    reference, counts = references.load(model), np.zeros((2, 2))
    for mask in (DATA / "seg/masks").iterdir():
        people = reference(cv2.imread(str(DATA / "seg/images" / mask.name)))["map"] == (
            15 if "deeplab" in model.name else 1
        )
        np.add.at(counts, (np.minimum(cv2.imread(str(mask), 0), 1), people.astype(int)), 1)
    return [("mean IoU", found["mIoU"], np.mean(np.diag(counts) / (counts.sum(0) + counts.sum(1) - np.diag(counts))))]


def identity_accuracy(model):
    """How often the nearest of the people cut from every 20th frame of PETS09, in another frame, is the same person."""
    rows = np.loadtxt(DATA / "mot/PETS09-S2L1/gt/gt.txt", delimiter=",")
    rows = rows[(rows[:, 0] % 20 == 0) & (rows[:, 6] > 0)].astype(int)
    video, reference, expected = cv2.VideoCapture(str(DATA / "video/vtest.avi")), references.load(model), []
    with tempfile.TemporaryDirectory() as folder:
        for frame in range(1, rows[:, 0].max() + 1):
            pixels = video.read()[1]
            for left, top, width, height in rows[rows[:, 0] == frame, 2:6]:
                crop = pixels[max(top, 0) : top + height, max(left, 0) : left + width]
                cv2.imwrite(f"{folder}/{len(expected):04}.png", crop)
                expected.append(reference(crop)["embedding"])
        found = [frame["embeddings"][0]["values"] for frame in run(folder, model)]
    frames, people = rows[np.argsort(rows[:, 0], kind="stable"), :2].T

    def rank_one(vectors):
        likeness = np.where(frames[:, None] == frames, -1, np.array(vectors) @ np.array(vectors).T)
        return np.mean(people[likeness.argmax(1)] == people)

    return [(f"rank-1 of {len(found)}", rank_one(found), rank_one(expected))]


def accuracy(model):
    """Prints the figures. Returns whether each AP is close to the reference's."""
    measures = {"mobilenet": classifier_accuracy, "deeplab": person_accuracy, "selfie": person_accuracy,
                "person_reid": identity_accuracy, "osnet": identity_accuracy, "road": lambda _: []}  # fmt: skip
    figures = next((measure for start, measure in measures.items() if model.name.startswith(start)), detector_accuracy)(
        model
    )
    texts = [
        f"{name} {100 * own:.2f}" + (f" (reference {100 * other:.2f})" if other else "") for name, own, other in figures
    ]
    print(f"{model.name:36} {', '.join(texts) or 'no labelled data'}", flush=True)
    return all(100 * abs(own - other) <= LARGEST_GAP for name, own, other in figures if name.endswith("AP"))


def make_clips(folder):
    """1080p clips of nothing, of a busy street, and of the picture with the most faces."""
    truth = json.loads((DATA / "faces/faces.json").read_text())
    fullest = np.bincount([face["image_id"] for face in truth["annotations"]]).argmax()
    (name,) = (image["file_name"] for image in truth["images"] if image["id"] == fullest)
    options = ["-frames:v", 100, "-pix_fmt", "yuv420p", "-preset", "veryfast"]
    return {
        "empty": ffmpeg("-f", "lavfi", "-i", "color=gray:s=1920x1080", *options, folder / "empty.mp4"),
        "street": DATA / "video/pedestrians-1080p.h264",
        "faces": ffmpeg(
            "-loop", 1, "-i", DATA / "faces/images" / name, "-s", "1920x1080", *options, folder / "faces.mp4"
        ),
    }


def speed(model, clips):
    """Prints the times. Returns whether the decoder's share is small on every clip."""
    reports = {
        name: json.loads(fovea("bench", model, clip, "--seconds", 1, "--json").stdout) for name, clip in clips.items()
    }
    shares = {name: 100 * each["stage_ms"]["postprocess"] / each["engine"]["cpu_ms"] for name, each in reports.items()}
    street = reports["street"]
    print(
        f"{model.name:36} {street['inputs'][0]:12} engine {street['engine']['cpu_ms']:6.1f} ms,",
        f"pipeline {street['pipeline']['cpu_ms']:6.1f} ms; decoder",
        ", ".join(f"{share:.1f}% {name}" for name, share in shares.items()),
        flush=True,
    )
    return max(shares.values()) < LARGEST_SHARE


def evaluator(kind, folder, copies):
    """Whole processes, on COCO's example results, repeated `copies` times under new ids."""
    source = DATA / "coco/evaluator"
    truth, results = (json.loads((source / name).read_text()) for name in ("ground_truth.json", f"results_{kind}.json"))

    def repeated(records, *keys):
        return [
            record | {key: record[key] + copy * 10**13 for key in keys} for copy in range(copies) for record in records
        ]

    truth |= {
        "images": repeated(truth["images"], "id"),
        "annotations": repeated(truth["annotations"], "id", "image_id"),
    }
    files = folder / "truth.json", folder / "results.json"
    for file, content in zip(files, (truth, repeated(results, "image_id")), strict=True):
        file.write_text(json.dumps(content))

    def seconds(*command):
        times = []
        for _ in range(5 if copies == 1 else 2):
            start = time.perf_counter()
            assert call(*command).returncode == 0
            times.append(time.perf_counter() - start)
        return min(times)

    own = seconds("fovea", "eval", "--coco", files[0], "--results", files[1])
    peer = seconds("python", Path(__file__).parents[1] / "support/coco.py", *files, kind)
    print(
        f"{kind}, {len(truth['images'])} images: {own:.3f} s against pycocotools' {peer:.2f} s, {peer / own:.1f} times"
    )
    return peer / own >= LEAST_SPEED_UP


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=["accuracy", "speed", "evaluator"])
    parser.add_argument("models", nargs="*", default=list(references.MODELS))
    arguments = parser.parse_args()
    models, met = [SHARED / "models" / name for name in arguments.models], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if arguments.only in (None, "accuracy"):
            met += [accuracy(model) for model in models]
        if arguments.only in (None, "speed"):
            clips = make_clips(folder)
            met += [speed(model, clips) for model in models]
        if arguments.only in (None, "evaluator"):
            met += [evaluator(kind, folder, copies) for copies in (1, 50) for kind in ("bbox", "segm")]
    print(f"{sum(met)} of {len(met)} targets met")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
