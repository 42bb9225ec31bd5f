"""The files that the manual names, made from a few frames and from small real models."""

import json
import shutil

import numpy as np
from pages import ROOT

from support import graphs
from support.tools import ffmpeg

FRAMES = 3
STREET = "000000303818.jpg"
COPIES = {
    "best.onnx": "models/yolox_nano.onnx",
    "best_int8.onnx": "models/yolox_nano.onnx",
    "yolov8n.onnx": "models/yolov8n_int8.onnx",
    "classifier.onnx": "models/mobilenet_v2_quant.onnx",
    "deim.onnx": "models/deimv2_atto.onnx",
    "ssd.tflite": "models/ssd_mobilenet_v1_coco_quant.tflite",
    "ssd_raw.onnx": "models/ultraface_rfb_320_raw.onnx",
    "street.jpg": f"data/coco/images/{STREET}",
    f"photos/{STREET}": f"data/coco/images/{STREET}",
    "staff/Ada.jpg": f"data/coco/images/{STREET}",
}


def place(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def furnish(folder, shared):
    for name, source in COPIES.items():
        shutil.copyfile(shared / source, place(folder / name))
    shutil.copyfile(ROOT / "configs/labels/coco80.txt", folder / "coco80.txt")
    graphs.yolov8(folder / "helmets.onnx", classes=2)
    graphs.stub(folder / "unusual.onnx", {"detections": np.array([[[10, 20, 110, 220, 0.9, 1]]])})
    (folder / "dev").write_text(
        '#!/bin/sh\n[ "$1" = exec ] && shift && exec "$@"\n'
    )  # the tests are in its environment
    (folder / "dev").chmod(0o755)

    ffmpeg("-i", shared / "data/video/vtest.avi", "-frames:v", FRAMES, "-bf", 0, folder / "street.mp4")
    for name in ("gate.mp4", "yard.mp4"):
        shutil.copyfile(folder / "street.mp4", folder / name)
    raw = ["-frames:v", 1, "-pix_fmt", "nv12", "-f", "rawvideo"]
    ffmpeg("-i", folder / "street.jpg", *raw, folder / "street.nv12")
    ffmpeg("-i", folder / "street.mp4", "-s", "1920x1080", *raw, place(folder / "dumps/first.nv12"))
    (folder / "list.txt").write_text("street.jpg\n")
    (folder / "clips").mkdir()

    coco = json.loads((shared / "data/coco/instances.json").read_text())
    (image,) = coco["images"] = [each for each in coco["images"] if each["file_name"] == STREET]
    coco["annotations"] = [each for each in coco["annotations"] if each["image_id"] == image["id"]]
    (folder / "instances.json").write_text(json.dumps(coco))

    for source, names in {
        "gt/gt.txt": ["gt.txt", "train/street/gt/gt.txt"],
        "results/CEM.txt": ["tracks.txt", "tracks/street.txt"],
        "det/det_frcnn.txt": ["det.txt"],
    }.items():
        rows = (shared / "data/mot/PETS09-S2L1" / source).read_text().splitlines(keepends=True)
        for name in names:
            place(folder / name).write_text("".join(row for row in rows if int(row.split(",")[0]) <= FRAMES))
    return folder
