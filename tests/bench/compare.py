"""Times Fovea beside a Python script, the floors and, if `gvadetect` is installed, DL Streamer.

    ./dev exec python tests/bench/compare.py [--rounds 3] [--frames 600]

Every system analyses every frame of four streams with the stock yolox_nano.onnx and writes JSON. Times are of whole
processes, start-up included, and the systems take turns. The exit code is 1 if a target is missed.
"""

import argparse
import json
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from systems import CPUS, HERE, STREAMS, dl_streamer, fovea, has_dl_streamer, measure, median, repeated

# The clip, its frames, and how many times as fast as the script Fovea must be on it.
WORKLOADS = {"1080p": ("pedestrians-1080p.h264", 150, 1.7), "540p": ("motorway.mp4", 335, 2.0)}


def script(model, videos, folder):
    shares = [videos[cpu::CPUS] for cpu in range(min(CPUS, len(videos)))]
    return [
        [sys.executable, HERE / "script.py", model, folder / f"{i}.jsonl", *share] for i, share in enumerate(shares)
    ]


def floors(model, video):
    words = ["fovea", "bench", model, video, "--streams", str(STREAMS), "--seconds", "5", "--json"]
    return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)


def print_row(name, samples):
    rates = [sample.fps for sample in samples]
    fps, cpu_ms, megabytes = (median(samples, figure) for figure in ("fps", "cpu_ms", "megabytes"))
    spread, boxes = f"{min(rates):.0f}-{max(rates):.0f}", samples[0].boxes / samples[0].frames
    print(f"| {name} | {fps:.0f} ({spread}) | {cpu_ms:.1f} | {megabytes:.0f} | {boxes:.2f} |")


def compare(name, model, video, frames, systems, rounds, folder):
    """Prints a table, and returns (what, figure, met) for each target."""
    samples = {system: [] for system in [*systems, "Fovea, one stream"]}
    floor_reports = []
    measure(fovea(model, [video], folder), folder, frames)  # fills the cache of compiled models
    for _ in range(rounds):
        floor_reports.append(floors(model, video))
        for system, commands in systems.items():
            samples[system].append(measure(commands(model, [video] * STREAMS, folder), folder, STREAMS * frames))
        samples["Fovea, one stream"].append(measure(fovea(model, [video], folder), folder, frames))

    print(f"\n| {name} | fps (range) | CPU ms a frame | Peak MB | Boxes a frame |\n|---|---|---|---|---|")
    for system, taken in samples.items():
        print_row(system, taken)
    for part in ("decoding", "engine"):
        fps, cpu_ms = (statistics.median(report[part][key] for report in floor_reports) for key in ("fps", "cpu_ms"))
        print(f"| {part.capitalize()} alone | {fps:.0f} | {cpu_ms:.1f} | | |")
    floor = statistics.median(report["floor_fps"] for report in floor_reports)
    print(f"| Floor: their CPU time on all CPUs | {floor:.0f} | | | |")
    # Like the systems' own rates, and unlike the floor, this one loses the time that a virtual machine is not run.
    in_turn = statistics.median(1 / (1 / each["decoding"]["fps"] + 1 / each["engine"]["fps"]) for each in floor_reports)
    print(f"| One after the other, by the clock | {in_turn:.0f} | | | |", flush=True)

    fps = {system: median(taken, "fps") for system, taken in samples.items()}
    speed_up, wanted = fps["Fovea"] / fps["Script"], WORKLOADS[name][2]
    memory = max(sample.megabytes for sample in samples["Fovea"])
    busy = median(samples["Fovea, one stream"], "busy_cpus")
    targets = [
        (f"{name}: at least {wanted} times the script", f"{speed_up:.2f}", speed_up >= wanted),
        (f"{name}: at least 90% of the floor", f"{fps['Fovea'] / floor:.1%}", fps["Fovea"] >= 0.9 * floor),
        (f"{name}: under 300 MB", f"{memory:.0f}", memory < 300),
        (f"{name}: one stream keeps 90% of {CPUS} CPUs busy", f"{busy:.2f}", busy >= 0.9 * CPUS),
    ]
    if "DL Streamer" in fps:
        targets.append((f"{name}: times DL Streamer", f"{fps['Fovea'] / fps['DL Streamer']:.2f}", None))
    return targets


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shared", type=Path, default=HERE.parents[2] / "shared", help="holds models/ and data/")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--frames", type=int, default=600, help="at least this many in each stream")
    options = parser.parse_args()
    model = options.shared / "models/yolox_nano.onnx"
    systems = {"Fovea": fovea, "Script": script}
    if has_dl_streamer():
        systems["DL Streamer"] = dl_streamer

    targets = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, (clip, frames, _) in WORKLOADS.items():
            times = math.ceil(options.frames / frames)
            video = repeated(options.shared / "data/video" / clip, times, folder)
            targets += compare(name, model, video, times * frames, systems, options.rounds, folder)
        still = fovea(model, [options.shared / "data/coco/images/000000001532.jpg"], folder)
        seconds = median([measure(still, folder, 1) for _ in range(11)], "seconds")
        targets.append(("a still in 0.3 s", f"{seconds:.2f}", seconds <= 0.3))

    print()
    for what, figure, met in targets:
        print(f"{ {True: 'met', False: 'MISSED', None: ''}[met]:7}{what}: {figure}")
    return any(met is False for *_, met in targets)


if __name__ == "__main__":
    sys.exit(main())
