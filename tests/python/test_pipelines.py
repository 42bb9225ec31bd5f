"""`fovea.run`, `Detector` and `subscribe`."""

import signal
import subprocess
import sys
import threading
import time

import cv2
import fovea
import numpy as np
import pytest

from support import graphs, tools
from support.cameras import Site, free_port, until
from support.installed import EXAMPLES
from support.scenes import deployment, frames_of, number_of, walking


def without_clock(value):
    if isinstance(value, dict):
        return {key: without_clock(each) for key, each in value.items() if not key.endswith(("utc", "run"))}
    return [without_clock(each) for each in value] if isinstance(value, list) else value


def test_the_loop_gives_what_the_command_does(yard):
    video, model, events = yard / "walk.mp4", yard / "marker.onnx", []
    lines = tools.run(video, model, "--lines", "door=0.5,1,0.5,0")
    door = {"door": [(0.5, 1), (0.5, 0)]}
    frames = list(fovea.run(video, model, lines=door, on_event=lambda _, event: events.append(event["kind"])))
    assert [without_clock(frame.to_dict()) for frame in frames] == [without_clock(line) for line in lines[:-1]]
    assert events == ["track_start", "cross", "track_end"]
    last = frames[-1]
    assert (last.stream, last.number, last.width, last.height) == ("walk", 59, 320, 180) and last.utc.tzinfo
    assert last.objects[0].track == 1 and tools.overlap(last.objects[0].box, walking(59)) > 0.8
    assert last.time == pytest.approx(59 / 25) and list(last.to_supervision().tracker_id) == [1]


def test_pictures_are_given_on_demand_and_then_last(yard):
    frames, pictures = [], []
    for frame in fovea.run(deployment(yard, {"a": "walk.mp4"})):
        frames.append(frame)
        if frame.number % 2:
            pictures.append(frame.picture)
    assert [number_of(each) for each in pictures] == list(range(1, 60, 2))
    assert cv2.absdiff(frames[1].picture, frames_of(yard / "walk.mp4")[1]).mean() < 3
    with pytest.raises(fovea.Error, match="before the next frame"):
        _ = frames[0].picture


def test_leaving_the_loop_completes_the_outputs(yard):
    threads = threading.active_count()
    for frame in fovea.run(yard / "walk.mp4", yard / "marker.onnx", loop=True, video=yard / "out.mp4"):
        if frame.number == 30:
            break
    assert len(frames_of(yard / "out.mp4")) > 30 and threading.active_count() == threads


def test_mistakes_are_raised_by_the_call_and_failures_by_the_loop(yard):
    video, model = yard / "walk.mp4", yard / "marker.onnx"
    with pytest.raises(fovea.ConfigError, match="did you mean 'threshold'"):
        fovea.run(video, model, treshold=0.5)
    with pytest.raises(ValueError, match=r"absent\.mp4"):
        fovea.run(yard / "absent.mp4", model)
    with pytest.raises(fovea.ConfigError, match="does not apply to a deployment"):
        fovea.run(deployment(yard, {"a": "walk.mp4"}), model)
    (yard / "bad.mp4").write_text("no video")
    seen = []
    with pytest.raises(fovea.Error, match=r"bad\.mp4"):
        seen.extend(frame.number for frame in fovea.run([video, yard / "bad.mp4"], model))
    assert seen == list(range(60))


@pytest.mark.parametrize(
    "loop", ["fovea.run('rtsp://127.0.0.1:{port}/a', 'marker.onnx')", "fovea.subscribe('tcp://127.0.0.1:{port}')"]
)
def test_other_threads_run_while_it_waits_and_ctrl_c_ends_that(yard, processes, loop):
    script = f"""import fovea, threading
frames = {loop.format(port=free_port())}
threading.Timer(0.5, print, ['other thread'], dict(flush=True)).start()
next(frames)"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = processes.start(sys.executable, "-c", script, cwd=yard, **pipes, **restore)
    assert process.stdout.readline() == "other thread\n"
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in process.communicate(timeout=30)[1]


def test_the_detector_takes_files_and_arrays(shared, yolox_nano):
    photo = shared / "data/coco/images/000000303818.jpg"
    detector, pixels = fovea.Detector(yolox_nano, threshold=0.5), cv2.imread(str(photo))
    (expected,) = tools.run(photo, yolox_nano, "--threshold", 0.5)
    for image in (photo, pixels, pixels[..., ::-1].copy()[..., ::-1]):
        tools.assert_same_objects(detector(image).to_dict()["objects"], expected["objects"])
    frame = detector(pixels)
    detections = frame.to_supervision()
    assert np.allclose(detections.xyxy, [each["box"] for each in expected["objects"]], atol=0.1)
    assert list(detections["class_name"]) == [each.label for each in frame.objects]
    assert np.array_equal(frame.picture, pixels) and len(detector(np.zeros_like(pixels)).to_supervision()) == 0

    nv12 = np.fromfile(shared / "models/vendor/street_480x640.nv12", np.uint8).reshape(960, 480)
    assert tools.overlap(detector(nv12, colours="full").objects[0].box, frame.objects[0].box) > 0.9
    with pytest.raises(ValueError, match="with `colours`"):
        detector(nv12)
    with pytest.raises(TypeError, match="in uint8"):
        detector(pixels.astype(np.float32))


def test_masks_maps_points_and_embeddings_are_arrays(tmp_path, shared):
    still = tools.picture(tmp_path / "a.png", box=(100, 100, 300, 200))
    model = graphs.left_half(tmp_path / "half.onnx")
    frame = fovea.Detector(model, labels=["a"])(still)
    expected = tools.decode_mask(tools.run(still, model)[0]["objects"][0]["mask"])
    assert np.array_equal(frame.objects[0].mask, expected) and np.array_equal(frame.to_supervision().mask[0], expected)
    models, face = shared / "models", next((shared / "data/faces/images").iterdir())
    (classes,) = fovea.Detector(models / "selfie_segmentation.onnx")(face).maps.values()
    assert np.array_equal(classes, tools.draw_map(tools.run(face, models / "selfie_segmentation.onnx")[0]))
    assert fovea.Detector(models / "yunet_n_dynamic.onnx")(face).objects[0].points.shape == (5, 3)
    (values,) = fovea.Detector(models / "person_reid_retail_0288.onnx")(face).embeddings.values()
    assert np.linalg.norm(values) == pytest.approx(1, abs=1e-4)


def test_a_feed_is_read(yard, processes):
    port, walk = free_port(), {"uri": "walk.mp4", "pace": True, "loop": True}
    with pytest.raises(TimeoutError):
        next(fovea.subscribe(f"tcp://127.0.0.1:{port}", timeout=0.2))
    feed = fovea.subscribe(f"tcp://127.0.0.1:{port}", "b", timeout=60)
    Site(processes, yard, {"a": walk, "b": walk}, outputs=[{"zmq": port}])
    for _, frame in zip(range(10), feed, strict=False):
        assert frame.stream == "b" and frame.picture is None
        assert tools.overlap(frame.objects[0].box, walking(frame.number)) > 0.8


def test_a_slow_loop_loses_no_frame_of_a_file(yard):
    frames = fovea.run(yard / "walk.mp4", yard / "marker.onnx", json=yard / "out.jsonl")
    next(frames)
    until(lambda: (yard / "out.jsonl").exists())
    time.sleep(0.5)
    assert [frame.number for frame in frames] == list(range(1, 60))


def test_the_example_and_the_stubs_as_installed(shared, installed, tmp_path):
    (package,) = installed.libraries.glob("python*/site-packages")
    env = {"PYTHONPATH": str(package), "FOVEA_BACKEND_PATH": "", "FOVEA_DATA_DIR": "", "GST_PLUGIN_PATH": ""}
    env["GST_REGISTRY"] = str(tmp_path / "registry.bin")
    video = tools.ffmpeg("-i", shared / "data/video/vtest.avi", "-frames:v", 20, tmp_path / "a.mp4")
    result = tools.call(sys.executable, EXAMPLES / "count_people.py", video, env=env)
    assert "at once, in a picture of (576, 768, 3)" in result.stdout, result.stderr
    assert "def to_supervision" in (package / "fovea/_native.pyi").read_text()
