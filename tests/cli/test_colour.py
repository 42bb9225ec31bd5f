import pytest
from pytest import approx

from support import graphs
from support.tools import call, ffmpeg, fovea, parse_lines, picture, run


@pytest.fixture
def probe(tmp_path):
    return graphs.probe(tmp_path / "probe.onnx")


@pytest.fixture
def red(tmp_path):
    return picture(tmp_path / "red.png", (640, 640), (0, 0, 640, 640))


def pixel(frame):
    return [(found["score"] - 0.5) * 1000 for found in sorted(frame["objects"], key=lambda found: found["class_id"])]


@pytest.mark.parametrize("matrix", ["bt709", "bt470bg", "bt2020nc"])
@pytest.mark.parametrize("levels", ["tv", "pc"])
@pytest.mark.parametrize("name", ["red.mp4", "red.h264"])
def test_conversion_follows_the_tags(tmp_path, probe, red, matrix, levels, name):
    video = ffmpeg("-i", red, "-colorspace", matrix, "-color_range", levels, "-pix_fmt", "yuv420p", tmp_path / name)
    assert pixel(run(video, probe, "--input-scale", 1)[0]) == approx([255, 0, 0], abs=3)


@pytest.mark.parametrize(("order", "expected"), [("rgb", [255, 0, 0]), ("bgr", [0, 0, 255])])
def test_every_input_path_gives_the_models_order(tmp_path, probe, red, order, expected):
    mjpeg = ffmpeg("-i", red, "-c:v", "mjpeg", "-pix_fmt", "yuvj420p", tmp_path / "red.avi")
    frames = [run(source, probe, "--input-scale", 1, "--input-order", order)[0] for source in (red, mjpeg)]
    line = f"videotestsrc num-buffers=1 pattern=red ! video/x-raw,format=BGR ! foveadetect input-order={order}"
    frames += parse_lines(
        call("gst-launch-1.0", "-q", *line.split(), "input-scale=1", f"model={probe}", "!", "foveajsonsink").stdout
    )
    assert [pixel(frame) for frame in frames] == [approx(expected, abs=3)] * 3


def test_normalisation_is_applied_once_and_printed(tmp_path, probe):
    grey = picture(tmp_path / "grey.png")
    flags = ["--input-scale", 1, "--input-mean", "10,20,30", "--input-std", "1,2,4"]
    assert pixel(run(grey, probe, *flags)[0]) == approx([80, 35, 15], abs=0.2)
    assert "(pixel * 1 - [10, 20, 30]) / [1, 2, 4]" in fovea("run", grey, "--model", probe, *flags).stderr
    assert pixel(run(grey, probe, "--input-scale", 1)[0]) == approx([90, 90, 90], abs=0.2)
