"""The ZeroMQ feed, its readers, and stills that are pushed over it."""

import json
import os
import runpy
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import yaml
import zmq

from support.cameras import Server, Site, free_port, kill, until
from support.scenes import frames_of, number_of, scene, walking, wandering
from support.tools import call, fovea, parse_lines, picture, refusal

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="session")
def message(schema):
    return runpy.run_path(schema / "fovea_pb2.py")["Message"]


@pytest.fixture
def context():
    opened = zmq.Context()
    yield opened
    opened.destroy(linger=0)


@pytest.fixture
def endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


def subscriber(context, endpoint, topic="", **options):
    reader = context.socket(zmq.SUB)
    for name, value in ({"rcvtimeo": 30_000} | options).items():
        setattr(reader, name, value)
    reader.connect(endpoint)
    reader.subscribe(topic)
    return reader


def play(processes, folder, source, sink):
    """At its own speed, again and again."""
    return Site(
        processes,
        folder,
        {"a": {"uri": source, "pace": True, "loop": True}},
        outputs=[{"zmq": sink}],
        stages=[{"infer": "red"}, "track"],
    )


def test_the_subscriber_of_the_manual(yard, processes, schema, endpoint):
    program = DOCS / "examples/subscribe.py"
    assert len(program.read_text().splitlines()) <= 20 and program.read_text() in (DOCS / "outputs.md").read_text()
    reader = processes.start(
        sys.executable,
        program,
        endpoint,
        env=os.environ | {"PYTHONPATH": str(schema)},
        stdout=subprocess.PIPE,
        text=True,
    )
    play(processes, yard, "walk.mp4", endpoint)
    stream, frame, label, track, left = next(line for line in reader.stdout if line.startswith("a 40 ")).split()
    assert (stream, label, track) == ("a", "marker", "1") and abs(int(left) - walking(int(frame))[0]) <= 2


def test_a_late_subscriber_gets_the_cameras_own_packets_at_once(yard, processes, context, endpoint, message):
    source = scene(yard / "long.mp4", wandering, 750, ["-bf", 0, "-g", 1000, "-sc_threshold", 0])
    play(processes, yard, "long.mp4", endpoint).await_frames("a", 15)
    reader = subscriber(context, endpoint, "picture/a/")
    pictures = [message.FromString(reader.recv_multipart()[1]).picture for _ in range(30)]
    assert [each.number for each in pictures] == list(range(30)) and pictures[0].key
    (yard / "got.h264").write_bytes(b"".join(each.data for each in pictures))
    assert np.array_equal(frames_of(yard / "got.h264"), frames_of(source)[:30])


@pytest.mark.parametrize(
    ("options", "sink"),
    [
        (["-bf", 3, "-b_strategy", 0, "-g", 25], {}),
        (["-c:v", "mpeg4", "-q:v", 2], {}),
        ([], {"pictures": "jpeg", "height": 90}),
        ([], {"pictures": "nv12"}),
    ],
)
def test_the_source_gives_each_result_on_its_frame(yard, processes, endpoint, options, sink):
    scene(yard / "a.mp4", wandering, 75, options)
    words = f"foveazmqsrc endpoint={endpoint} until-end=true ! tee name=t ! queue ! foveajsonsink location=out.jsonl"
    words += " t. ! queue ! videoconvert ! video/x-raw,format=BGR ! filesink location=out.raw sync=false"
    reader = processes.start("gst-launch-1.0", "-q", *words.split(), cwd=yard)
    Site(processes, yard, {"a": {"uri": "a.mp4", "pace": True}}, outputs=[{"zmq": {"endpoint": endpoint} | sink}])
    assert reader.wait(60) == 0
    lines, zoom = parse_lines((yard / "out.jsonl").read_text()), sink.get("height", 180) / 180
    frames = np.fromfile(yard / "out.raw", np.uint8).reshape(-1, int(180 * zoom), int(320 * zoom), 3)
    assert len(lines) > 20 and lines[-1]["frame"] == 74
    for line, frame in zip(lines, frames, strict=True):
        assert number_of(frame) == line["frame"]
        assert line["objects"][0]["box"] == pytest.approx(np.multiply(wandering(line["frame"]), zoom), abs=3)


def test_masks_maps_and_points_cross_the_wire(shared, tmp_path, processes, endpoint):
    shutil.copy(shared / "data/coco/images/000000303818.jpg", tmp_path / "a.jpg")
    names = ("yolov8n_seg_int8", "yunet_n_dynamic", "deeplabv3_257", "mobilenet_v2_quant")
    source = {"uri": "a.jpg", "feedback": True, "loop": True, "rate": 2}
    outputs = [{"zmq": {"endpoint": endpoint, "pictures": "nv12"}}, {"json": "out.jsonl"}]
    site = Site(
        processes,
        tmp_path,
        {"a": source},
        models={name: str(shared / f"models/{name}.onnx") for name in names},
        outputs=outputs,
    )
    (got,) = parse_lines(
        call(
            "gst-launch-1.0", "-q", "foveazmqsrc", f"endpoint={endpoint}", "num-buffers=1", "!", "foveajsonsink"
        ).stdout
    )
    (sent,) = until(lambda: [line for line in site.frames("a") if line["frame"] == got["frame"]])
    assert got == sent and "mask" in got["objects"][0] and got["maps"] and got["classes"]


def test_a_reader_that_stops_costs_bounded_memory_and_no_other_reader_anything(
    tmp_path, processes, context, endpoint, message
):
    camera = {
        "pipeline": "videotestsrc is-live=true pattern=red ! video/x-raw,format=NV12 ! identity",
        "size": "1920x1080",
        "rate": 25,
    }
    site = Site(processes, tmp_path, {"a": camera}, outputs=[{"zmq": {"endpoint": endpoint, "pictures": "nv12"}}])
    fast, process = subscriber(context, endpoint, "picture/"), psutil.Process(site.process.pid)

    def sequences(reader, count):
        return [message.FromString(reader.recv_multipart()[1]).sequence for _ in range(count)]

    sequences(fast, 10)
    before, slow = process.memory_info().rss, subscriber(context, endpoint, "picture/", rcvhwm=1)
    assert set(np.diff(sequences(fast, 80))) == {1}  # 250 MB
    assert process.memory_info().rss - before < 110e6
    assert np.diff(sequences(slow, 40)).max() > 20
    assert site.stop() == 0


def test_a_port_that_is_taken_is_named_and_one_that_nobody_reads_costs_nothing(yard):
    words = ["run", yard / "walk.mp4", "--model", yard / "marker.onnx", "--zmq"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1:{port}: Address already in use" in refusal(*words, port)
    assert "60 frames" in fovea(*words, port, timeout=20).stderr
    assert "not a socket" in refusal(*words, f"ipc://{yard}/walk.mp4")


def test_curve_admits_only_the_listed_clients(yard, processes, context, endpoint):
    server, friend, stranger = (yaml.safe_load(fovea("keys").stdout) for _ in range(3))
    site = play(
        processes,
        yard,
        "walk.mp4",
        {"endpoint": endpoint, "secret_key": server["secret"], "clients": [friend["public"]]},
    )
    keys = {
        "curve_serverkey": server["public"],
        "curve_publickey": stranger["public"],
        "curve_secretkey": stranger["secret"],
    }
    refused = [
        subscriber(context, endpoint),
        subscriber(context, endpoint, **{name: key.encode() for name, key in keys.items()}),
    ]
    words = [
        f"endpoint={endpoint}",
        f"server-key={server['public']}",
        f"secret-key={friend['secret']}",
        "num-buffers=20",
    ]
    assert (
        len(parse_lines(call("gst-launch-1.0", "-q", "foveazmqsrc", *words, "!", "foveajsonsink", timeout=30).stdout))
        >= 20
    )
    assert not any(reader.poll(300) for reader in refused)
    assert server["secret"] not in fovea("run", site.file, "--print-config").stdout


def test_malformed_and_oversized_messages_are_dropped_and_counted(tmp_path, processes, context, endpoint, message):
    publisher = context.socket(zmq.XPUB)
    publisher.bind(endpoint)
    with (tmp_path / "log").open("w") as log:
        words = [
            "foveazmqsrc",
            f"endpoint={endpoint}",
            "stream=a",
            "num-buffers=1",
            "!",
            "foveajsonsink",
            "location=out.jsonl",
        ]
        reader = processes.start("gst-launch-1.0", *words, cwd=tmp_path, stdout=log, stderr=log)
    until(lambda: publisher.poll(100) and publisher.recv() == b"\1picture/a/")
    result = {"frame": 7, "width": 2, "height": 2, "packet": 0}
    raw = {"format": "NV12", "width": 2, "height": 2, "data": bytes(6)}
    bad = [
        b"\xff" * 20,
        message(version=2, stream="a", result=result),
        message(version=1, stream="a"),
        message(version=1, stream="a", picture=raw | {"width": 2000}),
        message(version=1, stream="a", result=result | {"found": {"objects": [{"score": float("nan")}]}}),
        message(version=1, stream="a", result=result | {"found": {"maps": [{"width": 9, "height": 9}]}}),
        message(version=1, stream="a", result=result | {"width": 0}),
        message(version=1, stream="a", picture=raw | {"format": "JPEG", "data": bytes(65 << 20)}),
    ]
    for each in [*bad, message(version=1, stream="a", result=result), message(version=1, stream="a", picture=raw)]:
        publisher.send_multipart([b"result/a/", each if isinstance(each, bytes) else each.SerializeToString()])
        time.sleep(0.15)
    assert reader.wait(30) == 0 and json.loads((tmp_path / "out.jsonl").read_text())["frame"] == 7
    assert "8 messages were dropped: a message has more than 64 MiB" in (tmp_path / "log").read_text()


def test_a_camera_that_is_down_says_so(tmp_path, processes, context, endpoint, message):
    Site(processes, tmp_path, {"a/b": Server(processes, tmp_path).uri("absent")}, outputs=[{"zmq": endpoint}])
    reader = subscriber(context, endpoint, "status/a%2Fb/")
    until(lambda: message.FromString(reader.recv_multipart()[1]).status.state == "down")


def test_each_pushed_still_is_analysed_once_though_the_sender_is_killed(tmp_path, processes, marker, endpoint):
    (tmp_path / "in").mkdir()
    for number in range(40):
        picture(tmp_path / f"in/{number:02}.png", (320, 240), [number, 10, number + 50, 90])
    (tmp_path / "in/39.png").write_bytes((tmp_path / "in/39.png").read_bytes()[:100])
    words = f"foveafeedback location={endpoint} ! identity sleep-time=30000"
    words += f" ! foveadetect model={marker} ! foveajsonsink location=out.jsonl"
    receiver = processes.start("gst-launch-1.0", *words.split(), cwd=tmp_path)
    sender = processes.start("fovea", "send", tmp_path / "in", endpoint)
    until(lambda: (tmp_path / "out.jsonl").exists() and (tmp_path / "out.jsonl").read_text().count("\n") >= 3)
    kill(sender)
    again = call("fovea", "send", tmp_path / "in", endpoint)
    assert (
        again.returncode == 1
        and "39.png: the file is truncated" in again.stderr
        and " 0 were there" not in again.stderr
    )
    assert receiver.wait(30) == 0
    lines = parse_lines((tmp_path / "out.jsonl").read_text())
    assert [line["file"] for line in lines] == [f"{number:02}.png" for number in range(40)]
    assert lines[-1]["events"][0]["kind"] == "unreadable"
    assert "no answer" in refusal("send", tmp_path / "in", endpoint, "--timeout", "200ms", code=1)


@pytest.mark.parametrize("kind", ["open-gop=1:bframes=3:b-adapt=0", "intra-refresh=1:bframes=0"])
def test_a_camera_without_keyframes_is_joined_late_recorded_and_published(yard, processes, endpoint, kind):
    server = Server(processes, yard)
    server.publish("a", scene(yard / "a.mp4", wandering, 750, ["-x264-params", f"keyint=25:scenecut=0:{kind}"]))
    time.sleep(1.5)
    site = Site(
        processes,
        yard,
        {"a": {"uri": server.uri("a"), "retry": "200ms"}},
        outputs=[{"zmq": endpoint}, {"video": "r.mkv"}],
    )
    site.await_frames("a", 5)
    words = ["foveazmqsrc", f"endpoint={endpoint}", "num-buffers=5", "!", "foveajsonsink"]
    for line in parse_lines(call("gst-launch-1.0", "-q", *words, timeout=30).stdout):
        assert len(line["objects"]) == 1
    assert site.stop() == 0 and np.all(np.diff([number_of(frame) for frame in frames_of(yard / "r-a.mkv")[-5:]]) > 0)
