"""Clips of a red box that moves, whose frames carry their number."""

import json
import subprocess

import cv2
import numpy as np

from support.tools import call

SIZE = (320, 180)
BITS = 12


def wandering(number):
    """The box of a frame. It is far from that of the frames before and after."""
    left, top = 20 + number * 70 % 230, 50 + number * 30 % 80
    return [left, top, left + 40, top + 40]


def walking(number):
    """From left to right, 4 pixels a frame."""
    return [10 + 4 * number, 70, 50 + 4 * number, 130]


def numbered_frame(number, box):
    """The number stands along the bottom in black and white bars, the lowest bit first."""
    pixels = np.full((SIZE[1], SIZE[0], 3), 90, np.uint8)
    for bit in range(BITS):
        pixels[-8:, 24 * bit : 24 * bit + 24] = 255 * (number >> bit & 1)
    if box:
        pixels[box[1] : box[3], box[0] : box[2]] = (0, 0, 255)
        pixels[box[1] + 8 : box[3] - 8 : 4, box[0] + 8 : box[2] - 8] = 255  # detail that blurring must destroy
    return pixels


def number_of(pixels):
    zoom = pixels.shape[1] / SIZE[0]
    return sum(int(pixels[-3, int((24 * bit + 12) * zoom), 1] > 128) << bit for bit in range(BITS))


def scene(path, place=walking, frames=60, options=("-bf", 0, "-g", 10, "-sc_threshold", 0), bars=lambda number: number):
    words = ["ffmpeg", "-v", "error", "-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "320x180", "-r", 25, "-i", "-"]
    pixels = b"".join(numbered_frame(bars(number), place(number)).tobytes() for number in range(frames))
    subprocess.run(map(str, [*words, "-pix_fmt", "yuv420p", "-crf", 12, *options, path]), input=pixels, check=True)
    return path


def frames_of(video):
    capture, frames = cv2.VideoCapture(str(video)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
    return frames


def probe(video):
    """The video stream, with the time of each frame in the order shown."""
    entries = "stream=codec_name,width,height:frame=pts_time"
    found = json.loads(call("ffprobe", "-v", "error", "-show_entries", entries, "-of", "json", video).stdout)
    return found["streams"][0] | {"times": [float(frame["pts_time"]) for frame in found["frames"]]}


def deployment(folder, sources, **sections):
    """With the marker model, which must be in the folder."""
    path = folder / "site.yaml"
    path.write_text(json.dumps({"models": {"red": "marker.onnx"}, "sources": sources} | sections, indent=1))
    return path


def events_of(lines, kind=None):
    return [event for line in lines for event in line.get("events", []) if kind in (None, event["kind"])]
