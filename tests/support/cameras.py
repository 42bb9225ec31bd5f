"""Cameras on loopback: MediaMTX, fed by FFmpeg, and a running Fovea to watch them."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import time

from support import graphs
from support.tools import clip

# `./dev soak` runs the long tests at their full length.
FULL = bool(os.environ.get("FOVEA_SOAK"))
BOX = [40, 24, 120, 80]
PATIENCE = 60


PORTS = iter(range(20_000, 32_000, 2))  # below those that the kernel hands out


def free_port(kind=socket.SOCK_STREAM):
    """An even one with a free one after it, as RTP wants."""
    for port in PORTS:
        with contextlib.suppress(OSError), socket.socket(type=kind) as first, socket.socket(type=kind) as second:
            first.bind(("127.0.0.1", port))
            second.bind(("127.0.0.1", port + 1))
            return port
    raise AssertionError("no port is free")


def until(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.03)
    return value


def footage(path, codec="libx264", size=(320, 180)):
    """Two seconds of a red box at 25 fps, with a keyframe every 0.4 s."""
    options = {
        "libx264": ["-bf", 0],
        "libx265": ["-x265-params", "bframes=0:log-level=0:open-gop=0"],
        "mjpeg": ["-huffman", "default", "-force_duplicated_matrix", 1],
    }
    pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
    return clip(path, size, BOX, 50, ["-c:v", codec, "-g", 10, "-pix_fmt", pixels, *options[codec]])


def small_marker(folder):
    return graphs.marker(folder / "marker.onnx", 160, 90)


class Processes(contextlib.ExitStack):
    """Kills what it started."""

    def start(self, *words, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        process = subprocess.Popen([str(word) for word in words], **options)
        self.callback(kill, process)
        return process

    def send(self, video, *output):
        return self.start("ffmpeg", "-re", "-stream_loop", -1, "-i", video, "-c", "copy", *output)


def kill(process):
    process.kill()
    process.wait()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """MediaMTX. With a `login`, reading needs it."""

    def __init__(self, processes, folder, transports=("tcp", "udp"), login=None, hls=False):
        self.processes, self.port, self.hls_port = processes, free_port(), free_port()
        rtp = free_port(socket.SOCK_DGRAM)
        self.transport = transports[0]
        readers = {"user": login[0], "pass": login[1]} if login else {"user": "any"}
        settings = dict.fromkeys(("rtmp", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtpAddress": f"127.0.0.1:{rtp}",
            "rtcpAddress": f"127.0.0.1:{rtp + 1}",
            "rtspTransports": list(transports),
            "readTimeout": "1h",  # so that a stalled camera stays connected
            "hls": hls,
            "hlsAddress": f"127.0.0.1:{self.hls_port}",
            "hlsVariant": "mpegts",
            "hlsAlwaysRemux": True,
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                readers | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": None},
        }
        self.file = folder / f"mediamtx-{self.port}" / "mediamtx.yml"
        self.file.parent.mkdir()
        self.file.write_text(json.dumps(settings))
        self.start()

    def start(self):
        self.process = self.processes.start("mediamtx", self.file, cwd=self.file.parent)
        until(lambda: self.process.poll() is not None or listens(self.port))
        assert self.process.poll() is None, "MediaMTX did not start"

    def uri(self, name, login=""):
        return f"rtsp://{login}127.0.0.1:{self.port}/{name}"

    def publish(self, name, video):
        return self.processes.send(video, "-rtsp_transport", self.transport, "-f", "rtsp", self.uri(name))


class Site:
    """`fovea run` of a deployment, which is given as a dict, with the API on a free port."""

    def __init__(self, processes, folder, sources, *flags, env=None, token=None, **sections):
        self.file, self.results, self.log_file = (folder / name for name in ("site.yaml", "out.jsonl", "log.txt"))
        self.deployment = {
            "models": {"red": "marker.onnx"},
            "sources": sources,
            "outputs": [{"json": "out.jsonl"}],
            "api": 0,
        } | sections
        self.token = token
        if not (folder / "marker.onnx").exists():
            small_marker(folder)
        self.save()
        with self.log_file.open("w") as log:
            self.process = processes.start("fovea", "run", self.file, *flags, stderr=log, env=os.environ | (env or {}))
        until(lambda: "the API is at" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()
        self.port = int(re.search(r"the API is at http://[\d.]+:(\d+)", self.log())[1])

    def save(self):
        self.file.write_text(json.dumps(self.deployment, indent=1))

    def log(self):
        return self.log_file.read_text()

    def request(self, method, path, body=None, headers=None):
        """The status, and the body, parsed if it is JSON."""
        own = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body), own | (headers or {}))
            reply = connection.getresponse()
            content = reply.read()
            return reply.status, json.loads(content) if reply.getheader(
                "Content-Type"
            ) == "application/json" else content

    def sources(self):
        return {source["name"]: source for source in self.request("GET", "/v1/sources")[1]}

    def await_state(self, name, state):
        return until(lambda: (source := self.sources()[name])["state"] == state and source)

    def await_frames(self, name, count=10):
        """Until that many more have been analysed."""
        start = self.sources()[name]["frames"]
        return until(lambda: (source := self.sources()[name])["frames"] >= start + count and source)

    def lines(self, name):
        """None at first: the API answers before the sources have opened their outputs."""
        whole = self.results.read_text().split("\n")[:-1] if self.results.exists() else []
        return [line for line in map(json.loads, whole) if line["stream"] == name]

    def frames(self, name):
        return [line for line in self.lines(name) if "frame" in line]

    def events(self, name):
        return [event["kind"] for line in self.lines(name) for event in line.get("events", [])]

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(PATIENCE)
