"""How good the results of a system are. A frame is a list of `Found`, whichever system wrote it."""

import json
import math
from dataclasses import dataclass

import numpy as np

from support.tools import fovea, overlap

PERSON, CONFIDENT, SAME_PLACE = 0, 0.5, 0.5


@dataclass
class Found:
    box: list
    class_id: int
    score: float
    track: int | None
    predicted: bool


def from_fovea(frame):
    return [
        Found(each["box"], each["class_id"], each["score"], each.get("track"), each.get("predicted", False))
        for each in frame["objects"]
    ]


def from_dl_streamer(frame):
    found = []
    for each in frame.get("objects", []):
        if each.get("roi_type") != "motion":
            box = [each["x"], each["y"], each["x"] + each["w"], each["y"] + each["h"]]
            class_id, score = (each["detection"][key] for key in ("label_id", "confidence"))
            # Its tracker gives what it predicts a score of exactly 1.
            found.append(Found(box, class_id, score, each.get("id"), predicted=score == 1))
    return found


def share_kept(wanted, got):
    """The share of the confident, detected boxes of `wanted` that `got` has on the same frame. A box counts once."""
    kept = []
    for boxes, others in zip(wanted, got, strict=True):
        free = list(others)
        for box in boxes:
            if box.score >= CONFIDENT and not box.predicted:
                fits = [(overlap(box.box, each.box), i) for i, each in enumerate(free) if each.class_id == box.class_id]
                fit, best = max(fits, default=(0, None))
                kept.append(fit >= SAME_PLACE)
                if kept[-1]:
                    del free[best]
    return sum(kept) / len(kept) if kept else math.nan


def hota(frames, truth, rows):
    """In percent, for the tracked people. `rows` is a file to write them to."""
    with rows.open("w") as file:
        for number, frame in enumerate(frames, 1):
            for each in frame:
                if each.class_id == PERSON and each.track is not None:
                    x, y, right, bottom = each.box
                    print(number, each.track, x, y, right - x, bottom - y, 1, -1, -1, -1, sep=",", file=file)
    return 100 * json.loads(fovea("eval", "--mot", truth, "--results", rows, "--json").stdout)["HOTA"]


def read_visits(truth):
    """For each visit, its box by the frame's number from 0."""
    visits = {}
    for frame, visit, x, y, width, height in np.loadtxt(truth, int, delimiter=",")[:, :6].tolist():
        visits.setdefault(visit, {})[frame - 1] = [x, y, x + width, y + height]
    return list(visits.values())


def first_sight(visit, frames):
    """The number of the first frame on which the visitor has a box, or None."""
    for number, box in visit.items():
        if any(each.class_id == PERSON and overlap(box, each.box) >= SAME_PLACE for each in frames[number]):
            return number
    return None
