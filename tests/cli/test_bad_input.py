"""Bad input gets one line that names the cause, and nothing is lost."""

import os
import signal
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from support.tools import call, clip, ffmpeg, parse_lines, picture, refusal


def noisy_clip(path, *options):
    return ffmpeg("-f", "lavfi", "-i", "testsrc2=size=320x240:duration=2", "-pix_fmt", "yuv420p", *options, path)


def cut(path, share=0.6):
    os.truncate(path, int(path.stat().st_size * share))
    return path


def write(path, content):
    path.write_bytes(content)
    return path


def huge_still(path):
    cv2.imwrite(str(path), np.zeros((8, 16385, 3), np.uint8))
    return path


UNREADABLE = {
    "missing": (lambda d: d / "a.mp4", 2, "No such file"),
    "empty": (lambda d: write(d / "a.mp4", b""), 2, "the file is empty"),
    "empty folder": (lambda d: d, 1, "holds no JPEG"),
    "pipe": (lambda d: os.mkfifo(d / "a.mp4") or d / "a.mp4", 2, "not a regular file"),
    "text": (lambda d: write(d / "a.mp4", b"just some notes\n" * 100), 1, "a.mp4: "),
    "three bytes": (lambda d: write(d / "a.h264", b"\0\0\1"), 1, "a.h264: "),
    "noise": (lambda d: write(d / "a.avi", np.random.default_rng(0).bytes(50_000)), 1, "cannot read it as video"),
    "sound": (lambda d: ffmpeg("-f", "lavfi", "-i", "sine=duration=1", d / "a.mp4"), 1, "no video track"),
    "mp4 without its index": (lambda d: cut(noisy_clip(d / "a.mp4")), 1, "truncated"),
    "palette": (lambda d: noisy_clip(d / "a.avi", "-pix_fmt", "pal8", "-c:v", "rawvideo"), 1, "palette"),
    "cut jpeg": (lambda d: cut(picture(d / "a.jpg")), 1, "truncated"),
    "cut png": (lambda d: cut(picture(d / "a.png")), 1, "truncated"),
    "huge png": (lambda d: huge_still(d / "a.png"), 1, "16385x8, over the limit of 16384"),
    "huge jpeg": (lambda d: huge_still(d / "a.jpg"), 1, "16385x8, over the limit of 16384"),
    "huge video": (lambda d: clip(d / "a.mkv", (16400, 16), None, 1, ["-c:v", "ffv1"]), 1, "over the limit of 16384"),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_an_unreadable_source_gets_one_line_and_spares_the_old_results(tmp_path, marker, case):
    make, code, words = UNREADABLE[case]
    results = write(tmp_path / "out.jsonl", b'{"stream":"earlier"}\n')
    assert words in refusal("run", make(tmp_path), "--model", marker, "--json", results, code=code, timeout=60)
    assert results.read_text() == '{"stream":"earlier"}\n'


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", ["-movflags", "faststart"]), ("a.mkv", []), ("a.avi", []), ("a.h264", [])]
)
def test_a_truncated_clip_gives_its_frames_and_then_fails(tmp_path, marker, name, options):
    result = call("fovea", "run", cut(noisy_clip(tmp_path / name, *options)), "--model", marker, "--json", "-")
    frames = parse_lines(result.stdout)
    assert result.returncode == 1 and 10 < len(frames) < 50
    assert f"truncated; {len(frames)} frames could be read" in result.stderr


def test_a_bad_source_does_not_stop_the_others(tmp_path, marker):
    sound = ["-f", "lavfi", "-i", "sine=duration=3"]
    good = ffmpeg("-i", noisy_clip(tmp_path / "silent.mp4"), *sound, "-c:v", "copy", tmp_path / "good.mp4")
    result = call("fovea", "run", write(tmp_path / "bad.mp4", b"x" * 999), good, "--model", marker, "--json", "-")
    assert result.returncode == 1 and "bad.mp4" in result.stderr
    assert [frame["stream"] for frame in parse_lines(result.stdout)] == ["good"] * 50


def test_names_stay_text(tmp_path, marker):
    names = ['a ! fakesink name="x" 街.mp4', "[a,b].png", "c, d.png"]
    clip(tmp_path / names[0], frames=1)
    for name in names[1:]:
        picture(tmp_path / name)
    frames = parse_lines(call("fovea", "run", *names, "--model", marker, "--json", "-", cwd=tmp_path).stdout)
    assert {frame.get("file", frame["stream"] + ".mp4") for frame in frames} == set(names)


def test_outputs_that_cannot_work_are_refused(tmp_path, marker):
    video = clip(tmp_path / "a.mp4")
    assert "is also a source" in refusal("run", video, "--model", marker, "--json", video)
    other = clip(tmp_path / "b.mp4")
    assert "does not hold such results" in refusal("run", "--model", marker, "--json", other, video)
    assert other.read_bytes() == video.read_bytes()
    (labels := tmp_path / "instances.json").write_text('{"images": []}')
    assert "does not hold such results" in refusal("run", video, "--model", marker, "--json", labels)
    assert labels.read_text() == '{"images": []}'
    assert "folder does not exist" in refusal("run", video, "--model", marker, "--json", tmp_path / "no/out.jsonl")
    full = call("fovea", "run", video, "--model", marker, "--json", "/dev/full")
    assert full.returncode == 1 and full.stderr.count("/dev/full: No space left") == 1
    assert "threshold: 50 is not from 0 to 1" in refusal("run", video, "--model", marker, "--threshold", 50)
    assert "did you mean 'marker'" in refusal("run", video, "--model", marker, "--classes", "markr")


@pytest.mark.parametrize(("indent", "offered"), [("", "models"), ("    ", "uri")])
def test_a_misplaced_key_is_named_before_anything_starts(tmp_path, marker, indent, offered):
    picture(tmp_path / "a.png")
    lines = [f"models: {{red: {marker}}}", "outputs: [json: out.jsonl]", "sources:", "  a:", "    uri: a.png"]
    (tmp_path / "site.yaml").write_text("\n".join([*lines, f"{indent}threshold: 0.5"]))
    line = refusal("run", tmp_path / "site.yaml")
    assert "site.yaml:6: unknown key 'threshold'; choose from" in line and f" {offered}," in line
    assert not (tmp_path / "out.jsonl").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_with_whole_results(tmp_path, marker, number):
    """It comes when the shorter of two files has ended."""
    long = write(tmp_path / "long.h264", noisy_clip(tmp_path / "a.h264").read_bytes() * 200)
    command = ["fovea", "run", long, clip(tmp_path / "short.mp4", frames=2), "--model", marker, "--json", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        early = ""
        while early.count('"short"') < 2:
            early += next(process.stdout)
        early += next(process.stdout)
        process.send_signal(number)
        frames = parse_lines(early + process.stdout.read())
        assert f"stopped after {len(frames)} frame" in process.stderr.read()
    numbers = [frame["frame"] for frame in frames if frame["stream"] == "long"]
    assert process.returncode == 0 and numbers == list(range(len(frames) - 2))
    assert len(frames) < 10_000


@pytest.mark.parametrize(
    ("hidden", "words"),
    [("playback", "decodebin is missing; install gst-plugins-base"), ("isomp4", "install gst-plugins-good")],
)
def test_a_missing_element_is_named_with_its_package(tmp_path, marker, hidden, words):
    plugins = tmp_path / "plugins"
    plugins.mkdir()
    folder = Path(call("pkg-config", "--variable=pluginsdir", "gstreamer-1.0").stdout.strip())
    for name in {"coreelements", "typefindfunctions", "playback", "isomp4"} - {hidden}:
        (plugins / f"libgst{name}.so").symlink_to(folder / f"libgst{name}.so")
    env = {"GST_PLUGIN_SYSTEM_PATH": str(plugins), "GST_PLUGIN_PATH": "", "GST_REGISTRY": str(tmp_path / "registry")}
    assert words in refusal("run", clip(tmp_path / "a.mp4"), "--model", marker, code=1, env=env)
