"""Tracks, zones, second models on tracks, and their scores."""

import base64
import itertools
import json
import signal

import cv2
import numpy as np
import pytest

from support.cameras import Server, Site, kill, until
from support.scenes import deployment, events_of, scene, walking
from support.tools import ffmpeg, fovea, launch, overlap, parse_lines, refusal, run

LINES = {"middle": [0.5, 0.1, 0.5, 1], "right": [0.75, 0.1, 0.75, 1], "across": [0, 0.5, 1, 0.5]}


def scores(*words):
    return json.loads(fovea("eval", *words, "--json").stdout)


def test_the_scorer_agrees_with_trackeval(shared):
    mot = shared / "data/mot"
    for sequence, trackers in json.loads((mot / "expected.json").read_text())["sequences"].items():
        for tracker, expected in trackers.items():
            found = scores("--mot", mot / sequence, "--results", mot / sequence / f"results/{tracker}.txt")
            assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_mot17(shared, tmp_path):
    for sequence, fps in {"MOT17-02": 30, "MOT17-05": 14, "MOT17-09": 30, "MOT17-13": 25}.items():
        rows = fovea("track", shared / "data/mot" / sequence / "det/det_yolox.txt", "--fps", fps).stdout
        (tmp_path / f"{sequence}.txt").write_text(rows)
    assert scores("--mot", shared / "data/mot", "--results", tmp_path, "--second-half")["HOTA"] >= 0.58


def test_detections_as_people_save_them(shared, tmp_path):
    original = shared / "data/mot/TUD-Campus/det/det_frcnn.txt"
    rows, expected = original.read_text(), fovea("track", original, "--fps", 25).stdout
    heading = "\ufeffFrame,id,left,top,width,height,score\r\n"
    for text in (
        heading + rows.replace("\n", "\r\n\r\n"),
        rows.replace(",", ";").replace(".", ","),
        rows.replace(",", " "),
    ):
        (tmp_path / "a.txt").write_text(text)
        assert fovea("track", tmp_path / "a.txt", "--fps", 25).stdout == expected
    early = "".join(row for row in rows.splitlines(True) if int(row.split(",")[0]) <= 30)
    (tmp_path / "a.txt").write_text(early)
    assert expected.startswith(fovea("track", tmp_path / "a.txt", "--fps", 25).stdout)  # it never looks ahead
    for text, cause in {
        "1,-1,2,3\n": "4 columns",
        "1,-1,x,1,1,1": "not a number",
        "0,1,1,1,1,1": "from 1",
        "1,-1,1,1,5,5,77": "--threshold",
    }.items():
        (tmp_path / "a.txt").write_text(text)
        assert cause in refusal("track", tmp_path / "a.txt", "--fps", 25)


def true_crossings(truth, line):
    """Each step of a labelled foot over the line."""
    a, b = np.reshape(line, (2, 2)) * (768, 576)
    count = 0
    for person in set(truth[:, 1]):
        boxes = truth[truth[:, 1] == person]
        feet = (boxes[:, 2] + boxes[:, 4] / 2 - a[0] + 1j * (boxes[:, 3] + boxes[:, 5] - a[1])) / complex(*(b - a))
        count += sum((p.imag > 0) != (q.imag > 0) and 0 <= q.real <= 1 for p, q in itertools.pairwise(feet))
    return count


def test_people_are_tracked_and_counted(shared, yolox_nano, tmp_path):
    pets = shared / "data/mot/PETS09-S2L1"
    flag = ",".join(f"{name}={' '.join(map(str, line))} person" for name, line in LINES.items())
    lines = run(shared / "data/video/vtest.avi", yolox_nano, "--track", "--lines", flag)
    with (tmp_path / "rows.txt").open("w") as rows:
        for line in lines:
            for each in line["objects"]:
                if each["label"] == "person" and "track" in each:
                    x, y, right, bottom = each["box"]
                    print(line["frame"] + 1, each["track"], x, y, right - x, bottom - y, sep=",", file=rows)
    assert scores("--mot", pets, "--results", tmp_path / "rows.txt")["HOTA"] >= 0.57
    truth = np.loadtxt(pets / "gt/gt.txt", delimiter=",")
    counts = {line["name"]: line["in"] + line["out"] for line in lines[-1]["lines"]}
    assert counts == pytest.approx({name: true_crossings(truth, line) for name, line in LINES.items()}, rel=0.1)
    assert sorted(each["track"] for each in events_of(lines, "track_end")) == [
        each["track"] for each in events_of(lines, "track_start")
    ]


def test_the_events_and_the_record_of_one_walk(yard):
    source = {
        "uri": "walk.mp4",
        "lines": {"door": [[0.5, 1], [0.5, 0]], "short": [[0.5, 0], [0.5, 0.3]]},
        "zones": {"yard": {"points": [[0.6, 0], [1, 0], [1, 1], [0.6, 1]], "classes": ["marker"]}},
        "dwell": "400ms",
    }
    file = deployment(yard, {"a": source}, outputs=[{"json": "-"}])
    lines = parse_lines(fovea("run", file).stdout)
    events = events_of(lines)
    assert [each["kind"] for each in events] == ["track_start", "cross", "enter", "dwell", "leave", "track_end"]
    assert events[1] == {"kind": "cross", "name": "door", "direction": "in", "track": 1, "label": "marker"}
    assert lines[-2]["zones"][0]["occupancy"] == 1 and lines[-1]["zones"][0]["occupancy"] == 0
    record = events[-1]
    assert record["heading"] == "right" and record["path"][-1] == pytest.approx([266, 130, 2.36], abs=3)
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(record["picture"]["jpeg"]), np.uint8), cv2.IMREAD_COLOR)
    assert picture[picture.shape[0] // 2, 14, 2] > 200
    assert record["picture"]["box"] == pytest.approx(walking(record["picture"]["frame"]), abs=3)

    (yard / "printed.yaml").write_text(fovea("run", file, "--print-config").stdout)
    again = parse_lines(fovea("run", yard / "printed.yaml").stdout)
    assert again[0]["run"] != lines[0]["run"] and again[-1]["zones"] == lines[-1]["zones"]


def test_lines_are_in_the_upright_frame_and_ignored_areas_start_no_tracks(yard):
    ffmpeg("-i", yard / "walk.mp4", "-vf", "transpose=1", yard / "side.mp4")
    ffmpeg("-display_rotation", 90, "-i", yard / "side.mp4", "-c", "copy", yard / "turned.mp4")
    stages = "foveadetect model=marker.onnx ! foveazones ignore=left=0,0,0.3,0,0.3,1,0,1 ! foveatrack"
    text = launch(f"foveasrc uri=turned.mp4 ! {stages} ! foveazones lines=door=0.5,1,0.5,0 ! foveajsonsink", yard)
    lines = parse_lines(text)
    assert [line["frame"] for line in lines if line["objects"]] == list(range(17, 60))
    assert [each["direction"] for each in events_of(lines, "cross")] == ["in"]


@pytest.mark.parametrize("step", [1, 5, 10])
def test_a_track_holds_over_frames_that_are_not_analysed(yard, step):
    lines = run(yard / "walk.mp4", yard / "marker.onnx", "--track", "--every", f"{40 * step}ms")[2 * step : 60]
    for line in lines:
        (found,) = line["objects"]
        assert found["track"] == 1 and found.get("predicted", False) == (line["frame"] % step != 0)
        assert overlap(found["box"], walking(line["frame"])) > 0.7


def test_streams_do_not_mix(yard):
    scene(yard / "back.mp4", lambda number: walking(59 - number))
    words = ["--model", yard / "marker.onnx", "--track", "--json", "-"]
    together = parse_lines(fovea("run", yard / "walk.mp4", yard / "back.mp4", *words).stdout)
    for name in ("walk", "back"):
        alone = parse_lines(fovea("run", yard / f"{name}.mp4", *words).stdout)
        assert [line["objects"] for line in together if line["stream"] == name] == [line["objects"] for line in alone]


def test_the_sink_writes_the_rows_that_eval_scores(yard):
    (yard / "gt.txt").write_text("".join(f"{n + 1},1,{walking(n)[0]},70,40,60,1,-1,-1,-1\n" for n in range(60)))
    for _ in range(2):
        launch(
            "foveasrc uri=walk.mp4 ! foveadetect model=marker.onnx ! foveatrack ! foveaaccuracysink location=rows.txt",
            yard,
        )
    logged = scores("--mot", yard / "gt.txt", "--results", yard / "rows.txt")
    words = ["--mot", yard / "gt.txt", "--model", yard / "marker.onnx", "--source", yard / "walk.mp4"]
    assert logged["MOTA"] == scores(*words)["MOTA"] > 0.95
    assert "both name" in refusal("eval", *words, "--results", yard / "gt.txt")


def test_tracks_end_when_their_camera_goes_down(tmp_path, processes, video):
    server = Server(processes, tmp_path)
    sender = server.publish("a", video)
    source = {"uri": server.uri("a"), "retry": "200ms", "zones": {"all": [[0, 0], [1, 0], [1, 1], [0, 1]]}}
    site = Site(processes, tmp_path, {"a": source})
    until(lambda: "enter" in site.events("a"))
    kill(sender)
    until(lambda: "track_end" in site.events("a"))
    server.publish("a", video)
    until(lambda: site.events("a").count("enter") == 2)
    assert site.stop() == 0
    assert [each["track"] for each in events_of(site.lines("a"), "track_end")] == [1, 2]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"lines": {"a": [[0, 0], [640, 360]]}}, "fractions"),
        ({"lines": {"a": [[0, 0], [1, 1], [1, 0]]}}, "two points"),
        ({"zones": {"a": [[0, 0], [0.5, 0.5], [1, 1]]}}, "no area"),
        ({"zones": {"a": {"points": [0, 0, 1, 0, 1, 1], "classes": ["markr"]}}}, "did you mean 'marker'"),
        ({"stages": [{"infer": "red"}, {"infer": {"model": "red", "objects": ["marker"], "once": True}}]}, "`track`"),
    ],
)
def test_mistakes(yard, keys, cause):
    assert cause in refusal("check", deployment(yard, {"a": {"uri": "walk.mp4"} | keys}))


@pytest.mark.parametrize("when", [{"once": True}, {"every": "1s"}])
def test_a_second_model_names_tracks_from_a_gallery(shared, yolox_nano, tmp_path, when):
    ffmpeg("-i", shared / "data/video/vtest.avi", "-frames:v", 45, "-q:v", 2, tmp_path / "a.avi")
    models = {
        "people": {"file": str(yolox_nano), "classes": ["person"]},
        "looks": {"file": str(shared / "models/osnet_x0_25_msmt17.onnx")},
    }
    stages = [{"infer": "people"}, "track", {"infer": {"model": "looks", "objects": ["person"]} | when}]

    def analyse():
        file = deployment(tmp_path, {"a": "a.avi"}, models=models, stages=stages, outputs=[{"json": "-"}])
        return parse_lines(fovea("run", file).stdout)

    lines = analyse()
    records = events_of(lines, "track_end")
    assert len(records) >= 3 and all(
        np.linalg.norm(each["embeddings"][0]["values"]) == pytest.approx(1, abs=1e-3) for each in records
    )
    known = max(records, key=lambda each: each["frames"])
    looks = sum(
        each.get("track") == known["track"] and "embeddings" in each for line in lines for each in line["objects"]
    )
    assert looks <= 1 if "once" in when else looks == 5

    left, top, right, bottom = map(
        round, next(each["box"] for each in lines[20]["objects"] if each.get("track") == known["track"])
    )
    (tmp_path / "gallery/王 小明").mkdir(parents=True)
    ffmpeg(
        "-i",
        tmp_path / "a.avi",
        "-vf",
        f"select=eq(n\\,20),crop={right - left}:{bottom - top}:{left}:{top}",
        "-frames:v",
        1,
        tmp_path / "gallery/王 小明/a.png",
    )
    models["looks"] |= {"gallery": "gallery", "likeness": 0.7}
    assert {each["track"]: each["name"] for each in events_of(analyse(), "track_end") if "name" in each} == {
        known["track"]: "王 小明"
    }
    (tmp_path / "gallery/broken.jpg").write_text("no picture")
    assert "broken.jpg" in refusal("check", tmp_path / "site.yaml")


def test_a_model_that_looks_seldom_keeps_its_tracks_and_counts(yard):
    (yard / "other.onnx").write_bytes((yard / "marker.onnx").read_bytes())
    models = {"red": {"file": "marker.onnx", "every": "400ms"}, "none": {"file": "other.onnx", "threshold": 1}}
    source = {"uri": "walk.mp4", "zones": {"strip": [0.55, 0, 0.65, 0, 0.65, 1, 0.55, 1, "all"]}}
    lines = parse_lines(fovea("run", deployment(yard, {"a": source}, models=models, outputs=[{"json": "-"}])).stdout)
    assert [each["kind"] for each in events_of(lines)] == ["track_start", "enter", "leave", "track_end"]


def test_a_reload_takes_a_changed_gallery(shared, yard, processes):
    (yard / "gallery").mkdir()
    ffmpeg("-i", yard / "walk.mp4", "-frames:v", 1, yard / "gallery/Old.png")
    looks = {
        "file": str(shared / "models/person_reid_retail_0288.onnx"),
        "objects": ["marker"],
        "gallery": "gallery",
        "likeness": -1,
    }
    camera = {"pipeline": "videotestsrc is-live=true pattern=red", "rate": 10}
    site = Site(
        processes,
        yard,
        {"a": camera},
        models={"red": "marker.onnx", "looks": looks},
        stages=[{"infer": "red"}, {"infer": "looks"}, "track"],
    )
    until(lambda: "track_start" in site.events("a"))
    (yard / "gallery/Old.png").rename(yard / "gallery/New.png")
    site.process.send_signal(signal.SIGHUP)
    until(lambda: site.events("a").count("track_start") == 2)
    assert site.stop() == 0 and [each["name"] for each in events_of(site.lines("a"), "track_end")] == ["Old", "New"]
