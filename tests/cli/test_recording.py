"""Video and JPEG files, from files and from cameras."""

import os
import resource
import signal
import subprocess
import time

import cv2
import numpy as np
import pytest

from support import graphs
from support.cameras import FULL, Server, Site, footage, kill, until
from support.scenes import deployment, frames_of, number_of, probe, scene, walking, wandering
from support.tools import call, clip, ffmpeg, fovea, launch, parse_lines, refusal

QUICK = {"retry": "200ms", "timeout": "5s"}
LINE = {"door": [[0.5, 0], [0.5, 1]]}


def numbers(video):
    return [number_of(frame) for frame in frames_of(video)]


def length(video):
    return np.ptp(probe(video)["times"]) + 0.04


@pytest.mark.parametrize(
    ("name", "options", "ending"),
    [
        ("a.mp4", ["-bf", 3, "-b_strategy", 0], "mp4"),
        ("a.mp4", ["-bf", 2, "-b_strategy", 0], "mp4"),
        ("a.ts", ["-c:v", "libx264", "-bf", 2, "-b_strategy", 0], "mkv"),
        ("a.h264", ["-bf", 3, "-b_strategy", 0, "-g", 25], "mp4"),
        ("a.mkv", ["-c:v", "libx265", "-x265-params", "log-level=0"], "mp4"),
        ("a.avi", ["-c:v", "mjpeg", "-pix_fmt", "yuvj420p"], "mkv"),
    ],
)
def test_a_recording_has_the_sources_own_pictures_at_their_times(yard, name, options, ending):
    source = scene(yard / name, wandering, options=options)
    fovea("run", deployment(yard, {"a": name}, outputs=[{"video": f"out.{ending}"}]))
    recorded = frames_of(yard / f"out.{ending}")
    assert len(recorded) == 60 and all(np.array_equal(a, b) for a, b in zip(recorded, frames_of(source), strict=True))
    assert np.diff(probe(yard / f"out.{ending}")["times"]) == pytest.approx(0.04, abs=0.002)


def test_a_drawn_video_is_whole_and_replaces_nothing(yard):
    words = ["run", yard / "walk.mp4", "--model", yard / "marker.onnx", "--video"]
    fovea(*words, yard / "out.mp4")
    first = (yard / "out.mp4").read_bytes()
    assert "out-2.mp4" in fovea(*words, yard / "out.mp4").stderr and (yard / "out.mp4").read_bytes() == first
    assert "also a source" in refusal(*words, yard / "walk.mp4")
    assert "not an .mp4" in refusal(*words, yard / "out.avi")
    assert numbers(yard / "out.mp4") == list(range(60)) and length(yard / "out.mp4") == pytest.approx(2.4, abs=0.01)
    left, top, *_ = walking(30)
    assert frames_of(yard / "out.mp4")[30][top - 2, left + 2, 1] > 150  # the label's plate


def test_a_turned_source_is_recorded_upright_and_a_new_size_starts_a_new_file(yard):
    ffmpeg("-i", yard / "walk.mp4", "-vf", "transpose=1", yard / "side.mp4")
    ffmpeg("-display_rotation", 90, "-i", yard / "side.mp4", "-c", "copy", yard / "turned.mp4")
    parts = [ffmpeg("-i", yard / "walk.mp4", "-s", size, yard / f"{size}.h264") for size in ("320x180", "642x482")]
    (yard / "joined.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    fovea("run", deployment(yard, {"turned": "turned.mp4", "../b": "joined.h264"}, outputs=[{"video": "out/r.mp4"}]))
    assert numbers(yard / "out/r-turned.mp4") == list(range(60))
    files = [probe(yard / "out" / name) for name in ("r-%2E.%2Fb.mp4", "r-%2E.%2Fb-2.mp4")]
    assert [(each["width"], len(each["times"])) for each in files] == [(320, 60), (642, 60)]


@pytest.mark.parametrize("draw", [False, True])
def test_odd_rows_and_a_rotation_tag_leave_the_pictures_straight(yard, draw):
    box = (200, 120, 600, 400)
    clip(yard / "even.mp4", (642, 482), box, 1)
    clip(yard / "odd.mp4", (641, 481), box, 1, ["-pix_fmt", "yuv444p"])
    ffmpeg("-i", yard / "even.mp4", "-vf", "transpose=1", yard / "side.mp4")
    ffmpeg("-display_rotation", 90, "-i", yard / "side.mp4", "-c", "copy", yard / "turned.mp4")
    sources = {name: f"{name}.mp4" for name in ("even", "odd", "turned")}
    outputs = [{kind: {"location": f"out/{kind}", "draw": draw}} for kind in ("jpeg", "video")]
    fovea("run", deployment(yard, sources, outputs=outputs))
    files = list(yard.glob("out/*/*"))
    assert len(files) == 6
    for file in files:
        (pixels,) = frames_of(file)
        left, top, width, height = cv2.boundingRect(cv2.inRange(pixels, (0, 0, 200), (60, 60, 255)))
        assert pixels.shape[:2] == pytest.approx((482, 642), abs=2), file.name
        assert (left, top, left + width, top + height) == pytest.approx(box, abs=10 if draw else 2), file.name


def test_segments_lose_nothing_and_keep_within_their_cap(yard):
    scene(yard / "long.mp4", wandering, 500)
    fovea("run", deployment(yard, {"a": "long.mp4"}, outputs=[{"video": {"location": "all", "segment": "2s"}}]))
    segments = sorted(numbers(file) for file in (yard / "all").iterdir())
    assert segments == [list(range(start, start + 50)) for start in range(0, 500, 50)]

    (yard / "all/a-holiday.mp4").write_text("mine")
    cap = sum(file.stat().st_size for file in (yard / "all").iterdir()) // 2
    fovea("run", deployment(yard, {"a": "long.mp4"}, outputs=[{"video": {"location": "all", "keep": f"{cap}B"}}]))
    kept = list((yard / "all").glob("a-2*"))
    assert cap / 2 < sum(file.stat().st_size for file in kept) <= cap and (yard / "all/a-holiday.mp4").exists()
    left = sorted(number for file in kept for number in numbers(file))
    assert left == list(range(left[0], 500))


@pytest.mark.parametrize("draw", [False, True])
def test_clips_start_before_their_events(yard, draw):
    scene(yard / "long.mp4", lambda n: walking(n % 200 - 100) if 100 <= n % 200 < 160 else None, 420)
    clips = {"location": "clips", "events": ["cross"], "before": "1s", "after": "400ms", "draw": draw}
    outputs = [{"video": clips}, {"json": "out.jsonl"}]
    fovea("run", deployment(yard, {"a": {"uri": "long.mp4", "lines": LINE}}, outputs=outputs))
    lines = parse_lines((yard / "out.jsonl").read_text())
    crossings = [line["frame"] for line in lines if any(each["kind"] == "cross" for each in line.get("events", []))]
    found = sorted(numbers(file) for file in (yard / "clips").iterdir())
    assert len(found) == len(crossings) == 2
    for shown, frame in zip(found, crossings, strict=True):
        assert shown == list(range(shown[0], shown[-1] + 1))
        assert frame - 25 - (50 if draw else 10) <= shown[0] <= frame - 25 and abs(shown[-1] - frame - 10) <= 1


def test_a_recording_keeps_its_speed_behind_a_slow_model(tmp_path, processes, video):
    graphs.marker(tmp_path / "marker.onnx", 160, 90, ballast=24)
    server, seconds = Server(processes, tmp_path), 30 if FULL else 4
    server.publish("a", video)
    outputs = [{"json": "out.jsonl"}, {"video": "own.mp4"}, {"video": {"location": "drawn.mkv", "draw": True}}]
    models = {"red": {"file": "marker.onnx", "cores": [0]}}
    site = Site(processes, tmp_path, {"a": {"uri": server.uri("a")} | QUICK}, outputs=outputs, models=models)
    site.await_frames("a", 1)
    time.sleep(seconds)
    assert site.sources()["a"]["dropped"] > 0 and site.stop() == 0
    frames = site.frames("a")
    analysed = frames[-1]["time"] - frames[0]["time"]
    assert analysed > seconds - 1 and length(tmp_path / "drawn-a.mkv") == pytest.approx(analysed, abs=0.1)
    assert length(tmp_path / "own-a.mp4") == pytest.approx(frames[-1]["time"], abs=1)
    assert len(probe(tmp_path / "own-a.mp4")["times"]) > frames[-1]["frame"] > len(frames)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stop_finishes_a_recording_and_a_kill_costs_a_second(tmp_path, processes, video, stop):
    server = Server(processes, tmp_path)
    server.publish("a", video)
    outputs = [{"json": "out.jsonl"}, {"video": "r.mp4"}, {"video": "r.mkv"}]
    site = Site(processes, tmp_path, {"a": {"uri": server.uri("a")} | QUICK}, outputs=outputs)
    site.await_frames("a", 250 if FULL else 65)
    site.process.send_signal(stop)
    assert site.process.wait(30) == (-stop if stop == signal.SIGKILL else 0)
    for name in ("r-a.mp4", "r-a.mkv"):
        assert len(probe(tmp_path / name)["times"]) >= len(site.frames("a")) - (27 if stop == signal.SIGKILL else 0)
        stated = call("ffprobe", "-v", "warning", "-show_entries", "format=duration", "-of", "csv=p=0", tmp_path / name)
        if stop != signal.SIGKILL:
            assert float(stated.stdout) == pytest.approx(length(tmp_path / name), abs=0.05) and not stated.stderr


def test_the_large_stream_is_recorded_while_the_small_one_is_analysed(tmp_path, processes, video):
    server, large = Server(processes, tmp_path, login=("admin", "MARKER")), footage(tmp_path / "b.mp4", size=(640, 360))
    server.publish("small", video)
    sender = server.publish("large", large)
    source = {"uri": server.uri("small", "admin:MARKER@"), "record_uri": server.uri("large")} | QUICK
    site = Site(processes, tmp_path, {"a": source}, outputs=[{"json": "out.jsonl"}, {"video": "r.mp4"}])
    site.await_frames("a")
    for state in ("up", "down", "up"):
        until(lambda state=state: site.events("a")[-1] == f"recording_{state}")
        site.await_frames("a", 25)
        sender = server.publish("large", large) if state == "down" else kill(sender)
    assert site.sources()["a"]["reconnects"] == 0 and site.stop() == 0
    recorded = probe(tmp_path / "r-a.mp4")
    assert recorded["width"] == 640 and {frame["width"] for frame in site.frames("a")} == {320}
    assert len(recorded["times"]) > 40 and np.diff(recorded["times"]).max() > 0.9  # the outage keeps its length
    assert "MARKER" not in site.log()


def test_an_output_that_cannot_write_is_named_and_the_others_go_on(yard):
    """A limit on the size of files stands in for a full disk, and /dev/full is one."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    scene(yard / "long.mp4", wandering, 400)
    fovea("run", yard / "long.mp4", "--model", yard / "marker.onnx")  # so that the cache is written
    outputs = [{"video": "r.mp4"}, {"json": "/dev/full"}, {"json": "-"}]
    words = ["fovea", "run", deployment(yard, {"a": "long.mp4"}, outputs=outputs)]
    result = subprocess.run(words, preexec_fn=limit, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and len(parse_lines(result.stdout)) == 400
    assert "r.mp4: File too large" in result.stderr and "/dev/full: No space left" in result.stderr
    assert "the output json dropped 400" in result.stderr


def test_a_stuck_or_failing_output_does_not_hold_up_a_camera(tmp_path, processes):
    os.mkfifo(tmp_path / "pipe.jsonl")
    reader = os.open(tmp_path / "pipe.jsonl", os.O_RDONLY | os.O_NONBLOCK)
    outputs = [{"json": "pipe.jsonl"}, {"json": "/dev/full"}, {"json": "out.jsonl"}]
    camera = {"pipeline": "videotestsrc is-live=true pattern=red", "size": "64x48", "rate": 300}
    site = Site(processes, tmp_path, {"a": camera}, outputs=outputs)
    source = site.await_frames("a", 600)  # a pipe holds 400 of these lines
    assert source["outputs"][1]["dropped"] > 500 and site.log().count("No space left") == 1
    assert b'fovea_output_dropped_total{source="a",output="1",kind="json"}' in site.request("GET", "/metrics")[1]
    until(lambda: len(site.frames("a")) >= 600)
    os.close(reader)


def test_jpeg_files_of_frames_objects_and_events(yard):
    outputs = [
        {"jpeg": "all"},
        {"jpeg": {"location": "some", "every": "1s"}},
        {"jpeg": {"location": "crops", "objects": ["marker"], "events": ["cross"]}},
        {"jpeg": {"location": "best", "events": ["track_end"]}},
        {"jpeg": {"location": "capped", "keep": "30kB"}},
    ]
    fovea("run", deployment(yard, {"a": {"uri": "walk.mp4", "lines": LINE}}, outputs=outputs))
    read = {
        folder: [cv2.imread(str(file)) for file in sorted((yard / folder).iterdir())]
        for folder in ("all", "some", "crops", "best", "capped")
    }
    assert [number_of(each) for each in read["all"]] == list(range(60))
    assert [number_of(each) for each in read["some"]] == [0, 25, 50]
    assert len(read["crops"]) == len(read["best"]) == 1 and read["crops"][0].shape[:2] == pytest.approx((60, 40), abs=3)
    assert sum(file.stat().st_size for file in (yard / "capped").iterdir()) <= 30_000
    assert number_of(read["capped"][-1]) == 59


@pytest.mark.parametrize("pixels", ["I420", "NV12", "BGRx", "YUY2", "I420_10LE", "GRAY8"])
def test_the_overlay_draws_in_the_frames_own_format_and_nowhere_else(yard, pixels):
    start = f"foveasrc uri=walk.mp4 ! foveadetect model=marker.onnx ! videoconvert ! video/x-raw,format={pixels}"
    end = "videoconvert dither=none ! video/x-raw,format=BGR ! filesink location="
    launch(f"{start} ! foveaoverlay ! video/x-raw,format={pixels} ! {end}drawn.raw", yard)
    launch(f"{start} ! {end}plain.raw", yard)
    drawn, plain = (
        np.fromfile(yard / name, np.uint8).reshape(60, 180, 320, 3)[20] for name in ("drawn.raw", "plain.raw")
    )
    changed = (drawn != plain).any(axis=2)
    left, top, right, bottom = walking(20)
    assert changed[top:bottom, left - 1 : left + 3].any(axis=1).all() and changed[top - 8, left + 4]
    assert not changed[top + 8 : bottom - 8, left + 8 : right - 8].any()
    assert not changed[: top - 22].any() and not changed[bottom + 6 :].any() and not changed[:, : left - 6].any()
    if pixels != "GRAY8":
        assert np.abs(drawn[top - 4 : top - 2, left + 1].astype(int) - (169, 217, 56)).max() < 70


def test_chinese_labels_are_drawn_with_their_own_glyphs(yard):
    """Missing glyphs would be boxes of equal ink."""
    inks = []
    for label in ("一", "鑫"):
        (yard / "labels.txt").write_text(label)
        words = ["--model", yard / "marker.onnx", "--labels", yard / "labels.txt", "--jpeg", yard / label]
        fovea("run", ffmpeg("-i", yard / "walk.mp4", "-frames:v", 1, "-s", "2560x1440", yard / "a.png"), *words)
        (file,) = (yard / label).iterdir()
        inks.append((cv2.imread(str(file))[522:556, 88:114].max(axis=2) < 120).mean())
    assert 0.02 < inks[0] < 0.15 and inks[1] > 3 * inks[0]


def test_with_blur_no_output_has_the_clear_picture(yard):
    outputs = [
        {"video": "r.mp4"},
        {"jpeg": "frames"},
        {"jpeg": {"location": "crops", "objects": ["all"]}},
        {"json": "-"},
    ]
    source = {"uri": "walk.mp4", "blur": ["marker"], "lines": LINE}
    assert '"jpeg"' not in fovea("run", deployment(yard, {"a": source}, outputs=outputs)).stdout

    def stripes(picture, box):
        inside = picture[box[1] + 10 : box[3] - 10, box[0] + 10 : box[2] - 10, 1].astype(int)
        return np.abs(np.diff(inside, axis=0)).mean()

    assert stripes(frames_of(yard / "walk.mp4")[0], walking(0)) > 60
    for frames in (frames_of(yard / "r.mp4"), [cv2.imread(str(file)) for file in sorted((yard / "frames").iterdir())]):
        assert len(frames) == 60 and max(stripes(frame, walking(n)) for n, frame in enumerate(frames)) < 10
    assert max(stripes(cv2.imread(str(file)), [0, 0, 40, 60]) for file in (yard / "crops").iterdir()) < 10
    assert "did you mean 'marker'" in refusal("check", deployment(yard, {"a": source | {"blur": ["markr"]}}))
    seldom = [{"infer": {"model": "red", "every": "1s"}}]
    assert "on every frame" in refusal("check", deployment(yard, {"a": source}, stages=seldom))


def test_keep_deletes_no_source_and_no_other_outputs_files(yard):
    (yard / "walk.mp4").rename(yard / "a-20260101-000000.mp4")
    sources, kept = {"a": "a-20260101-000000.mp4"}, {"video": {"location": ".", "keep": "1kB"}}
    assert "could delete the source" in refusal("check", deployment(yard, sources, outputs=[kept]))
    outputs = [{"video": "all"}, {"video": {"location": "all/{stream}.mp4", "keep": "1kB"}}]
    assert "another output" in refusal("check", deployment(yard, sources, outputs=outputs))
    fovea("run", deployment(yard, sources, outputs=outputs[1:]))
    assert [numbers(file)[-1] for file in (yard / "all").iterdir()] == [59]


def test_no_packets_are_recorded_that_show_more_than_the_frames(yard):
    ffmpeg("-ss", 0.6, "-i", yard / "walk.mp4", "-c", "copy", yard / "trimmed.mp4")
    ffmpeg("-i", yard / "walk.mp4", "-c:v", "mjpeg", yard / "a.avi")
    sources = {"trimmed": "trimmed.mp4", "masked": {"uri": "a.avi", "stages": [{"videobalance": {"brightness": -1}}]}}
    fovea("run", deployment(yard, sources, outputs=[{"video": "r.mp4"}]))
    assert numbers(yard / "r-trimmed.mp4") == list(range(15, 60))
    assert max(frame[..., 1].max() for frame in frames_of(yard / "r-masked.mp4")) < 60


def test_a_sites_blur_holds_for_a_source_with_its_own_stages(yard):
    stages = [{"infer": "red"}, {"overlay": {"blur": ["marker"], "draw": False}}]
    fovea(
        "run",
        deployment(yard, {"a": {"uri": "walk.mp4", "stages": stages[:1]}}, stages=stages, outputs=[{"video": "r.mp4"}]),
    )
    assert np.abs(np.diff(frames_of(yard / "r.mp4")[0][80:120, 20:40, 1].astype(int), axis=0)).mean() < 10
