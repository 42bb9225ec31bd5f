"""The largest number of live cameras that a system keeps up with."""

import math
import time

import yaml
from systems import CPUS, ENVIRONMENT, clear_results, dl_streamer

from support.cameras import Processes, Server, Site
from support.tools import ffmpeg, fovea

FPS, SENDERS = 25, 10
# `economy` holds the frames between two keyframes, so a backlog is judged by its least value over longer than that.
HOLD_SECONDS = 2.5
SETTLE_SECONDS = 3


class Lines:
    """Counts the results in a folder's files as they grow."""

    def __init__(self, folder):
        self.folder, self.places, self.count = folder, {}, 0

    def __call__(self):
        for path in self.folder.glob("*.jsonl"):
            with path.open("rb") as file:
                file.seek(self.places.get(path, 0))
                self.count += file.read().count(b"\n")
                self.places[path] = file.tell()
        return self.count


def start_dl_streamer(model, processes, folder, uris):
    """Returns a function that counts its losses. It has none: it falls behind instead."""
    (words,) = dl_streamer(model, uris, folder)
    processes.start(*words, env=ENVIRONMENT)
    return lambda: 0


def start_fovea(model, effort, processes, folder, uris):
    deployment = fovea("run", *uris, "--model", model, "--effort", effort, "--print-config")
    site = Site(processes, folder, **yaml.safe_load(deployment.stdout) | {"outputs": [{"json": "out.jsonl"}]})
    return lambda: sum(source["dropped"] + source["lost_packets"] for source in site.sources().values())


def publish(processes, folder, clip, frames):
    """The senders play different parts of the clip, with keyframes at different times, as separate cameras would."""
    server = Server(processes, folder, transports=["tcp"])
    starts = [2 * (i * frames // (2 * FPS * SENDERS)) for i in range(SENDERS)]  # seconds, on keyframes
    # FFmpeg loses its pace if it both seeks and loops, so each sender gets a rotated copy.
    twice = ["-stream_loop", 1, "-i", clip, "-c", "copy", "-frames:v", frames]
    copies = [ffmpeg(*twice, "-ss", start, folder / f"from-{start}.mp4") for start in starts]
    for i, copy in enumerate(copies):
        server.publish(i, copy)
        time.sleep(2 / SENDERS)
    return [server.uri(i) for i in range(SENDERS)]


def holds(start, count, uris, folder, seconds):
    """Whether it drops nothing for that long, and its backlog grows by under 2% of the frames that arrive."""
    clear_results(folder)
    with Processes() as processes:
        losses, lines = start(processes, folder, [uris[i % len(uris)] for i in range(count)]), Lines(folder)
        deadline = time.monotonic() + 30
        while lines() < FPS * count:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.25)
        time.sleep(SETTLE_SECONDS)
        lost, began, backlog = losses(), time.monotonic(), {}
        while (now := time.monotonic() - began) < seconds + HOLD_SECONDS:
            backlog[now] = FPS * count * now - lines()
            time.sleep(0.1)
        early = min(behind for at, behind in backlog.items() if at < HOLD_SECONDS)
        late = min(behind for at, behind in backlog.items() if at > seconds)
        return losses() == lost and late - early < 0.02 * FPS * count * seconds


def estimate(frames_per_cpu_second):
    """From the rate on a file. Sending and receiving take about a hundredth of a CPU for each camera."""
    return int(0.9 * CPUS / (FPS / frames_per_cpu_second + 0.01))


def largest(passes, guess):
    """The largest number that passes, to within a twentieth, and the smallest that was seen to fail."""
    low, high, count = 0, math.inf, max(1, guess)
    while high - low > max(1, low // 20):
        low, high = (count, high) if passes(count) else (low, count)
        if high == math.inf:
            count = math.ceil(1.15 * low)
        elif low == 0:
            count = int(0.85 * high)
        else:
            count = (low + high) // 2
    return low, high
