"""Times the pyramid, the sharing of the device, tiles and a second model. The exit code is 1 if a target is missed.

./dev exec python tests/bench/views.py [--only device|unused|tiles|people]
"""

import argparse
import json
import os
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.tools import call, ffmpeg, fovea, launch, parse_lines

ROOT = Path(__file__).parents[2]
SHARED = Path(os.environ.get("FOVEA_SHARED", ROOT.parent / "shared"))
DATA, MODELS = SHARED / "data", SHARED / "models"
DETECTOR, EMBEDDER, FACES = (
    MODELS / f"{name}.onnx" for name in ("yolox_nano", "person_reid_retail_0288", "ultraface_rfb_320")
)
CPUS = len(os.sched_getaffinity(0))


def report(met, text):
    print(f"{'met   ' if met else 'MISSED'} {text}", flush=True)
    return met


def timed(action):
    """Its result, its seconds, and the CPU seconds of the processes that it ran."""

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, used = time.perf_counter(), cpu()
    return action(), time.perf_counter() - start, cpu() - used


def device(_folder):
    built = call("ninja", "-C", ROOT / ".dev/build", "tests/bench-device")
    assert built.returncode == 0, built.stdout
    result = call(ROOT / ".dev/build/tests/bench-device", DETECTOR, EMBEDDER, MODELS / "nanodet_m_320.onnx")
    assert result.returncode == 0, result.stderr
    figures = json.loads(result.stdout)
    for each in figures["pyramid"]:
        copies = each["levels_ms"] / each["memcpy_ms"]
        place = "cached" if each["frames"] == 1 else "from memory"
        yield report(
            copies <= 1.5, f"five levels of {each['format']}, {place}: {each['levels_ms']:.3f} ms, {copies:.2f} copies"
        )
    large, small, alone = figures["shares"].values()
    yield report(
        abs(large - 70) <= 3 and abs(small - 30) <= 3 and alone <= 33,
        f"shares of 70 and 30: {large:.1f} and {small:.1f}; the second alone {alone:.1f}",
    )
    waits = figures["priority"]
    yield report(
        waits["longest_wait_ms"] <= waits["longest_job_ms"],
        "high priority: " + ", ".join(f"{key} {ms:.1f}" for key, ms in waits.items()),
    )
    ratio = figures["three"]["together_ms"] / figures["three"]["alone_ms"]
    yield report(ratio <= 1.1, f"three models together: {ratio:.3f} of the sum of their times alone")


def unused(_folder):
    """On tiny frames, where nothing else hides it. Its cost does not depend on their size."""
    frames = 200_000
    source = f"videotestsrc num-buffers={frames} pattern=black ! video/x-raw,format=NV12,width=16,height=16"
    seconds = {
        name: min(timed(lambda middle=middle: launch(f"{source} {middle} ! fakesink"))[2] for _ in range(3))
        for name, middle in (("with", "! foveapyramid"), ("without", ""))
    }
    micros = 1e6 * (seconds["with"] - seconds["without"]) / frames
    yield report(micros < 10, f"an unused pyramid: {micros:.1f} microseconds a frame")


def tiles(_folder):
    labels = ["--coco", DATA / "faces/faces.json", "--images", DATA / "faces/images"]
    for threshold in (0.01, 0.7):
        scores = {}
        for levels in ("", "4", "2", "0,4"):
            flags = ["--threshold", threshold, *(["--tiles", levels] if levels else [])]
            scores[levels] = json.loads(fovea("eval", "--model", FACES, *labels, "--json", *flags).stdout)
            cost = ""
            if threshold == 0.7:
                bench = json.loads(
                    fovea("bench", FACES, DATA / "faces/images", "--json", "--seconds", 2, *flags).stdout
                )
                cost = f", {bench['views']:.1f} views and {bench['pipeline']['cpu_ms']:.0f} ms of CPU a picture"
            figures = f"AP50 {100 * scores[levels]['AP50']:.1f}, AP {100 * scores[levels]['AP']:.1f}"
            print(f"       threshold {threshold}, tiles {levels or 'none':4}: {figures}{cost}")
        gain = max(each["AP50"] for each in scores.values()) / scores[""]["AP50"] - 1
        yield report(gain >= 0.5, f"tiles at threshold {threshold}: AP50 up by {100 * gain:.0f}%")


def people(folder):
    """Whole processes, beside the CPU time that decoding and each engine take alone."""
    street = folder / "street.h264"
    street.write_bytes(3 * (DATA / "video/pedestrians-1080p.h264").read_bytes())
    square = ffmpeg("-i", DATA / "video/vtest.avi", "-frames:v", 400, "-pix_fmt", "yuv420p", folder / "square.mp4")
    models = {
        "people": {"file": str(DETECTOR), "classes": ["person"]},
        "looks": {"file": str(EMBEDDER), "objects": ["person"]},
    }
    for clip, streams in ((street, 1), (square, 1), (square, 4)):
        sources = {f"camera{number}": str(clip) for number in range(streams)}
        (folder / "site.yaml").write_text(
            json.dumps({"models": models, "sources": sources, "outputs": [{"json": "out.jsonl"}]})
        )
        ratios = []
        for _ in range(3):
            parts = json.loads(fovea("bench", DETECTOR, clip, "--json", "--seconds", 2).stdout)
            embedding = json.loads(fovea("bench", EMBEDDER, "--json", "--seconds", 2).stdout)["engine"]["cpu_ms"]
            seconds = timed(lambda: fovea("run", folder / "site.yaml"))[1]
            frames = parse_lines((folder / "out.jsonl").read_text())
            count = statistics.mean(sum("embeddings" in found for found in frame["objects"]) for frame in frames)
            floor = (parts["decoding"]["cpu_ms"] + parts["engine"]["cpu_ms"] + count * embedding) / CPUS
            ratios.append((1000 * seconds / len(frames) / floor, floor))
        ratio, floor = sorted(ratios)[1]
        yield report(
            ratio <= 1.15,
            f"{clip.stem} x{streams}, {count:.1f} people a frame: {ratio * floor:.1f} ms, {ratio:.3f} of the floor",
        )


def main():
    parts = {part.__name__: part for part in (device, unused, tiles, people)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as folder:
        met = [each for name, part in parts.items() if only in (None, name) for each in part(Path(folder))]
    print(f"{sum(met)} of {len(met)} targets met")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
