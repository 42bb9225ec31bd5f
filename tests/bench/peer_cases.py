"""What peer.py runs: its clips and models, and the turns that the systems take on them."""

import math
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from peer_quality import from_dl_streamer, from_fovea
from systems import HERE, STREAMS, dl_streamer, fovea, measure, read_results, repeated
from views import DATA, SHARED

from support.tools import call, ffmpeg

HOUR = 3600


@dataclass
class System:
    commands: Callable  # of the videos, and the folder for the results
    read: Callable  # of one frame's JSON
    decisive: bool = False  # a target rests on it, so it runs in every round


def ours(model, flags="", decisive=False):
    return System(partial(fovea, model, flags=flags), from_fovea, decisive)


def theirs(model, decisive=False, **elements):
    return System(partial(dl_streamer, model, **elements), from_dl_streamer, decisive)


@cache
def frame_count(clip):
    count = ["-count_packets", "-show_entries", "stream=nb_read_packets", "-of", "default=nw=1:nk=1"]
    return int(call("ffprobe", "-v", "error", "-select_streams", "v:0", *count, clip).stdout)


def must(*words):
    result = call(*words, timeout=HOUR)
    if result.returncode:
        sys.exit(result.stderr)


class Bench:
    """`work` keeps what is slow to make, and `scratch` has the rest."""

    def __init__(self, work, scratch, seconds, rounds, frames):
        self.work, self.scratch, self.seconds, self.rounds, self.frames = work, scratch, seconds, rounds, frames
        self.refusals = {}

    def head(self, clip, frames):
        part = self.scratch / f"first-{frames}-{clip.name}"
        return part if part.exists() else ffmpeg("-i", clip, "-an", "-c", "copy", "-frames:v", frames, part)

    def shortened(self, clip):
        return self.head(clip, self.frames) if self.frames else clip

    def quiet_site(self, seed):
        """Its clips by kind of bit rate, and its truth."""
        truth = self.work / f"quiet{seed}.txt"
        if not truth.exists():
            must(sys.executable, SHARED / "tools/quiet_site.py", truth.with_suffix(""), "--seed", seed)
        return {rate: self.work / f"quiet{seed}-{rate}.mp4" for rate in ("vbr", "cbr")}, truth

    def optimised(self, model, clip):
        """Where a clip shows too little to judge by, a user adds busier footage. If `fovea optimize` refuses even
        then, they keep to the stock model. So does this."""
        output = self.work / f"{model.stem}-{clip.stem}.xml"
        words = ["fovea", "optimize", model, "--calibrate", clip, "--output", output, "--yes"]
        if not output.exists() and "needed to judge" in (result := call(*words, timeout=HOUR)).stderr:
            result = call(*words, "--calibrate", video("vtest.avi"), timeout=HOUR)
        if output.exists():
            return output
        if not (verdict := re.search(r".*(nothing was written|needed to judge).*", result.stderr)):
            sys.exit(result.stderr)
        self.refusals[f"{model.name} on {clip.name}"] = verdict[0]
        return model

    def readable(self, model):
        """DL Streamer takes every output for float32, and aborts on one of float16. Such an output gets a cast."""
        if "fp16" not in model.name:
            return model
        output = self.scratch / f"{model.stem}.xml"
        if not output.exists():
            must(sys.executable, HERE / "peer_models.py", "cast", model, output)
        return output

    def by_hand(self, yolox, clip):
        """Call `optimised` first, which installs NNCF."""
        output, pictures = self.work / f"{yolox.stem}-{clip.stem}-by-hand.xml", self.scratch / "calibration.npy"
        if not output.exists():
            video, frames = cv2.VideoCapture(str(clip)), []
            while (frame := video.read()[1]) is not None:
                padded = cv2.copyMakeBorder(
                    cv2.resize(frame, (416, 234)), 0, 22, 0, 0, cv2.BORDER_CONSTANT, value=[114] * 3
                )
                frames.append(padded.transpose(2, 0, 1))
            np.save(pictures, frames[:: math.ceil(len(frames) / 100)])
            python = Path(os.environ["FOVEA_VENDOR_DIR"], "nncf/bin/python")
            must(python, HERE / "peer_models.py", "quantise", yolox, output, pictures)
        return output

    def run(self, system, clip, streams=1):
        return measure(system.commands([clip] * streams, self.scratch), self.scratch, streams * frame_count(clip))

    def look(self, system, clip):
        """What it finds in one pass, and the CPU seconds of that."""
        seconds = self.run(system, clip).cpu_seconds
        return [system.read(frame) for frame in read_results(self.scratch)], seconds

    def race(self, systems, clip, parts=None):
        """Each system's frames per CPU second, and what it found in one pass. `parts` has shorter clips for some.

        The clip is repeated until a run takes each system about the same CPU time, so that start-up weighs alike.
        """
        found, turns = {}, {}
        for name, system in systems.items():
            own = (parts or {}).get(name, clip)
            self.run(system, self.head(own, 3))  # fills Fovea's cache, so that compiling does not skew the estimate
            found[name], seconds = self.look(system, own)
            turns[name] = own, math.ceil(self.seconds / (STREAMS * seconds))
        samples = {name: [] for name in systems}
        for round_number in range(self.rounds):
            for name, (own, times) in turns.items():
                if round_number == 0 or systems[name].decisive:
                    samples[name].append(self.run(systems[name], self.lengthened(own, times), STREAMS))
        rates = {
            name: sum(each.frames for each in taken) / sum(each.cpu_seconds for each in taken)
            for name, taken in samples.items()
        }
        return rates, found

    def lengthened(self, clip, times):
        folder = self.scratch / f"{times}-times"
        folder.mkdir(exist_ok=True)
        return clip if times == 1 else repeated(clip, times, folder)


def video(name):
    return DATA / "video" / name
