"""The example deployments, on real footage. A re-identification model stands in for the face model."""

import json
import os
import shutil
from pathlib import Path

import numpy as np

from support.cameras import free_port
from support.scenes import events_of, frames_of
from support.tools import ffmpeg, fovea, overlap, parse_lines, run

EXAMPLES = Path(__file__).parents[2] / "configs/deployments"


def example(name, folder, source, **variables):
    fovea("run", EXAMPLES / f"{name}.yaml", env={"SOURCE": source, "OUT": folder} | variables)
    return [line for file in folder.glob("*.jsonl") for line in parse_lines(file.read_text())]


def test_people_counting(shared, tmp_path):
    clip = ffmpeg("-i", shared / "data/video/vtest.avi", "-frames:v", 160, "-c", "copy", tmp_path / "a.avi")
    lines = example("people-counting", tmp_path, clip)
    assert {"cross", "enter", "dwell", "leave"} <= {event["kind"] for event in events_of(lines)}


def test_face_terminal(shared, tmp_path, hook):
    finder = "yunet_n_dynamic.onnx"
    (tmp_path / "gallery").mkdir()
    visits = []
    for frame in sorted(run(shared / "data/faces/images", finder), key=largest_face)[-2:]:
        visits.append(shared / "data/faces/images" / frame["file"])
    shutil.copy(visits[0], tmp_path / "gallery/Known.jpg")
    drift = "scale=800:-2,pad=1024:1280,crop=960:1200:x=60-n:y=0"
    parts = [
        ffmpeg(
            "-loop",
            1,
            "-i",
            still,
            "-frames:v",
            20,
            "-r",
            10,
            "-vf",
            drift,
            "-pix_fmt",
            "yuv420p",
            tmp_path / f"{n}.ts",
        )
        for n, still in enumerate(visits)
    ]
    clip = ffmpeg(
        "-i",
        parts[0],
        "-i",
        parts[1],
        "-filter_complex",
        "[0]tpad=stop_duration=1.5[a];[a][1]concat",
        tmp_path / "a.mp4",
    )
    variables = {"FACES": finder, "IDENTITY": "person_reid_retail_0288.onnx", "ORDER": "bgr", "LIKENESS": "0.95"}
    example("face-terminal", tmp_path, clip, GALLERY=tmp_path / "gallery", WEBHOOK=hook.url, **variables)
    records = [body for _, body in hook.taken]
    assert len({each["track"] for each in records}) == len(records) >= 2 and all(each["picture"] for each in records)
    (known,) = (each for each in records if "name" in each)
    assert known["name"] == "Known" and known["path"][-1][2] < 2.1


def largest_face(frame):
    return max([(each["box"][2] - each["box"][0]) / frame["width"] for each in frame["objects"]], default=0)


def test_vehicles(shared, tmp_path):
    records = events_of(example("vehicles", tmp_path, shared / "data/video/motorway.mp4"), "track_end")
    assert len(list((tmp_path / "vehicles").iterdir())) == len(records) > 5
    assert 14 <= len(records) <= 19  # 16 cars come near, by a model's count of the pictures
    assert sum(each["heading"] == "down" for each in records) >= 10
    assert {"red", "white", "black"} <= {each["classes"][0]["label"] for each in records}


def test_road_parsing(shared, tmp_path):
    clip = ffmpeg("-i", shared / "data/video/dashcam.mp4", "-frames:v", 3, tmp_path / "a.mp4")
    example("road-parsing", tmp_path, clip)
    change = np.abs(frames_of(tmp_path / "road.mp4")[2].astype(int) - frames_of(clip)[2])
    assert change[450:, 400:600].mean() > 20 and change[:200].mean() < 5


def test_tiling_4k(shared, tmp_path, yolox_nano):
    """The street is a quarter of the frame wide, so its people are too small for the model alone."""
    street = shared / "data/video/vtest.avi"
    clip = ffmpeg(
        "-i", street, "-frames:v", 6, "-vf", "pad=3840:2160:1500:800", "-preset", "ultrafast", tmp_path / "a.mp4"
    )
    people = [
        [each["box"] for each in lines[4]["objects"] if each["label"] == "person"]
        for lines in (example("tiling-4k", tmp_path, clip), run(clip, yolox_nano))
    ]
    assert len(people[0]) >= 3 > len(people[1]) and all(overlap(box, [1500, 800, 2268, 1376]) > 0 for box in people[0])


def test_accuracy_over_the_network(shared, tmp_path, processes):
    coco, endpoint = shared / "data/coco", f"tcp://127.0.0.1:{free_port()}"
    board = processes.start(
        "fovea", "run", EXAMPLES / "accuracy-test.yaml", env=os.environ | {"OUT": str(tmp_path), "ENDPOINT": endpoint}
    )
    fovea("send", coco / "images", endpoint)
    assert board.wait(60) == 0
    score = json.loads(
        fovea("eval", "--coco", coco / "instances.json", "--results", tmp_path / "results.json", "--json").stdout
    )
    assert 0.275 < score["AP"] < 0.30
