"""Tracking, drawing and the live view. The exit code is 1 if a target is missed.

./dev exec python tests/bench/live.py [--only parts|accuracy|watched|delay]

If `gvadetect` is installed, `watched` also times DL Streamer, whose live view is drawn and encoded video.
"""

import argparse
import json
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from compare import script
from systems import dl_streamer, has_dl_streamer, measure, median, repeated
from views import DATA, DETECTOR, EMBEDDER, MODELS, ROOT, report

from support.browser import HOST, WATCH, chromium, drawings, view_port
from support.cameras import Processes, Server, Site, free_port
from support.scenes import scene, wandering
from support.tools import call, fovea, launch

PETS, VTEST = DATA / "mot/PETS09-S2L1", DATA / "video/vtest.avi"
DRAW_AND_ENCODE = "gvawatermark ! x264enc speed-preset=ultrafast tune=zerolatency threads=1 !"


def parts(_processes, _folder):
    assert call("ninja", "-C", ROOT / ".dev/build", "tests/bench-live").returncode == 0
    ms = json.loads(call(ROOT / ".dev/build/tests/bench-live").stdout)
    for how in ("", " with pixels"):
        few, many = ms[f"100{how}"], ms[f"1000{how}"]
        yield report(
            few < 0.1 and many < 20 * few, f"tracking{how}: 100 objects {few:.3f} ms, 1000 objects {many:.3f} ms"
        )
    for what in ("boxes", "boxes with trails"):
        yield report(ms[what] < 0.3, f"drawing 20 labelled {what} on 1080p: {ms[what]:.3f} ms")


def hota(*words):
    scores = json.loads(fovea("eval", *words, "--json").stdout)
    each = "".join(f", {name} {100 * of['HOTA']:.1f}" for name, of in scores["sequences"].items() if name != "rows")
    return 100 * scores["HOTA"], " / ".join(f"{100 * scores[name]:.1f}" for name in ("HOTA", "IDF1", "MOTA")) + each


def accuracy(_processes, folder):
    for name, fps in {"MOT17-02": 30, "MOT17-05": 14, "MOT17-09": 30, "MOT17-13": 25}.items():
        (folder / f"{name}.txt").write_text(
            fovea("track", DATA / "mot" / name / "det/det_yolox.txt", "--fps", fps).stdout
        )
    figure, text = hota("--mot", DATA / "mot", "--results", folder, "--second-half")
    yield report(figure >= 58, f"MOT17: {text}")
    rows, people = folder / "rows.txt", f"foveasrc uri={VTEST} ! foveadetect model={DETECTOR} classes=person"
    for embedder in (None, EMBEDDER, MODELS / "osnet_x0_25_msmt17.onnx"):
        looks = f"! foveadetect model={embedder} objects=person" if embedder else ""
        launch(f"{people} {looks} ! foveatrack ! foveaaccuracysink location={rows}")
        figure, text = hota("--mot", PETS, "--results", rows)
        yield report(
            figure >= 57 or bool(embedder), f"vtest.avi with {embedder.name if embedder else 'colours'}: {text}"
        )
    with (folder / "boxes.csv").open("w") as boxes:
        for line in fovea(
            "run", VTEST, "--model", DETECTOR, "--classes=person", "--threshold=0.1", "--json=-"
        ).stdout.splitlines():
            frame = json.loads(line)
            for each in frame["objects"]:
                x, y, right, bottom = each["box"]
                print(frame["frame"] + 1, -1, x, y, right - x, bottom - y, each["score"], sep=",", file=boxes)
    rows.write_text(fovea("track", folder / "boxes.csv", "--fps", 10).stdout)
    print("       vtest.avi from its boxes alone:", hota("--mot", PETS, "--results", rows)[1])


def read_feed(port, received):
    """As a page on another machine would: it takes all that the viewer sends, and says so."""
    with socket.create_connection(("127.0.0.1", port)) as page:
        upgrade = "Connection: Upgrade\r\nUpgrade: websocket"
        key = (
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Protocol: fovea"
        )
        page.sendall(f"GET /socket HTTP/1.1\r\nHost: localhost\r\n{upgrade}\r\n{key}\r\n\r\n".encode())
        try:
            while size := len(page.recv(1 << 20)):
                received[0] += size
                if received[0] >> 22 != (received[0] - size) >> 22:
                    page.sendall(b"\x81\x8c\0\0\0\0%012d" % received[0])
        except OSError:
            pass


def watched(processes, folder):
    video = repeated(DATA / "video/pedestrians-1080p.h264", 4, folder)
    rates = {"alone": [], "watched": [], "drawn": []}
    whole_rates = []  # watched, with start-up, as DL Streamer is timed
    peer = {"": [], DRAW_AND_ENCODE: []} if has_dl_streamer() else {}
    for _ in range(3):
        for how, flags in {
            "alone": [],
            "watched": ["--view-port", 0],
            "drawn": ["--video", folder / "drawn.mp4"],
        }.items():
            log, received, start = folder / "log.txt", [0], time.perf_counter()
            with log.open("w") as errors:
                process = processes.start(
                    "fovea", "run", *[video] * 4, "--model", DETECTOR, "--json", "/dev/null", *flags, stderr=errors
                )
            if how == "watched":
                threading.Thread(target=read_feed, args=(view_port(log), received)).start()
            assert process.wait() == 0 and (how != "watched" or received[0] > 3.5 * video.stat().st_size)
            rates[how].append(float(re.search(r"2400 frames in .*, ([\d.]+) fps", log.read_text())[1]))
            if how == "watched":
                whole_rates.append(2400 / (time.perf_counter() - start))
        for then, samples in peer.items():
            samples.append(measure(dl_streamer(DETECTOR, [video] * 4, folder, then=then), folder, 2400))
    alone, seen, drawn = map(statistics.median, rates.values())
    yield report(
        seen >= 0.95 * alone,
        f"1080p: {seen:.0f} fps watched, {seen / alone:.1%} of {alone:.0f}; {drawn:.0f} drawn and encoded",
    )
    if peer:
        ours, theirs = statistics.median(whole_rates), median(peer[DRAW_AND_ENCODE], "fps")
        yield report(
            ours > 2.5 * theirs,
            f"with a viewer, over 2.5 times DL Streamer drawing and encoding: {ours / theirs:.2f}, "
            f"from {ours:.0f} and {theirs:.0f} fps with start-up",
        )
        print(f"       DL Streamer, with no view: {median(peer[''], 'fps'):.0f} fps")
    print(
        f"       the script, with no view: {measure(script(DETECTOR, [video] * 4, folder), folder, 2400).fps:.0f} fps"
    )


def delay(processes, folder):
    """From the moment that a packet is sent towards the camera's server, until its frame is drawn."""
    server, feed = Server(processes, folder), free_port()
    video = scene(folder / "a.h264", wandering, 500, ["-bf", 0, "-g", 25, "-x264-params", "aud=1"]).read_bytes()
    units, sent = [b"\0\0\0\1\x09" + unit for unit in video.split(b"\0\0\0\1\x09")[1:]], {}
    Site(processes, folder, {"a": {"uri": server.uri("a"), "retry": "200ms"}}, outputs=[{"zmq": feed}])
    with (folder / "view.txt").open("w") as log:
        processes.start("fovea", "view", feed, "--listen", 0, "--hosts", HOST, stderr=log)
    words = [
        "ffmpeg",
        "-probesize",
        32,
        "-analyzeduration",
        0,
        "-r",
        25,
        "-f",
        "h264",
        "-i",
        "-",
        "-c",
        "copy",
        "-rtsp_transport",
        "tcp",
        "-f",
        "rtsp",
    ]
    sender = processes.start(*words, server.uri("a"), stdin=subprocess.PIPE, bufsize=0)

    def send():
        start = time.time()
        for number, unit in enumerate(units):
            time.sleep(max(0, start + number / 25 - time.time()))
            sent[number] = time.time()
            sender.stdin.write(unit)

    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"http://{HOST}:{view_port(folder / 'view.txt')}/")
        page.evaluate(WATCH)
        (thread := threading.Thread(target=send)).start()
        drawings(page, 75)
        time.sleep(12)
        ms = [each["at"] - 1000 * sent[each["number"]] for each in page.evaluate("seen")[75:]]
        thread.join()
    middle, late = np.percentile(ms, [50, 95])
    yield report(
        late < 250,
        f"camera packet to page: {middle:.0f} ms, and {late:.0f} at the 95th percentile, of {len(ms)} frames",
    )


def main():
    all_parts = {part.__name__: part for part in (parts, accuracy, watched, delay)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=all_parts)
    arguments, met = parser.parse_args(), []
    for name, part in all_parts.items():
        if arguments.only in (None, name):
            with tempfile.TemporaryDirectory() as folder, Processes() as processes:
                met += part(processes, Path(folder))
    print(f"{sum(met)} of {len(met)} targets met")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
