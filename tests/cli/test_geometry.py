"""Boxes land on the object, however the frame is stored. A pixel of the input is two or three of the frame."""

import numpy as np
import pytest
from pytest import approx

from support import graphs
from support.tools import clip, ffmpeg, launch, only_box, parse_lines, picture, run

BOX = (200, 120, 600, 400)


@pytest.fixture(scope="module")
def upright(tmp_path_factory):
    return clip(tmp_path_factory.mktemp("clips") / "in.mp4")


@pytest.mark.parametrize("size", [(1920, 1080), (1080, 1920)])
@pytest.mark.parametrize("flags", [[], ["--input-align", "top-left"]])
def test_letterbox(tmp_path, marker, size, flags):
    (frame,) = run(picture(tmp_path / "a.png", size, (300, 600, 900, 960)), marker, *flags)
    assert (frame["width"], frame["height"]) == size
    assert only_box(frame) == approx((300, 600, 900, 960), abs=1)


@pytest.mark.parametrize("fit", ["stretch", "crop"])
def test_other_fits(tmp_path, marker, fit):
    (frame,) = run(picture(tmp_path / "a.png", (1280, 640), (400, 100, 700, 300)), marker, "--input-fit", fit)
    assert only_box(frame) == approx((400, 100, 700, 300), abs=1)


def test_padding_has_the_chosen_place_and_value(tmp_path):
    corner = graphs.probe(tmp_path / "corner.onnx", x=0, y=0)
    wide = picture(tmp_path / "a.png", (128, 64))

    def value(*flags):
        return (run(wide, corner, "--input-scale", 1, *flags)[0]["objects"][0]["score"] - 0.5) * 1000

    assert value("--input-pad", 33) == approx(33, abs=0.2)
    assert value("--input-pad", 33, "--input-align", "top-left") == approx(90, abs=0.2)


@pytest.mark.parametrize(
    ("name", "size", "options"),
    [
        ("a.mp4", (642, 482), ["-pix_fmt", "yuv420p"]),
        ("a.mp4", (641, 481), ["-pix_fmt", "yuv444p"]),
        ("a.mp4", (642, 482), ["-pix_fmt", "yuv420p10le", "-c:v", "libx265"]),
        ("a.mkv", (642, 482), ["-pix_fmt", "yuv422p", "-c:v", "ffv1"]),
        ("a.ts", (642, 484), ["-pix_fmt", "yuv420p", "-c:v", "libx264", "-flags", "+ildct"]),
        ("a.mov", (672, 482), ["-c:v", "v210"]),
        ("a.webm", (642, 482), ["-pix_fmt", "yuv420p"]),
    ],
)
def test_odd_rows_and_other_codecs(tmp_path, marker, name, size, options):
    frames = run(clip(tmp_path / name, size, options=options), marker)
    assert [frame["time"] for frame in frames] == approx([0, 0.04, 0.08, 0.12, 0.16])
    for frame in frames:
        assert only_box(frame) == approx(BOX, abs=1.5)


def test_padded_planes_give_the_tensor_of_packed_ones(tmp_path):
    """The network has random weights, so its boxes change with any pixel."""
    model = graphs.yolov8(tmp_path / "m.onnx")
    padded = np.random.default_rng(0).integers(16, 235, (1088 * 3 // 2, 2048), np.uint8)
    padded.tofile(tmp_path / "padded")
    np.vstack([padded[:1080, :1920], padded[1088 : 1088 + 540, :1920]]).tofile(tmp_path / "packed")

    def objects(name, layout=""):
        source = f"filesrc location={name} ! rawvideoparse format=nv12 width=1920 height=1080 {layout}"
        (frame,) = parse_lines(launch(f"{source} ! foveadetect model={model} threshold=0.1 ! foveajsonsink", tmp_path))
        return frame["objects"]

    layout = f"plane-strides=<2048,2048> plane-offsets=<0,{2048 * 1088}> frame-size={padded.size}"
    assert objects("padded", layout) == objects("packed") != []


@pytest.mark.parametrize(("turn", "tag"), [("transpose=1", 90), ("transpose=2", 270), ("hflip,vflip", 180)])
def test_rotation_tag(tmp_path, marker, upright, turn, tag):
    side = ffmpeg("-i", upright, "-vf", turn, tmp_path / "side.mp4")
    frame = run(ffmpeg("-display_rotation", tag, "-i", side, "-c", "copy", tmp_path / "tagged.mp4"), marker)[0]
    assert (frame["width"], frame["height"]) == (1280, 720)
    assert only_box(frame) == approx(BOX, abs=1)


def test_pixel_aspect_is_honoured_and_can_be_set(tmp_path, upright):
    # This model always answers with the middle of its input, so the box shows how the frame was laid into it.
    middle = graphs.probe(tmp_path / "middle.onnx")
    tagged = ffmpeg("-i", upright, "-vf", "scale=640:720,setsar=2", tmp_path / "sar.mp4")
    untagged = ffmpeg("-i", upright, "-vf", "scale=640:720,setsar=0", tmp_path / "none.mp4")
    wide = approx((80, 0, 560, 720), abs=1)
    assert run(tagged, middle)[0]["objects"][0]["box"] == wide
    assert run(untagged, middle)[0]["objects"][0]["box"] != wide
    assert run(untagged, middle, "--pixel-aspect", "2:1")[0]["objects"][0]["box"] == wide


def test_size_change(tmp_path, marker):
    sizes = [(640, 480), (1280, 720), (640, 480)]
    joined = tmp_path / "joined.h264"
    joined.write_bytes(b"".join(clip(tmp_path / "part.h264", size).read_bytes() for size in sizes))
    frames = run(joined, marker)
    assert [(frame["width"], frame["height"]) for frame in frames] == [size for size in sizes for _ in range(5)]
    assert [frame["time"] for frame in frames] == approx([i / 25 for i in range(15)])
    for frame in frames:
        assert only_box(frame) == approx(BOX, abs=1)


def test_tracks_and_zones_follow_a_size_change(tmp_path, marker):
    """The object keeps its place in the picture, and so lies elsewhere in pixels."""
    sizes, place = [(640, 480), (1280, 720), (640, 480)], np.array([0.6, 0.5, 0.8, 0.75])
    parts = [clip(tmp_path / "part.h264", size, [*np.int32(place * (size * 2))]).read_bytes() for size in sizes]
    (tmp_path / "joined.h264").write_bytes(b"".join(parts))
    frames = run(tmp_path / "joined.h264", marker, "--zones", "around=0.65,0.7,0.75,0.7,0.75,0.8,0.65,0.8")
    for frame in frames[4:15]:
        assert only_box(frame) == approx(place * ((frame["width"], frame["height"]) * 2), abs=3)
        assert (frame["objects"][0]["track"], frame["zones"][0]["occupancy"]) == (1, 1)
