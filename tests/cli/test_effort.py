"""`effort`: looking, and decoding, only where something happens."""

import itertools
import time
from datetime import datetime

import numpy as np
import pytest
import zmq

from support.cameras import Server, Site, free_port, kill, small_marker, until
from support.scenes import deployment, events_of, frames_of, scene, walking
from support.tools import call, fovea, launch, overlap, parse_lines, refusal, run

FRAMES, ARRIVAL, DEPARTURE = 400, 212, 268
GROUPS = ["-g", 50, "-sc_threshold", 0]
PLAIN = ["-bf", 0, *GROUPS]
ONE_KEYFRAME = ["-bf", 0, "-g", 1000, "-sc_threshold", 0]


def visit(number):
    return walking(number - ARRIVAL) if ARRIVAL <= number < DEPARTURE else None


def site(path, place=visit, options=PLAIN, frames=FRAMES, bars=lambda _: 0):
    return scene(path, place, frames, options, bars)


def frames_in(lines):
    return [line for line in lines if "frame" in line]


def share(frames, *looks):
    return np.mean([frame.get("look") in looks for frame in frames])


def first_sight(frames):
    return next(frame["frame"] for frame in frames if frame["objects"])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return small_marker(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def quiet(tmp_path_factory):
    return site(tmp_path_factory.mktemp("quiet") / "quiet.mp4")


def test_adaptive_predicts_what_it_skips(quiet, model):
    frames = frames_in(run(quiet, model, "--effort", "adaptive"))
    assert [frame["frame"] for frame in frames] == list(range(FRAMES))
    assert share(frames[:ARRIVAL], "none") > 0.95
    assert 0.3 < share(frames[ARRIVAL:DEPARTURE], "none") < 0.9
    assert first_sight(frames) == ARRIVAL
    for frame in frames[ARRIVAL:DEPARTURE]:
        (found,) = frame["objects"]
        assert overlap(found["box"], visit(frame["frame"])) > 0.6
        assert found.get("predicted", False) == ("look" in frame)
    assert not any(frame["objects"] for frame in frames[DEPARTURE + 12 :])
    assert len(events_of(frames, "track_start")) == 1
    looked = [frame["time"] for frame in frames if "look" not in frame]
    assert max(np.diff(looked)) == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("effort", ["adaptive", "economy"])
def test_a_standing_object_is_held(tmp_path, model, effort):
    video = site(tmp_path / "a.mp4", lambda number: walking(min(number, 30) + max(0, number - 370)))
    lines = run(video, model, "--effort", effort, "--zones", "all=0,0,1,0,1,1,0,1", "--dwell", "7s")
    standing = frames_in(lines)[60:370]
    assert share(standing, "none", "undecoded") > 0.95
    for frame in standing:
        (found,) = frame["objects"]
        assert found["track"] == 1 and overlap(found["box"], walking(30)) > 0.85
    assert frames_in(lines)[-1]["objects"][0]["track"] == 1
    (dwell,) = events_of(lines, "dwell")
    assert dwell["duration"] == pytest.approx(7, abs=0.05)


def test_noise_and_flickering_light_are_no_change(tmp_path, model):
    trouble = "geq=lum='lum(X,Y)*(1+0.15*sin(N))':cb='cb(X,Y)':cr='cr(X,Y)',noise=alls=12:allf=t"
    video = site(
        tmp_path / "a.mp4", options=[*PLAIN, "-vf", "format=yuv420p," + trouble, "-preset", "ultrafast"], frames=230
    )
    frames = frames_in(run(video, model, "--effort", "adaptive"))
    assert share(frames[:ARRIVAL], "none") > 0.95
    assert first_sight(frames) == ARRIVAL


def recall(expected, found):
    hits = [
        any(box["label"] == other["label"] and overlap(box["box"], other["box"]) >= 0.5 for other in theirs["objects"])
        for ours, theirs in zip(expected, found, strict=True)
        for box in ours["objects"]
        if box["score"] >= 0.5 and "predicted" not in box
    ]
    assert len(hits) > 50
    return np.mean(hits)


@pytest.mark.parametrize("clip", ["car-detection.mp4", "dashcam.mp4"])
def test_real_footage_from_a_fixed_and_a_moving_camera(shared, yolox_nano, clip):
    video = shared / "data/video" / clip
    full = frames_in(run(video, yolox_nano, "--track"))
    first, second = (frames_in(run(video, yolox_nano, "--effort", "adaptive")) for _ in range(2))
    assert recall(full, first) >= 0.95
    assert share(first, "none") > 0.4
    assert share(first, "region") > 0 or clip == "dashcam.mp4"
    assert [frame["objects"] for frame in first] == [frame["objects"] for frame in second]


def test_other_findings_are_carried_over(shared, tmp_path):
    video = site(tmp_path / "a.mp4", frames=20, place=lambda number: walking(35) if number >= 10 else None)
    frames = frames_in(run(video, shared / "models/mobilenet_v2_quant.onnx", "--effort", "adaptive"))
    assert [frame["frame"] for frame in frames if "look" not in frame] == [0, 10]
    assert [len(list(same)) for _, same in itertools.groupby(frame["classes"] for frame in frames)] == [10, 10]


def test_points_move_with_a_predicted_box(shared):
    video, faces = shared / "data/video/pedestrians-1080p.h264", shared / "models/yunet_n_dynamic.onnx"
    frames = frames_in(run(video, faces, "--effort", "adaptive"))
    carried = [each for frame in frames for each in frame["objects"] if each.get("predicted") and "points" in each]
    assert len(carried) > 10
    inside = [each["box"][0] < each["points"][2][0] < each["box"][2] for each in carried]
    assert np.mean(inside) > 0.9


ENCODINGS = {
    "plain.mp4": PLAIN,
    "raw.h264": GROUPS,
    "reordered.mp4": [*GROUPS, "-x264-params", "b-adapt=0:bframes=3"],
    "open.mkv": [*GROUPS, "-x264-params", "open-gop=1:b-adapt=0"],
    "constant.ts": [
        *PLAIN,
        "-c:v",
        "libx264",
        "-crf",
        -1,
        "-b:v",
        "300k",
        "-maxrate",
        "300k",
        "-bufsize",
        "300k",
        "-nal-hrd",
        "cbr",
    ],
    "hevc.mp4": ["-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=0:keyint=50:scenecut=0"],
    "one_keyframe.mp4": ONE_KEYFRAME,
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_economy_gives_every_frame_and_the_true_start(tmp_path, model, name):
    video = site(tmp_path / name, options=ENCODINGS[name])
    result = fovea("run", video, "--model", model, "--effort", "economy", "--json", "-")
    assert "damaged" not in result.stderr
    frames = frames_in(parse_lines(result.stdout))
    assert [frame["time"] for frame in frames] == pytest.approx(np.arange(FRAMES) / 25, abs=1e-3)
    skips_frames = "-bf" not in ENCODINGS[name]
    assert 0 <= first_sight(frames) - ARRIVAL <= (3 if skips_frames else 0)
    assert (share(frames[ARRIVAL:DEPARTURE], "undecoded") > 0.2) == skips_frames
    assert name == "one_keyframe.mp4" or share(frames[50:200], "undecoded") > 0.95
    assert len(events_of(frames, "track_start")) == 1
    assert not frames[-1]["objects"]


def test_packet_sizes_show_a_visit_between_two_keyframes(tmp_path, model):
    video = site(tmp_path / "a.mp4", lambda number: visit(number) if number < ARRIVAL + 15 else None)
    assert first_sight(frames_in(run(video, model, "--effort", "economy"))) == ARRIVAL


def test_a_stream_of_keyframes_alone_is_still_looked_at(tmp_path, model):
    frames = frames_in(run(site(tmp_path / "a.mp4", options=["-g", 1]), model, "--effort", "economy"))
    assert share(frames, "undecoded") == 0 and first_sight(frames) == ARRIVAL


def test_a_clock_in_the_picture_does_not_keep_the_decoder_awake(tmp_path, model):
    video = site(
        tmp_path / "a.mp4", lambda number: visit(number - 300), frames=600, bars=lambda number: number // 25 % 3
    )
    frames = frames_in(run(video, model, "--effort", "economy"))
    assert share(frames[300:500], "undecoded") > 0.9
    assert first_sight(frames) == ARRIVAL + 300


def test_outputs_are_unaffected(tmp_path, quiet):
    small_marker(tmp_path)

    def frames_with(output):
        file = deployment(tmp_path, {"a": str(quiet)}, effort="economy", outputs=[output, {"json": "-"}])
        return frames_in(parse_lines(fovea("run", file).stdout))

    assert share(frames_with({"video": "copy.mp4"})[50:200], "undecoded") > 0.95
    assert np.array_equal(frames_of(tmp_path / "copy.mp4"), frames_of(quiet))
    assert share(frames_with({"video": {"location": "drawn.mp4", "draw": True}}), "undecoded") == 0
    frames = frames_with({"jpeg": {"location": "pictures", "every": "2s"}})
    assert share(frames[50:200], "undecoded") > 0.95
    saved = [int(file.stem.split("-")[-1]) for file in (tmp_path / "pictures").iterdir()]
    assert len(saved) >= 4 and share([frames[number] for number in saved], "undecoded") == 0


def test_where_the_setting_may_stand(tmp_path, quiet):
    small_marker(tmp_path)
    sources = {
        "site": str(quiet),
        "own": {"uri": str(quiet), "effort": "adaptive"},
        "stage": {"uri": str(quiet), "stages": [{"infer": {"model": "red", "effort": "full"}}]},
        "blurred": {"uri": str(quiet), "blur": ["marker"]},
    }
    file = deployment(tmp_path, sources, effort="economy")
    (tmp_path / "printed.yaml").write_text(fovea("run", file, "--print-config").stdout)
    frames = frames_in(parse_lines(fovea("run", tmp_path / "printed.yaml", "--json", "-").stdout))
    looks = {name: {frame.get("look") for frame in frames if frame["stream"] == name} - {None} for name in sources}
    assert looks == {"site": {"none", "undecoded"}, "own": {"none"}, "stage": set(), "blurred": set()}


def test_elements(quiet, model):
    detect = f"foveadetect model={model} effort=economy"
    frames = frames_in(parse_lines(launch(f"foveasrc uri={quiet} ! {detect} ! queue ! foveatrack ! foveajsonsink")))
    assert share(frames[50:200], "undecoded") > 0.95
    # Another decoder gives every frame, and a scaler may stand before the tracker.
    halved = "videoscale ! video/x-raw,width=160,height=90"
    line = f"filesrc location={quiet} ! decodebin ! {detect} ! {halved} ! foveatrack ! foveajsonsink"
    frames = frames_in(parse_lines(launch(line)))
    assert share(frames, "none") > 0.8
    for frame in frames[ARRIVAL:DEPARTURE]:
        assert overlap([2 * edge for edge in frame["objects"][0]["box"]], visit(frame["frame"])) > 0.6
    for rest, cause in {"fakesink": "foveatrack", "foveatrack ! foveaoverlay blur=all ! fakesink": "`blur`"}.items():
        assert cause in call("gst-launch-1.0", "-q", *f"foveasrc uri={quiet} ! {detect} ! {rest}".split()).stderr


def test_mistakes(tmp_path, quiet, model):
    small_marker(tmp_path)
    assert "adaptive" in refusal("run", quiet, "--model", model, "--effort", "low")
    assert "site.yaml" in refusal("check", deployment(tmp_path, {"a": str(quiet)}, effort="low"))
    for cause, stages in {
        "does not go with `every`": [{"infer": {"model": "red", "effort": "adaptive", "every": "1s"}}],
        "before the stage `track`": ["track", {"infer": {"model": "red", "effort": "adaptive"}}],
    }.items():
        assert cause in refusal("check", deployment(tmp_path, {"a": str(quiet)}, stages=stages))


def test_a_camera_loses_no_frame_and_wakes_for_a_viewer(tmp_path, processes):
    server, port = Server(processes, tmp_path), free_port()
    sender = server.publish("a", site(tmp_path / "a.mp4", lambda _: None, frames=50))
    outputs = [{"json": "out.jsonl"}, {"zmq": port}]
    camera = {"uri": server.uri("a"), "timeout": "1500ms", "retry": "200ms"}
    watched = Site(processes, tmp_path, {"a": camera}, effort="economy", outputs=outputs)
    until(lambda: [frame.get("look") for frame in watched.frames("a")].count("undecoded") > 60)
    frames = watched.frames("a")[-60:]
    assert np.diff([frame["time"] for frame in frames]) == pytest.approx(0.04, abs=0.02)
    first, last = (datetime.fromisoformat(frames[end]["utc"]) for end in (-45, -5))
    assert (last - first).total_seconds() > 0.8  # their packets' times, and not that of the burst
    assert watched.events("a")[-1] == "camera_up" and watched.sources()["a"]["reconnects"] == 0

    with zmq.Context() as context, context.socket(zmq.SUB) as viewer:
        viewer.connect(f"tcp://127.0.0.1:{port}")
        viewer.subscribe("picture/")
        until(lambda: share(watched.frames("a")[-30:], "undecoded") == 0)

    # What is held when the camera fails is decoded.
    until(lambda: share(watched.frames("a")[-10:], "undecoded") > 0.5)
    assert watched.sources()["a"]["reconnects"] == 0
    count = len(watched.frames("a"))
    time.sleep(0.8)
    kill(sender)
    until(lambda: watched.events("a")[-1] == "camera_down")
    assert len(watched.frames("a")) > count + 5


def test_a_camera_that_wakes_after_more_than_its_timeout_was_never_down(tmp_path, processes):
    arrival = 90
    video = site(tmp_path / "a.h264", lambda n: walking(n - arrival) if n >= arrival else None, ONE_KEYFRAME, 150)
    camera = {"pipeline": f"filesrc location={video} ! h264parse ! clocksync", "timeout": "1s"}
    watched = Site(processes, tmp_path, {"a": camera}, effort="economy")
    counted_at = {}
    until(lambda: counted_at.setdefault(len(watched.frames("a")), time.monotonic()) and len(watched.events("a")) > 1)
    assert np.diff([moment for count, moment in counted_at.items() if count]).max() > 1  # so it held its packets
    assert watched.events("a")[:2] == ["camera_up", "track_start"]
