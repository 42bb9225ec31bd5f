"""The command lines of Fovea and DL Streamer, and how they are timed."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
STREAMS = 4
CPUS = len(os.sched_getaffinity(0))
# Otherwise OpenCV's threads spin between frames, which would count against DL Streamer.
ENVIRONMENT = os.environ | {"OMP_WAIT_POLICY": "passive"}


@dataclass
class Sample:
    seconds: float
    cpu_seconds: float
    megabytes: float
    frames: int
    boxes: int

    fps = property(lambda self: self.frames / self.seconds)
    cpu_ms = property(lambda self: 1000 * self.cpu_seconds / self.frames)
    busy_cpus = property(lambda self: self.cpu_seconds / self.seconds)


def clear_results(folder):
    for old in folder.glob("*.jsonl"):
        old.unlink()


def read_results(folder):
    """One for each frame: the line in which Fovea ends a stream's tracks is left out."""
    lines = (line for path in sorted(folder.glob("*.jsonl")) for line in path.read_text().splitlines())
    results = (json.loads(line) for line in lines if line.strip())
    return [result for result in results if "frame" in result or "events" not in result]


def measure(commands, folder, frames):
    """Runs the commands together. They write .jsonl files into `folder`, which must end up with `frames` lines."""
    clear_results(folder)
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        running = [
            subprocess.Popen(list(map(str, words)), env=ENVIRONMENT, stdout=log, stderr=log) for words in commands
        ]
        ended = [os.wait4(process.pid, 0) for process in running]
        seconds = time.perf_counter() - start
        results = read_results(folder)
        if any(status for _, status, _ in ended) or len(results) != frames:
            log.seek(0)
            sys.exit(f"{commands[0][0]} gave {len(results)} of {frames} frames\n{log.read()}")
    cpu = sum(usage.ru_utime + usage.ru_stime for *_, usage in ended)
    memory = sum(usage.ru_maxrss for *_, usage in ended) * 1024 / 1e6
    return Sample(seconds, cpu, memory, frames, sum(len(result.get("objects", [])) for result in results))


def median(samples, figure):
    return statistics.median(getattr(sample, figure) for sample in samples)


def repeated(clip, times, folder):
    long = folder / clip.name
    if clip.suffix == ".h264":
        long.write_bytes(clip.read_bytes() * times)
    else:
        loop = ["-stream_loop", str(times - 1)]
        subprocess.run(["ffmpeg", "-v", "error", "-y", *loop, "-i", clip, "-an", "-c", "copy", long], check=True)
    return long


def fovea(model, videos, folder, flags=""):
    return [["fovea", "run", *videos, "--model", model, "--json", folder / "fovea.jsonl", *flags.split()]]


def has_dl_streamer():
    installed = subprocess.run(["gst-inspect-1.0", "--exists", "gvadetect"], check=False).returncode == 0
    if not installed:
        print("DL Streamer is left out: gvadetect is not installed.")
    return installed


def decoding(video):
    if str(video).startswith("rtsp:"):
        source, rest = "rtspsrc", "protocols=tcp ! rtph264depay ! avdec_h264 max-threads=1 !"
    elif video.suffix == ".avi":
        source, rest = "filesrc", "! avidemux ! avdec_msmpeg4 !"
    else:
        source, rest = "filesrc", "! parsebin ! avdec_h264 max-threads=1 !"
    return [source, f"location={video}", *rest.split()]


def dl_streamer(model, videos, folder, before="", options="", after="", then=""):
    """`options` are for the detector. Further elements for each stream, each followed by a `!`, stand `before` the
    detector, `after` it, and `then` after the JSON is written."""
    family = model.name.split("_")[0]
    words = ["gst-launch-1.0", "-q"]
    for i, video in enumerate(videos):
        words += [*decoding(video), *before.split()]
        words += ["gvadetect", f"model={model}", f"model-proc={HERE / f'{family}-model-proc.json'}", "threshold=0.4"]
        words += ["device=CPU", "pre-process-backend=opencv", "model-instance-id=a", f"nireq={2 * CPUS}"]
        words += [f"ie-config=NUM_STREAMS={CPUS}", *options.split(), "!", "queue", "!", *after.split()]
        words += ["gvametaconvert", "add-empty-results=true", "!"]
        words += ["gvametapublish", "file-format=json-lines", f"file-path={folder}/{i}.jsonl", "!"]
        words += [*then.split(), "fakesink", "sync=false", "async=false"]
    return [words]
