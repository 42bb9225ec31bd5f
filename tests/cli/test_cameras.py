"""Cameras that work, fail and come back, against a real RTSP server."""

import base64
import hashlib
import http.server
import json
import os
import random
import signal
import socket
import subprocess
import threading
import time
import urllib.parse
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest

from support import graphs
from support.cameras import BOX, FULL, PATIENCE, Server, Site, footage, free_port, kill, small_marker, until
from support.tools import call, ffmpeg, launch, only_box, parse_lines, picture, refusal, run

PASSWORD = "a@b:c/d#e%40 !"
QUICK = {"retry": "200ms", "timeout": "5s"}


def assert_sees_the_box(site, name):
    site.await_frames(name)
    assert only_box(site.frames(name)[-1]) == pytest.approx(BOX, abs=2)


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mjpeg"])
def test_each_codec_over_rtsp_and_rtp(tmp_path, processes, codec):
    video = footage(tmp_path / "a.mp4", codec, (320, 176))
    server, port = Server(processes, tmp_path), free_port(socket.SOCK_DGRAM)
    server.publish("a", video)
    name = codec.replace("libx", "h")
    sources = {"rtsp": {"uri": server.uri("a")} | QUICK, "rtp": {"uri": f"rtp://127.0.0.1:{port}", "codec": name}}
    site = Site(processes, tmp_path, sources)
    headers = [] if codec == "mjpeg" else ["-bsf:v", f"{name.replace('h265', 'hevc')}_mp4toannexb"]
    processes.send(video, *headers, "-f", "rtp", f"rtp://127.0.0.1:{port}?rtcpport={free_port(socket.SOCK_DGRAM)}")
    for source in sources:
        assert_sees_the_box(site, source)


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_a_server_with_one_transport(tmp_path, processes, video, transport):
    server = Server(processes, tmp_path, [transport])
    server.publish("a", video)
    other = {"tcp": "udp", "udp": "tcp"}[transport]
    site = Site(
        processes,
        tmp_path,
        {name: {"uri": server.uri("a"), "transport": name} | QUICK for name in ("auto", transport, other)},
    )
    assert_sees_the_box(site, "auto")
    assert_sees_the_box(site, transport)
    assert site.await_state(other, "down")["frames"] == 0


def test_tcp_is_preferred_where_a_server_has_both(tmp_path, processes, video):
    server = Server(processes, tmp_path)
    server.publish("a", video)
    camera = {"uri": server.uri("a")} | QUICK
    site = Site(processes, tmp_path, {"auto": camera})
    site.await_frames("auto", 1)
    fovea = psutil.Process(site.process.pid)
    assert not fovea.net_connections("udp")
    assert site.request("PUT", "/v1/sources/udp", camera | {"transport": "udp"})[0] == 201
    site.await_frames("udp", 1)
    assert fovea.net_connections("udp")


@pytest.fixture
def web(tmp_path):
    """Serves the test's folder, and /mjpeg as a camera does, to admin with PASSWORD."""
    jpeg = cv2.imencode(".jpg", cv2.imread(str(picture(tmp_path / "a.png", (320, 180), BOX))))[1].tobytes()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/mjpeg":
                return super().do_GET()
            allowed = (
                self.headers["Authorization"] == "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
            )
            self.send_response(200 if allowed else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            while allowed:
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
                )
                time.sleep(0.04)

    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), lambda *given: Handler(*given, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_mjpeg_hls_and_a_transport_stream(tmp_path, processes, video, web):
    server, port = Server(processes, tmp_path, hls=True), free_port(socket.SOCK_DGRAM)
    server.publish("a", video)
    sources = {
        "mjpeg": {"uri": f"http://{web}/mjpeg", "username": "admin", "password": PASSWORD},
        "stranger": f"http://{web}/mjpeg",
        "udp": f"udp://127.0.0.1:{port}",
        "hls": {"uri": f"http://127.0.0.1:{server.hls_port}/a/index.m3u8", "retry": "200ms"},
    }
    site = Site(processes, tmp_path, sources)
    processes.send(video, "-f", "mpegts", f"udp://127.0.0.1:{port}?pkt_size=1316")
    for name in ("mjpeg", "udp", "hls"):
        assert_sees_the_box(site, name)
    assert "wants a login" in site.await_state("stranger", "down")["reason"]


def test_a_recorded_playlist_ends_and_may_not_name_local_files(tmp_path, processes, video, web):
    ffmpeg("-i", video, "-c", "copy", "-hls_playlist_type", "vod", tmp_path / "a.m3u8")
    (tmp_path / "local.m3u8").write_text(
        (tmp_path / "a.m3u8").read_text().replace("a0.ts", (tmp_path / "a0.ts").as_uri())
    )
    site = Site(processes, tmp_path, {name: f"http://{web}/{name}.m3u8" for name in ("a", "local")})
    assert site.await_state("a", "ended")["frames"] > 0
    local = site.await_state("local", "down")
    assert "not on HTTP" in local["reason"] and local["frames"] == 0


def test_a_fragment_gets_its_mode_or_lists_those_that_it_has(tmp_path, processes):
    """The fragment stands in for a V4L2 device, whose mode is chosen by the same code."""
    fixed = "videotestsrc is-live=true ! jpegenc ! image/jpeg,width=1280,height=720,framerate=5/1"
    sources = {
        "free": {"pipeline": "videotestsrc pattern=red", "size": "64x48", "rate": 10},
        "fixed": {"pipeline": fixed},
        "wrong": {"pipeline": fixed, "size": "640x480"},
        "device": "/dev/video987",
    }
    site = Site(processes, tmp_path, sources)
    for name, width in (("free", 64), ("fixed", 1280)):
        site.await_frames(name, 3)
        assert site.frames(name)[0]["width"] == width
    assert "it offers image/jpeg 1280x720 at 5/1" in site.await_state("wrong", "down")["reason"]
    assert "/dev/video987" in site.await_state("device", "down")["reason"]


def test_a_fragment_may_have_an_element_whose_pads_come_later(tmp_path, processes, video):
    site = Site(processes, tmp_path, {"a": {"pipeline": f"filesrc location={video} ! qtdemux ! h264parse"}})
    assert until(lambda: site.events("a"))[0] == "camera_up", site.log()
    assert_sees_the_box(site, "a")


def test_each_camera_fails_and_recovers_alone(tmp_path, processes, video):
    server = Server(processes, tmp_path)
    senders = {name: server.publish(name, video) for name in ("healthy", "killed", "stalled")}
    sources = {name: {"uri": server.uri(name)} | QUICK for name in (*senders, "late")}
    sources["stalled"]["timeout"] = "2s"
    site = Site(processes, tmp_path, sources)
    for name in senders:
        site.await_frames(name)
    assert "Not Found" in site.await_state("late", "down")["reason"].title()
    troubled_from = site.frames("healthy")[-1]["time"]
    kill(senders["killed"])
    senders["stalled"].send_signal(signal.SIGSTOP)
    site.await_state("killed", "down")
    assert "no frame for 2 s" in site.await_state("stalled", "down")["reason"]
    assert site.request("GET", "/v1/sources/killed/snapshot")[0] == 503
    assert site.request("GET", "/readyz")[0] == 200

    senders["stalled"].send_signal(signal.SIGCONT)
    server.publish("killed", video)
    server.publish("late", video)
    for name in ("killed", "stalled", "late"):
        assert_sees_the_box(site, name)
    assert site.sources()["killed"]["reconnects"] == 1 and site.sources()["healthy"]["reconnects"] == 0
    assert site.stop() == 0
    assert site.events("killed")[-3:] == ["camera_up", "camera_down", "camera_up"]
    assert "stalled: down: it gave no frame" in site.log()
    meanwhile = [frame["time"] for frame in site.frames("healthy") if frame["time"] >= troubled_from]
    assert len(meanwhile) > 0.8 * 25 * np.ptp(meanwhile) > 30

    frames = site.frames("killed")
    times, clocks = np.array([(frame["time"], datetime.fromisoformat(frame["utc"]).timestamp()) for frame in frames]).T
    assert np.all(np.diff(times) > 0) and np.all(np.diff([frame["frame"] for frame in frames]) > 0)
    assert np.ptp(clocks - times) < 2.5  # the outage counts


def test_results_carry_the_cameras_clock_in_a_launch_line(tmp_path, processes, video):
    server = Server(processes, tmp_path)
    server.publish("a", video)
    out = tmp_path / "out.jsonl"
    rest = f"foveadetect model={small_marker(tmp_path)} ! foveajsonsink location={out}"
    words = f"foveasrc uri={server.uri('a')} retry=200ms ! {rest}"
    processes.start("gst-launch-1.0", *words.split())
    until(lambda: out.exists() and "camera_utc" in out.read_text().rpartition("\n")[0])
    frame = next(line for line in map(json.loads, out.open()) if "camera_utc" in line)
    assert frame["stream"] == "127.0.0.1" and only_box(frame) == pytest.approx(BOX, abs=2)
    assert abs(datetime.fromisoformat(frame["utc"]) - datetime.fromisoformat(frame["camera_utc"])).total_seconds() < 5


def test_a_server_that_restarts_again_and_again_costs_nothing(tmp_path, processes, video):
    server = Server(processes, tmp_path)
    site = Site(processes, tmp_path, {"a": {"uri": server.uri("a"), "retry": "100ms"}})
    fovea, usage = psutil.Process(site.process.pid), []
    for number in range(200 if FULL else 6):
        sender = server.publish("a", video)
        site.await_frames("a", 3)
        kill(server.process)
        kill(sender)
        site.await_state("a", "down")
        usage.append((fovea.num_threads(), fovea.num_fds(), fovea.memory_info().rss / 1e6))
        time.sleep(300 if FULL and number == 100 else 0)
        server.start()
    assert site.sources()["a"]["reconnects"] == len(usage) - 1
    early, late = np.min(usage[1:4], 0), np.min(usage[-2:], 0)
    assert np.all(late - early <= [2, 2, 10]), usage


def test_the_pauses_between_attempts_grow_up_to_their_cap(tmp_path, processes):
    attempts = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            attempts.append(time.monotonic())
            self.send_error(503)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.timeout = PATIENCE
        site = Site(processes, tmp_path, {"a": {"uri": f"http://127.0.0.1:{server.server_port}/", "retry": "500ms"}})
        for _ in range(6):
            server.handle_request()
    pauses = np.diff(attempts)  # without the cap, the last would be 4 s less a spread of 30%
    assert len(pauses) == 5 and pauses[1:].min() > 0.35 and pauses[-1] < 2
    assert site.events("a") == ["camera_down"]


def test_lost_packets_are_counted_and_give_no_smeared_frames(tmp_path, processes, video):
    port, chance = free_port(socket.SOCK_DGRAM), random.Random(1)
    site = Site(processes, tmp_path, {"a": f"rtp://127.0.0.1:{port}"})
    with socket.socket(type=socket.SOCK_DGRAM) as relay:
        relay.bind(("127.0.0.1", 0))
        relay.settimeout(30)
        processes.send(
            video,
            "-bsf:v",
            "h264_mp4toannexb",
            "-f",
            "rtp",
            f"rtp://127.0.0.1:{relay.getsockname()[1]}?rtcpport={free_port(socket.SOCK_DGRAM)}",
        )
        lost = 0
        for number in range(150):
            packet = relay.recv(2000)
            if 30 < number < 120 and chance.random() < 0.04:
                lost += 1
            else:
                relay.sendto(packet, ("127.0.0.1", port))
    assert lost > 0
    until(lambda: site.sources()["a"]["lost_packets"] == lost)
    frames = site.frames("a")
    assert len(frames) > 40 and all(only_box(frame) == pytest.approx(BOX, abs=2) for frame in frames)
    assert np.diff([frame["time"] for frame in frames]).max() > 0.06


def test_under_overload_cameras_drop_alike_and_stay_current(tmp_path, processes, video):
    graphs.marker(tmp_path / "marker.onnx", 160, 90, ballast=8)
    server, names = Server(processes, tmp_path), ["a", "b", "c"]
    server.publish("a", video)
    site = Site(
        processes,
        tmp_path,
        {name: {"uri": server.uri("a")} | QUICK for name in names},
        models={"red": {"file": "marker.onnx", "cores": [0]}},
    )
    for name in names:
        site.await_frames(name, 2)
    fovea, seconds = psutil.Process(site.process.pid), 120 if FULL else 4
    before, memory = site.sources(), fovea.memory_info().rss
    time.sleep(seconds)
    after = site.sources()
    assert fovea.memory_info().rss - memory < 15e6  # the frames of 4 s have 26 MB
    for name in names:  # what came has been analysed or dropped, and does not wait
        assert sum(after[name][key] - before[name][key] for key in ("frames", "dropped")) > 25 * (seconds - 1)
    done = [after[name]["frames"] - before[name]["frames"] for name in names]
    assert max(done) - min(done) <= 2 and all(after[name]["dropped"] > before[name]["dropped"] for name in names)
    assert site.stop() == 0 and "more frames were dropped" in site.log()
    for name in names:
        numbers = [frame["frame"] for frame in site.frames(name)]
        assert numbers[-1] + 1 >= after[name]["frames"] + after[name]["dropped"] - 6
    assert len(run(ffmpeg("-i", video, "-frames:v", 12, tmp_path / "short.mp4"), tmp_path / "marker.onnx")) == 12


def test_the_oldest_frames_are_dropped_and_never_the_newest(tmp_path):
    slow = graphs.marker(tmp_path / "slow.onnx", 160, 90, ballast=4)
    camera = "videotestsrc is-live=true num-buffers=200 ! video/x-raw,width=64,height=36,framerate=500/1"
    frames = parse_lines(launch(f"{camera} ! foveadetect model={slow} cores=0 ! foveajsonsink"))
    assert len(frames) < 200 and frames[-1]["frame"] == 199


def test_models_share_their_threads_and_cost_nothing_while_idle(tmp_path, processes):
    models = {f"m{n}": graphs.marker(tmp_path / f"{n}.onnx", 160, 90, ballast=n).name for n in range(3)}
    camera = {"pipeline": "videotestsrc is-live=true pattern=red ! video/x-raw,framerate=1/600", "timeout": "1h"}
    site = Site(processes, tmp_path, {"a": camera}, models=models)
    assert len(until(lambda: site.frames("a"))[0]["objects"]) == 3
    names = [file.read_text() for file in Path(f"/proc/{site.process.pid}/task").glob("*/comm")]
    assert 0 < names.count("fovea-device\n") <= len(os.sched_getaffinity(0))
    fovea = psutil.Process(site.process.pid)
    before = sum(fovea.cpu_times()[:2])
    time.sleep(1)
    assert sum(fovea.cpu_times()[:2]) - before < 0.1


def test_time_goes_on_over_jumps(tmp_path, processes, video):
    (tmp_path / "twice.ts").write_bytes(2 * ffmpeg("-i", video, "-c", "copy", tmp_path / "once.ts").read_bytes())
    site = Site(processes, tmp_path, {"a": "twice.ts"})
    decodable = parse_lines(launch("filesrc location=twice.ts ! decodebin ! foveajsonsink", tmp_path))
    assert site.await_state("a", "ended")["frames"] == len(decodable) > 75  # the demuxer loses some at the join
    steps = np.diff([frame["time"] for frame in site.frames("a")])
    assert steps.min() > 0 and steps.max() < 1 and "a: some frames are damaged or missing" in site.log()


def test_stamps_that_repeat_or_go_back_are_counted(tmp_path, processes, video):
    """FFV1 has no parser, which would take a repeated stamp away."""
    repeats = r"setts=ts=if(eq(mod(N\,20)\,10)\,PREV_OUTPTS\,PTS)"
    ffmpeg("-i", video, "-c", "ffv1", "-bsf:v", repeats, tmp_path / "a.mkv")
    twice = "videotestsrc num-buffers=5 ! c. videotestsrc ! c. concat name=c adjust-base=false ! identity"
    site = Site(processes, tmp_path, {"file": "a.mkv", "camera": {"pipeline": twice}})
    assert site.await_state("file", "ended")["time_jumps"] == 2
    assert site.await_frames("camera")["time_jumps"] == 1
    for name in ("file", "camera"):
        assert np.diff([frame["time"] for frame in site.frames(name)]).min() > 0


def test_stopping_in_any_state(tmp_path, processes, video):
    server = Server(processes, tmp_path)
    sender = server.publish("stalled", video)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"127.0.0.1:{mute.getsockname()[1]}/a"
        sources = {
            "stalled": server.uri("stalled"),
            "mute": f"rtsp://{address}",
            "web": f"http://{address}",
            "missing": server.uri("missing"),
        }
        site = Site(
            processes,
            tmp_path,
            {name: {"uri": uri, "timeout": "1h", "retry": "200ms"} for name, uri in sources.items()},
        )
        site.await_frames("stalled")
        sender.send_signal(signal.SIGSTOP)
        counted = site.sources()["stalled"]["frames"]
        site.process.terminate()
        assert site.process.wait(20) == 0
    assert len(site.frames("stalled")) >= counted


def test_a_restart_adds_to_the_results(tmp_path, processes):
    for _ in range(2):
        site = Site(processes, tmp_path, {"a": {"pipeline": "videotestsrc is-live=true"}})
        site.await_frames("a", 2)
        assert site.stop() == 0
    assert site.events("a") == ["camera_up"] * 2


def test_a_password_with_punctuation(tmp_path, processes, video, web):
    password = PASSWORD.replace(":", "")  # MediaMTX takes no colon
    digest = "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()
    server = Server(processes, tmp_path, login=("admin", digest))
    server.publish("a", video)
    sources = {
        "key": {"uri": server.uri("a"), "username": "admin", "password": "${CAMERA_PASSWORD}"},
        "encoded": {"uri": server.uri("a", f"admin:{urllib.parse.quote(password, safe='')}@")},
        "web": {"uri": f"http://admin:{urllib.parse.quote(PASSWORD, safe='')}@{web}/mjpeg"},
        "wrong": {"uri": server.uri("a", "admin:other@")},
    }
    site = Site(
        processes, tmp_path, {name: keys | QUICK for name, keys in sources.items()}, env={"CAMERA_PASSWORD": password}
    )
    for name in ("key", "encoded", "web"):
        assert_sees_the_box(site, name)
    assert site.await_state("wrong", "down")["reason"] == "it refused the login"


def test_no_password_is_ever_shown(tmp_path, processes, web):
    server, closed = Server(processes, tmp_path, login=("admin", "right")), free_port()
    sources = {
        "refused": f"rtsp://admin:MARK%40ER@127.0.0.1:{closed}/a",
        "login": {"uri": server.uri("a"), "username": "admin", "password": "MARK ER"},
        "query": f"http://{web}/absent?user=admin&key=MARKER",
        "path": server.uri("user=admin&password=MARKER"),
    }
    site = Site(processes, tmp_path, sources)
    shown = [json.dumps(site.await_state(name, "down")) for name in sources]
    malformed = [
        f"rtsp://admin:12/MARK ER#@127.0.0.1:{closed}/a",
        "rtsp://admin:MARK@ER@127.0.0.1:99999/",
        "admin:MARKER@127.0.0.1/a",
        "ftp://admin:MARKER@127.0.0.1/",
    ]
    for uri in malformed:
        status, reply = site.request("PUT", "/v1/sources/new", {"uri": uri})
        assert status == 400
        shown += [reply["error"], refusal("run", uri, "--model", tmp_path / "marker.onnx")]
    shown += [site.request("GET", "/metrics")[1].decode(), call("fovea", "run", site.file, "--print-config").stdout]
    assert site.stop() == 0
    words = ["gst-launch-1.0", "foveasrc", f"uri={sources['refused']}", "!", "fakesink"]
    launched = processes.start(
        *words, env=os.environ | {"GST_DEBUG_DUMP_DOT_DIR": str(tmp_path)}, stdout=subprocess.PIPE, text=True
    )
    until(lambda: list(tmp_path.glob("*.dot")))
    launched.send_signal(signal.SIGINT)
    shown += [
        launched.communicate(timeout=30)[0],
        site.log(),
        site.results.read_text(),
        *(dot.read_text() for dot in tmp_path.glob("*.dot")),
    ]
    assert all(shown) and not [text for text in shown if "MARK" in text]
    assert len(parse_lines(site.results.read_text())) >= len(sources)


def test_no_password_gets_into_the_name_of_a_stream_or_a_file(tmp_path, processes, video):
    server, out = Server(processes, tmp_path, login=("admin", "MARKER")), tmp_path / "out"
    server.publish("a", video)
    out.mkdir()
    words = ["--model", small_marker(tmp_path), "--retry", "200ms", "--json", "a.jsonl", "--jpeg", "j", "--video", "v"]
    fovea = processes.start("fovea", "run", server.uri("a?key=MARKER", "admin:MARK%45R@"), *words, cwd=out)
    until(lambda: list(out.glob("j/*.jpg")) and list(out.glob("v/*.mp4")))
    fovea.terminate()
    assert fovea.wait(PATIENCE) == 0
    assert not [file for file in out.rglob("*.*") if b"MARK" in file.name.encode() + file.read_bytes()]
