"""expect.py MODEL: checks the result on standard input against the expected.json beside the model."""

import json
import sys
from pathlib import Path


def area(left, top, right, bottom):
    return max(0, right - left) * max(0, bottom - top)


def overlap(a, b):
    shared = area(*map(max, a[:2], b[:2]), *map(min, a[2:], b[2:]))
    return shared / (area(*a) + area(*b) - shared)


def is_same(a, b):
    return a["label"] == b["label"] and abs(a["score"] - b["score"]) <= 0.05 and overlap(a["box"], b["box"]) >= 0.8


model = Path(sys.argv[1])
expected = json.loads(model.with_name("expected.json").read_text())[model.name]["detections"]
found = json.loads(sys.stdin.read() or sys.exit("there is no result"))["objects"]
missing = [a for a in expected if not any(is_same(a, b) for b in found)]
# The expected input was scaled by OpenCV. That moves quantised boxes, and one more lies on the edge of suppression.
if missing or len(found) > len(expected) + 1:
    sys.exit(f"missing: {missing}\nfound: {found}")
print(f"{model.name} gives the {len(expected)} expected detections")
