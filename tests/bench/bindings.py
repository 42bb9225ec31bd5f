"""Python beside the command, and `forward` beside the engine. The exit code is 1 if a target is missed.

./dev exec python tests/bench/bindings.py
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import fovea
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from systems import STREAMS, repeated
from views import DATA, DETECTOR

from support import graphs, tools

LOOP = """
import sys, fovea
for frame in fovea.run(sys.argv[2:], sys.argv[1]):
    [(found.label, found.box, found.score) for found in frame.objects], {}
"""


def seconds(*words):
    start = time.perf_counter()
    result = tools.call(*words)
    assert result.returncode == 0, result.stderr
    return time.perf_counter() - start


def loop_shares(videos, rounds=3):
    """The throughput of whole processes, as shares of the command's: without pictures, and with each."""
    command = ["fovea", "run", *videos, "--model", DETECTOR, "--json", "/dev/null"]
    loops = [[sys.executable, "-c", LOOP.format(extra), DETECTOR, *videos] for extra in ("", "frame.picture")]
    taken = np.array([[seconds(*words) for words in (command, *loops)] for _ in range(rounds)])
    return np.median(taken[:, :1] / taken[:, 1:], axis=0)


def forward_microseconds(file, calls=5000):
    (model,) = fovea.load(file)
    pixels, taken = np.ones(model.inputs[0].properties.shape, np.float32), []
    for _ in range(calls):
        start = time.perf_counter()
        _ = model.forward(pixels)[0].buffer
        taken.append(time.perf_counter() - start)
    return 1e6 * statistics.median(taken)


def main():
    checks = []
    with tempfile.TemporaryDirectory() as scratch:
        for clip, times in (("pedestrians-1080p.h264", 2), ("motorway.mp4", 1)):
            bare, pictures = loop_shares([repeated(DATA / "video" / clip, times, Path(scratch))] * STREAMS)
            checks.append((f"The loop on {clip}", f"{bare:.1%}; with each picture {pictures:.1%}", bare >= 0.95))
        # The engine has next to nothing to do, so the whole call bounds what `forward` adds.
        for side in (8, 640):
            g = graphs.Graph(side, side)
            file = g.save(Path(scratch, f"{side}.onnx"), {"corner": g.Slice("images", [0, 0], [1, 1], [2, 3])})
            taken = forward_microseconds(file)
            checks.append((f"`forward` on {side}x{side}, with the engine", f"{taken:.1f} µs", taken < 30))
    for what, figure, met in checks:
        print(f"{'met' if met else 'MISSED':7}{what}: {figure}")
    return not all(met for *_, met in checks)


if __name__ == "__main__":
    sys.exit(main())
