"""Runs the command as a user would, and makes pictures and clips for it."""

import json
import os
import subprocess

import cv2
import numpy as np
import pycocotools.mask


def call(*words, env=None, cwd=None, timeout=300):
    command = [str(word) for word in words]
    return subprocess.run(
        command, env=os.environ | (env or {}), cwd=cwd, capture_output=True, text=True, timeout=timeout
    )


def fovea(*words, **options):
    result = call("fovea", *words, **options)
    assert result.returncode == 0, result.stderr
    return result


def launch(description, cwd=None):
    """What the pipeline prints."""
    result = call("gst-launch-1.0", "-q", *description.split(), cwd=cwd)
    assert result.returncode == 0, result.stderr
    return result.stdout


def parse_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def run(source, model, *flags, **options):
    """The result of each frame."""
    return parse_lines(fovea("run", source, "--model", model, "--json", "-", *flags, **options).stdout)


def refusal(*words, code=2, **options):
    """The one line with which the command fails."""
    result = call("fovea", *words, **options)
    assert result.returncode == code, result.stderr
    (line,) = result.stderr.splitlines()
    return line


def ffmpeg(*words):
    result = call("ffmpeg", "-v", "error", "-y", *words)
    assert result.returncode == 0, result.stderr
    return words[-1]


def picture(path, size=(640, 640), box=None):
    """Grey, with a red box."""
    pixels = np.full((size[1], size[0], 3), 90, np.uint8)
    if box:
        pixels[box[1] : box[3], box[0] : box[2]] = (0, 0, 255)
    assert cv2.imwrite(str(path), pixels)
    return path


def clip(path, size=(1280, 720), box=(200, 120, 600, 400), frames=5, options=("-pix_fmt", "yuv420p")):
    still = picture(path.with_suffix(".source.png"), size, box)
    matrix = ["-colorspace", "bt709", "-color_range", "tv"]
    ffmpeg("-loop", 1, "-i", still, "-frames:v", frames, *matrix, *options, path)
    still.unlink()
    return path


def only_box(frame):
    (found,) = frame["objects"]
    return found["box"]


def overlap(a, b):
    common = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return common / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - common)


def matching(wanted, objects, pixels, score):
    """The first of `objects` that is as close to `wanted` as that, or None."""
    for other in objects:
        same = other["class_id"] == wanted["class_id"] and abs(other["score"] - wanted["score"]) <= score
        if same and np.allclose(other["box"], wanted["box"], atol=pixels, rtol=0):
            return other
    return None


def assert_same_objects(found, expected, pixels=0.2, score=0.002):
    assert len(found) == len(expected) > 0
    for wanted in expected:
        assert matching(wanted, found, pixels, score), (wanted, found)


def decode_mask(rle):
    return pycocotools.mask.decode(rle).astype(bool)


def mask_overlap(a, b):
    return (a & b).sum() / (a | b).sum()


def draw_map(frame):
    """The class of each pixel, or 255 for none."""
    (only,) = frame["maps"]
    classes = np.full((frame["height"], frame["width"]), 255)
    for region in only["regions"]:
        classes[decode_mask(region["mask"])] = region["class_id"]
    return classes
