"""Many cameras for a long time, against MediaMTX on loopback. The exit code is 1 if a target is missed.

./dev exec python tests/bench/cameras.py [--only scale|soak] [--minutes 30]
"""

import argparse
import itertools
import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from views import DATA, DETECTOR, report

from support.cameras import Processes, Server, Site, footage, kill, until
from support.tools import ffmpeg


def usage(site, seconds):
    """The percentage of one CPU over that time, and then the megabytes."""
    process = psutil.Process(site.process.pid)
    return process.cpu_percent(seconds), process.memory_info().rss / 1e6


def start(processes, folder, server, name, count, **sections):
    site = Site(processes, folder, {f"camera{i}": server.uri(name) for i in range(count)}, **sections)
    until(lambda: all(source["frames"] > 0 for source in site.sources().values()))
    return site


def scale(processes, folder, _minutes):
    server = Server(processes, folder)
    server.publish(
        "small",
        ffmpeg(
            "-i", DATA / "video/vtest.avi", "-t", 10, "-s", "320x240", "-r", 5, "-g", 5, "-bf", 0, folder / "small.mp4"
        ),
    )
    each = {}
    for count in (1, 10, 100):
        began = time.monotonic()
        site = start(processes, folder, server, "small", count)
        seconds = time.monotonic() - began
        each[count] = np.divide(usage(site, 10), count)
        if count < 100:
            site.stop()
    yield report(seconds <= 10, f"100 small cameras give results after {seconds:.1f} s")
    figures = ", ".join(
        f"{cpu:.2f}% of a CPU and {megabytes:.1f} MB at {count}" for count, (cpu, megabytes) in each.items()
    )
    yield report(all(each[100] <= each[10]), f"a small camera takes {figures}")
    kill(server.process)
    time.sleep(25)  # until the pauses are at their longest
    idle = usage(site, 20)[0]
    yield report(idle < 1, f"100 cameras that are down take {idle:.2f}% of a CPU")
    site.stop()

    server.start()
    server.publish(
        "large",
        ffmpeg(
            "-i",
            DATA / "video/pedestrians-1080p.h264",
            "-r",
            5,
            "-g",
            5,
            "-bf",
            0,
            "-preset",
            "veryfast",
            folder / "large.mp4",
        ),
    )
    added = []
    for stages in ([], [{"infer": "people"}]):
        megabytes = []
        for count in (2, 10):
            site = start(processes, folder, server, "large", count, models={"people": str(DETECTOR)}, stages=stages)
            megabytes.append(usage(site, 8)[1])
            site.stop()
        added.append((megabytes[1] - megabytes[0]) / 8)
    yield report(
        added[1] - added[0] < 15, f"a further 1080p camera takes {added[1]:.1f} MB, and {added[0]:.1f} without a model"
    )


def soak(processes, folder, minutes):
    """Eight cameras stay healthy. Every ten seconds one of eight others is killed or stalled, for five."""
    server, video = Server(processes, folder), footage(folder / "red.mp4")
    healthy, troubled = ([f"{kind}{i}" for i in range(8)] for kind in ("healthy", "troubled"))
    senders = {name: server.publish(name, video) for name in ("steady", *troubled)}
    sources = {name: server.uri("steady") for name in healthy} | {
        name: {"uri": server.uri(name), "timeout": "3s"} for name in troubled
    }
    site = Site(processes, folder, sources)
    until(lambda: all(source["frames"] > 50 for source in site.sources().values()))
    fovea, samples, before = psutil.Process(site.process.pid), [], site.sources()
    for turn, name in zip(range(6 * minutes), itertools.cycle(troubled)):
        stalls = (turn + turn // 8) % 2
        senders[name].send_signal(signal.SIGSTOP) if stalls else kill(senders[name])
        assert site.request("PUT", "/v1/sources/visitor", {"uri": server.uri("steady")})[0] == 201
        time.sleep(5)
        assert site.request("DELETE", "/v1/sources/visitor")[0] == 204
        kill(senders[name])
        senders[name] = server.publish(name, video)
        time.sleep(5)
        samples.append((fovea.memory_info().rss / 1e6, fovea.num_threads(), fovea.num_fds()))
    after = site.sources()
    fifth = len(samples) // 5
    early, late = np.median(samples[fifth : 2 * fifth], 0), np.median(samples[-fifth:], 0)
    yield report(
        all(late - early <= [0.05 * early[0], 3, 3]),
        f"megabytes, threads and descriptors: {early.round(1)} early, {late.round(1)} late",
    )
    yield report(
        site.stop() == 0, f"{sum(source['reconnects'] for source in after.values())} reconnects in {minutes} minutes"
    )
    gap = max(np.diff([frame["time"] for frame in site.frames(name)[50:]]).max() for name in healthy)
    dropped, frames = (sum(after[name][key] - before[name][key] for name in healthy) for key in ("dropped", "frames"))
    yield report(
        dropped == 0 and gap < 0.1,
        f"healthy cameras: {dropped} of {frames} frames dropped, longest interval {gap:.3f} s",
    )


def main():
    parts = {part.__name__: part for part in (scale, soak)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--minutes", type=int, default=30)
    arguments, met = parser.parse_args(), []
    for name, part in parts.items():
        if arguments.only in (None, name):
            with tempfile.TemporaryDirectory() as folder, Processes() as processes:
                met += part(processes, Path(folder), arguments.minutes)
    print(f"{sum(met)} of {len(met)} targets met")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
