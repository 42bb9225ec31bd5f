"""expect.py MODEL: checks the result on standard input against the expected.json beside the model."""

import json
import sys
from pathlib import Path

# expected.json lists what scores at least this.
THRESHOLD = 0.65
# Its picture was scaled by other code, which moves a quantised output by a few steps.
SCORE_SLACK = 0.04
PIXEL_SLACK = 6


def is_same(a, b):
    return (
        a["label"] == b["label"]
        and abs(a["score"] - b["score"]) <= SCORE_SLACK
        and all(abs(x - y) <= PIXEL_SLACK for x, y in zip(a["box"], b["box"], strict=True))
    )


model = Path(sys.argv[1])
expected = json.loads(model.with_name("expected.json").read_text())[model.name]["detections"]
found = json.loads(sys.stdin.read() or sys.exit("there is no result"))["objects"]
missing = [a for a in expected if not any(is_same(a, b) for b in found)]
extra = [b for b in found if b["score"] > THRESHOLD + SCORE_SLACK and not any(is_same(a, b) for a in expected)]
if missing or extra:
    sys.exit(f"missing: {missing}\nunexpected: {extra}\nfound: {found}")
print(f"{model.name} gives the {len(expected)} expected detections")
