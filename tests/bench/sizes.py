"""Each input and feature through each interface, beside its floor. The exit code is 1 if one is over 1.3 times that.

./dev exec python tests/bench/sizes.py [--work DIR] [--through INTERFACE...] [WORD...]
"""

import argparse
import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import yaml

sys.path.insert(0, str(Path(__file__).parents[1]))
from views import CPUS, DATA, DETECTOR, EMBEDDER, MODELS, ROOT, timed

from support import graphs
from support.broker import Broker
from support.cameras import Processes
from support.tools import call, ffmpeg, fovea, launch

INTERFACES = ("command", "yaml", "gst", "python", "c++")
QUICK = MODELS / "fastestdet.onnx"
LOOP = """
import fovea, json, sys
for frame in fovea.run(**json.loads(sys.argv[1])):
    [found.box for found in frame.objects]
"""
HD = "-vf scale=1920:1080"
CLIPS = {  # of 50 frames, with how FFmpeg makes each
    "small.mp4": "-vf scale=320:240 -c:v libx264",
    "hd.mp4": f"{HD} -c:v libx264 -preset veryfast",
    "4k.mp4": "-vf scale=3840:2160 -c:v libx264 -preset superfast -b:v 16M",
    "h265.mp4": f"{HD} -c:v libx265 -preset ultrafast -x265-params log-level=0",
    "mjpeg.avi": f"{HD} -c:v mjpeg -pix_fmt yuvj422p -q:v 4",
}


@dataclass
class Case:
    name: str
    source: Path
    frames: int  # of one stream
    model: Path = DETECTOR
    streams: int = 1
    keys: dict = field(default_factory=dict)  # as flags, and as keywords in Python
    elements: str = ""  # the same for gst-launch-1.0: what follows `foveadetect`, and a sink beside that of JSON
    sink: str = ""
    site: dict = field(default_factory=dict)  # what only a deployment can say
    also: object = float  # gives the CPU seconds of what a frame needs beyond decoding and one run of the model

    is_stills = property(lambda self: self.source.is_dir())


def clip(name, frames):
    once, whole = Path(name), Path(f"{frames}-{name}")
    if not once.exists():
        ffmpeg("-i", DATA / "video/dashcam.mp4", "-an", "-frames:v", 50, *CLIPS[name].split(), once)
    if not whole.exists():
        ffmpeg("-stream_loop", (frames - 1) // 50, "-i", once, "-frames:v", frames, "-c", "copy", whole)
    return whole, frames


def stills(name, count, originals):
    folder = Path(f"{count}-{name}")
    if not folder.exists():
        folder.mkdir()
        for i, original in zip(range(count), itertools.cycle(originals)):
            (folder / f"{i:05}.jpg").symlink_to(original.absolute())
    return folder, count


def crowd(objects):
    """About as slow as YOLOX-nano, and with four boxes for each object, of which NMS leaves one."""
    g = graphs.Graph(416, 256)
    x = g.Relu(g.conv("images", 3, 32, 3, 2))
    for _ in range(6):
        x = g.Relu(g.conv(x, 32, 32, 3, 2 if _ == 1 else 1))
    rows = np.zeros((1, 5, 2184))
    for i in range(4 * objects):
        row, column = divmod(i // 4, 25)
        rows[0, :, i] = [10 + 16.5 * column + i % 4 / 5, 18 + 11.5 * row, 8, 10, 0.9 - i % 4 / 10]
    output = g.Add(rows, g.Mul(g.ReduceMax(x, keepdims=0), 1e-9))
    return g.save(Path(f"crowd{objects}.onnx"), {"output0": output}, {"names": "{0: 'person'}", "stride": "32"})


def engine_seconds(model, *flags):
    """All runs of the model for one frame."""
    reports = [json.loads(fovea("bench", model, *flags, "--seconds", 0.3, "--json").stdout) for _ in range(2)]
    return min(report["engine"]["cpu_ms"] * report.get("views", 1) for report in reports) / 1000


def ffmpeg_seconds(source, *options):
    """For all frames, with one thread and without starting."""
    words = ["-threads", 1, "-i", source, *options, "-threads", 1]
    return (
        timed(lambda: ffmpeg(*words, "-f", "null", "-"))[2]
        - timed(lambda: ffmpeg(*words, "-frames:v", 1, "-f", "null", "-"))[2]
    )


def opencv_seconds(action, items):
    start = time.process_time()
    for item in items:
        action(item)
    return (time.process_time() - start) / len(items)


def gstreamer_seconds(source):
    chain = f"filesrc location={source} ! decodebin ! fakevideosink sync=false"
    return timed(lambda: launch(chain))[2] - timed(lambda: launch("fakesrc num-buffers=0 ! fakesink"))[2]


def floor_seconds(case):
    """The CPU time of the engine and of the fastest stock decoder, spread over the cores."""
    if case.is_stills:
        files = sorted(case.source.iterdir())[: 20 if "4K" in case.name else 270]
        reused = {file: cv2.imread(file) for file in files}
        decoding = opencv_seconds(lambda file: cv2.imread(file, reused[file]), files)
        engine = engine_seconds(case.model, "--shape", "model")
    else:
        decoding = min(ffmpeg_seconds(case.source), gstreamer_seconds(case.source)) / case.frames
        tiles = ["--tiles", case.keys["tiles"]] if "tiles" in case.keys else []
        engine = engine_seconds(case.model, case.source.name.partition("-")[2], *tiles)
    return case.streams * case.frames * (decoding + engine + case.also()) / CPUS


def command(case, interface):
    """Empty if the interface cannot say it."""
    if (interface == "command" and case.site) or (interface == "c++" and not case.is_stills):
        return []
    sources = [str(case.source)] * case.streams
    keys = {"model": str(case.model), "json": "out.jsonl"} | case.keys
    flags = [word for key, value in keys.items() for word in (f"--{key}", value)]
    if interface == "command":
        return ["fovea", "run", *sources, *flags]
    site = yaml.safe_load(fovea("run", *sources, *flags, "--print-config").stdout)
    for section, added in case.site.items():
        site[section] = site[section] | added if section == "models" else site.get(section, []) + added
    Path("site.yaml").write_text(json.dumps(site))
    if interface == "yaml":
        return ["fovea", "run", "site.yaml"]
    if interface == "python":
        call_of = {"source": "site.yaml"} if case.site else {"source": sources} | keys
        return [sys.executable, "-c", LOOP, json.dumps(call_of)]
    if interface == "c++":
        return [ROOT / ".dev/build/tests/bench-stills", case.model, case.source, "out.jsonl"]
    chain = f"foveasrc uri={case.source} ! foveadetect model={case.model} {case.elements}"
    if case.sink:
        chain += f" ! tee name=t ! queue ! {case.sink} t. ! queue"
    return ["gst-launch-1.0", "-q", *f"{chain} ! foveajsonsink location=out.jsonl ".split() * case.streams]


def measure(case, words):
    """Seconds and peak megabytes."""
    shutil.rmtree("out", ignore_errors=True)
    Path("out.jsonl").unlink(missing_ok=True)
    # A child's peak starts from its parent's, so a small program stands between.
    result, seconds, _ = timed(lambda: call("time", "-f", "%M", *words))
    assert result.returncode == 0, result.stderr
    assert Path("out.jsonl").read_text().count(',"width":') == case.streams * case.frames
    return seconds, int(result.stderr.split()[-1]) * 1024 / 1e6


def start_seconds(model):
    """In which the C++ API loads the model and analyses one still."""
    one = Case("", Path("1-photos"), 1, model)
    return min(measure(one, command(one, "c++"))[0] for _ in range(2))


def inputs():
    photos = sorted((DATA / "coco/images").iterdir())
    if not Path("large.jpg").exists():
        ffmpeg("-i", photos[0], "-vf", "scale=3840:2160", "-q:v", 3, "large.jpg")
    yield Case("1 still", *stills("photos", 1, photos))
    yield Case("1,000 stills", *stills("photos", 1000, photos), QUICK)
    yield Case("10,000 stills", *stills("photos", 10_000, photos), QUICK)
    yield Case("100 stills of 4K", *stills("large", 100, [Path("large.jpg")]))
    yield Case("H.264, 320x240", *clip("small.mp4", 400))
    yield Case("H.264, 4K", *clip("4k.mp4", 150))
    yield Case("H.265, 1080p", *clip("h265.mp4", 300))
    yield Case("MJPEG, 1080p", *clip("mjpeg.avi", 300))
    for streams in (6, 64):
        yield Case(f"{streams} streams, 320x240", *clip("small.mp4", 50), QUICK, streams)


def encoding():
    x264 = ["-c:v", "libx264", "-preset", "superfast", "-tune", "zerolatency", "-crf", 25]
    return (ffmpeg_seconds("hd.mp4", *x264) - ffmpeg_seconds("hd.mp4")) / 50


def compressing():
    return opencv_seconds(lambda frame: cv2.imencode(".jpg", frame), [cv2.VideoCapture("hd.mp4").read()[1]] * 20)


def features(objects, broker):
    def case(what, frames=200, **fields):
        name = f"{objects} objects{what}"
        return Case(name, *clip("hd.mp4", frames), crowd(objects), **fields)

    areas = {"lines": "door=0.1,0.5,0.9,0.5", "zones": "yard=0,0,1,0,1,0.5,0,0.5"}
    counting = "! foveatrack ! foveazones lines={lines} zones={zones}".format(**areas)
    Path("own.py").write_text("def read(frame):\n    [found.box for found in frame.objects]\n")
    yield case("")
    yield case(
        ", counted, to MQTT", keys=areas | {"mqtt": broker}, elements=counting, sink=f"foveamqttsink url={broker}"
    )
    yield case(", to ZeroMQ", keys={"zmq": "ipc://feed"}, sink="foveazmqsink endpoint=ipc://feed")
    yield case(", recorded", site={"outputs": [{"video": "out"}]}, sink="foveavideosink location=out")
    yield case(", blurred", keys={"blur": "person"}, elements="! foveaoverlay blur=person draw=false")
    yield case(", drawn to video", 100, keys={"video": "out"}, sink="foveavideosink draw=1 location=out", also=encoding)
    yield case(", drawn to JPEG", 150, keys={"jpeg": "out"}, sink="foveajpegsink draw=1 location=out", also=compressing)
    yield case(", in tiles", 50, keys={"tiles": "4"}, elements="tiles=4")
    python = "own.py:read"
    yield case(", a Python stage", site={"stages": [{"python": python}]}, elements=f"! foveapython function={python}")
    yield case(
        ", a second model",
        {0: 200, 50: 10, 500: 2}[objects],
        elements=f"! foveadetect model={EMBEDDER} objects=person",
        site={"models": {"looks": {"file": str(EMBEDDER), "objects": ["person"]}}, "stages": [{"infer": "looks"}]},
        also=lambda: objects * engine_seconds(EMBEDDER),
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--work", type=Path, help="keep the inputs here, for the next run")
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("words", nargs="*", help="run the cases whose names match one of these")
    options = parser.parse_args()
    subprocess.run(["ninja", "-C", ROOT / ".dev/build", "--quiet", "tests/bench-stills"], check=True)
    cv2.setNumThreads(1)
    worst = 0
    with tempfile.TemporaryDirectory() as scratch, Processes() as processes:
        os.chdir(options.work or scratch)
        broker = f"mqtt://127.0.0.1:{Broker(processes, Path(scratch)).port}"
        cases = [*inputs(), *(case for objects in (0, 50, 500) for case in features(objects, broker))]
        print("| Case | Floor, s |", " | ".join(options.through), "|")
        for case in cases:
            if options.words and not any(re.search(word, case.name) for word in options.words):
                continue
            floor, cells = start_seconds(case.model) + floor_seconds(case), []
            for interface in options.through:
                if not (words := command(case, interface)):
                    cells.append("")
                    continue
                seconds, megabytes = measure(case, words)
                worst = max(worst, seconds / floor)
                cells.append(f"{seconds / floor:.2f}, {megabytes:.0f} MB")
            print(f"| {case.name} | {floor:.2f} |", " | ".join(cells), "|", flush=True)
    return worst > 1.3


if __name__ == "__main__":
    sys.exit(main())
