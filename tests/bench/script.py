"""The baseline: what one writes in an afternoon with OpenCV, OpenVINO and NumPy. Run one process for each core.

Usage: script.py YOLOX.onnx OUT.jsonl VIDEO...
PRECISION=f32 in the environment replaces the default, which is bfloat16 on CPUs that have it.
"""

import json
import os
import sys

import openvino as ov  # before cv2, whose FFmpeg would load another copy

# isort: split
import cv2
import numpy as np

THRESHOLD = 0.4
IOU = 0.45


def cell_table(size):
    """The column, row and stride of each cell."""
    rows = [(x, y, stride) for stride in (8, 16, 32) for y in range(size // stride) for x in range(size // stride)]
    return np.array(rows, np.float32)


def detect(request, cells, frame, size):
    scale = size / max(frame.shape[:2])
    small = cv2.resize(frame, (round(frame.shape[1] * scale), round(frame.shape[0] * scale)))
    padded = np.full((size, size, 3), 114, np.uint8)
    padded[: small.shape[0], : small.shape[1]] = small
    rows = request.infer(padded.transpose(2, 0, 1)[None].astype(np.float32))[0][0]
    likely = rows[:, 4] >= THRESHOLD
    rows, grid = rows[likely], cells[likely]
    classes, scores = rows[:, 5:].argmax(1), rows[:, 4] * rows[:, 5:].max(1)
    sides = np.exp(rows[:, 2:4]) * grid[:, 2:]
    boxes = np.hstack([(rows[:, :2] + grid[:, :2]) * grid[:, 2:] - sides / 2, sides]) / scale
    kept = cv2.dnn.NMSBoxesBatched(boxes.tolist(), scores.tolist(), classes.tolist(), THRESHOLD, IOU)
    return [
        {
            "class_id": int(classes[i]),
            "score": float(scores[i]),
            "xywh": boxes[i].tolist(),
        }
        for i in kept
    ]


def main(model, output, *videos):
    cv2.setNumThreads(0)
    options = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    if "PRECISION" in os.environ:
        options["INFERENCE_PRECISION_HINT"] = os.environ["PRECISION"]
    compiled = ov.Core().compile_model(model, "CPU", options)
    request = compiled.create_infer_request()
    size = compiled.input().shape[2]
    cells = cell_table(size)
    with open(output, "w") as lines:
        for video in videos:
            capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
            while (frame := capture.read()[1]) is not None:
                print(
                    json.dumps({"objects": detect(request, cells, frame, size)}),
                    file=lines,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
