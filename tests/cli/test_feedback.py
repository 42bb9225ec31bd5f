import subprocess
import time

import cv2
import numpy as np
import pytest

from support.tools import call, ffmpeg, fovea, launch, only_box, parse_lines, picture, refusal, run

BOX = [40, 20, 100, 60]


def dump(path, size=(320, 240), frames=1):
    """BT.601 NV12 with a red box."""
    still = picture(path.with_name(".source.png"), size, BOX)
    return ffmpeg("-loop", 1, "-i", still, "-frames:v", frames, "-pix_fmt", "nv12", "-f", "rawvideo", path)


def findings(frames):
    return [(frame["width"], frame["height"], frame["objects"]) for frame in frames]


@pytest.mark.parametrize(("clip", "size"), [("dashcam.mp4", (960, 540)), ("pedestrians-1080p.h264", (1920, 1080))])
@pytest.mark.parametrize("level", [0, 5])
def test_feedback_and_a_live_source_agree_on_the_same_pixels(tmp_path, shared, yolox_nano, clip, size, level):
    raw = ffmpeg(
        "-i", shared / "data/video" / clip, "-frames:v", 3, "-pix_fmt", "nv12", "-f", "rawvideo", tmp_path / "a.nv12"
    )
    rest = f"! foveapyramid ! foveadetect model={yolox_nano} level={level} ! foveajsonsink"
    replayed = parse_lines(launch(f"foveafeedback location={raw} size={size[0]}x{size[1]} {rest}"))
    caps = f"video/x-raw,format=NV12,width={size[0]},height={size[1]},framerate=2/1"
    camera = f"fdsrc is-live=true do-timestamp=true blocksize={size[0] * size[1] * 3 // 2} ! {caps}"
    with raw.open() as frames:
        live = subprocess.run(
            ["gst-launch-1.0", "-q", *f"{camera} {rest}".split()], stdin=frames, capture_output=True, timeout=120
        )
    assert live.returncode == 0, live.stderr
    assert len(replayed) == 3 and all(frame["objects"] for frame in replayed)
    assert findings(parse_lines(live.stdout.decode())) == findings(replayed)


def test_a_folder_of_any_sizes(tmp_path, marker):
    picture(tmp_path / "a.png", (641, 361), BOX)
    dump(tmp_path / "b_320x240.NV12", frames=2)
    dump(tmp_path / "c_161x121.yuv", (161, 121))
    picture(tmp_path / "d.jpg", (1, 1))
    (tmp_path / "notes.md").write_text("not a picture")
    frames = parse_lines(
        launch(f"foveafeedback location={tmp_path} ! foveapyramid ! foveadetect model={marker} ! foveajsonsink")
    )
    assert [(frame["frame"], frame["file"], frame["width"]) for frame in frames] == [
        (0, "a.png", 641),
        (1, "b_320x240.NV12", 320),
        (2, "b_320x240.NV12", 320),
        (3, "c_161x121.yuv", 161),
        (4, "d.jpg", 1),
    ]
    assert all(only_box(frame) == pytest.approx(BOX, abs=1) for frame in frames[:4])


LIST = "# a comment\nsub/my gate.png\nraw.bin 320x240\n\n./sub/my gate.png\n"


@pytest.mark.parametrize(
    "saved", [LIST, "\ufeff" + LIST.replace("\n", " \r\n"), '"sub\\my gate.png"\nraw.bin,320X240\n"sub/my gate.png"']
)
def test_a_list_as_people_save_it(tmp_path, marker, saved):
    (tmp_path / "sub").mkdir()
    picture(tmp_path / "sub/my gate.png", box=BOX)
    dump(tmp_path / "raw.bin")
    (tmp_path / "list.txt").write_bytes(saved.encode())
    frames = run(tmp_path / "list.txt", marker, "--feedback", cwd="/")
    assert [frame["file"] for frame in frames] == ["sub/my gate.png", "raw.bin", "sub/my gate.png"]


def test_mistakes_are_refused_before_anything_runs(tmp_path, marker):
    raw = dump(tmp_path / "a.nv12")

    def refused(*words):
        return refusal("run", *words, "--model", marker)

    assert "has 115200 bytes, which is no whole number of 640x480 NV12 frames of 460800 bytes" in refused(
        raw, "--feedback", "--size", "640x480"
    )
    assert "name says 320x240, but its size is given as 160x120" in refused(
        dump(tmp_path / "b_320x240.nv12"), "--feedback", "--size", "160x120"
    )
    assert "set `size`" in refused(raw, "--feedback")
    assert "`colours` needs `feedback`" in refused(raw, "--colours", "full")
    (tmp_path / "list.txt").write_text("a.nv12 320x240\nabsent.png\n")
    assert "list.txt:2: there is no file" in refused(tmp_path / "list.txt", "--feedback")
    launched = call("gst-launch-1.0", "foveafeedback", f"location={raw}", "size=100x100", "!", "fakesink")
    assert launched.returncode != 0 and "115200 bytes" in launched.stderr and "100x100" in launched.stderr


def test_a_loop_at_a_set_rate(tmp_path):
    picture(tmp_path / "a.png", (32, 32))
    picture(tmp_path / "b.png", (48, 32))
    start = time.monotonic()
    frames = parse_lines(
        launch(f"foveafeedback location={tmp_path} rate=10 loop=true ! identity eos-after=8 ! foveajsonsink")
    )
    assert time.monotonic() - start > 0.6  # a slow machine only makes it longer
    assert [(frame["file"], frame["time"]) for frame in frames[:7]] == [
        ("ab"[i % 2] + ".png", i / 10) for i in range(7)
    ]


def test_a_loop_ends_with_an_error_after_a_round_with_a_damaged_file(tmp_path, marker):
    (tmp_path / "a.png").write_text("damaged")
    picture(tmp_path / "b.png")
    result = call("fovea", "run", tmp_path, "--feedback", "--loop", "--model", marker, "--json", "-")
    assert result.returncode == 1 and "a.png" in result.stderr
    assert [frame["file"] for frame in parse_lines(result.stdout)] == ["b.png"]


def test_a_level_is_the_picture_that_opencv_makes(tmp_path, shared):
    source = shared / "data/coco/images/000000001503.jpg"
    launch(
        f"foveafeedback location={source} ! foveapyramid level=4 ! videoconvert ! pngenc ! filesink location=half.png",
        tmp_path,
    )
    expected = cv2.resize(cv2.imread(str(source)), (160, 120), interpolation=cv2.INTER_AREA)
    assert np.abs(cv2.imread(str(tmp_path / "half.png")).astype(int) - expected).mean() < 2


def test_replayed_stills_can_be_scored(tmp_path, shared):
    truth, model = shared / "data/faces/faces.json", shared / "models/ultraface_rfb_320.onnx"
    chain = f"foveapyramid ! foveainfer model={model} ! foveassd threshold=0.05"
    launch(
        f"foveafeedback location={truth.parent}/images ! {chain} ! foveaaccuracysink location=r.json coco={truth}",
        tmp_path,
    )
    (figures,) = parse_lines(fovea("eval", "--coco", truth, "--results", tmp_path / "r.json", "--json").stdout)
    assert figures["AP50"] > 0.6
