"""What `fovea compile` asks for. It and all files of a compilation lie in the working directory."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

INPUT = "image"  # the name of the compiled model's input


@dataclass
class Job:
    name: str
    target: str
    precision: str
    input: str
    channels_last: bool
    own_size: list[int]  # width and height, at which the file is known to run
    size: list[int]
    order: str
    scale: float
    mean: list[float]
    std: list[float]
    raw_heads: bool
    outputs: list[dict[str, Any]]  # each has the `tensor` in the file, its new `name`, and its `shape`

    @staticmethod
    def read() -> Job:
        return Job(**json.loads(Path("job.json").read_bytes()))

    def frames(self) -> Any:
        """Each is 1x3xHxW pixels from 0 to 255, fitted and ordered as the recipe says."""
        return np.fromfile("frames.raw", np.uint8).reshape(-1, 1, 3, self.size[1], self.size[0])

    def test_frames(self) -> Any:
        """Those on which the quantised model is compared with the float one."""
        frames = self.frames()
        return frames[:: max(1, len(frames) // 8)]

    def normalised(self, pixels: Any) -> Any:
        mean, std = np.reshape(self.mean, (3, 1, 1)), np.reshape(self.std, (3, 1, 1))
        return ((pixels * self.scale - mean) / std).astype(np.float32)

    @staticmethod
    def save_outputs(name: str, outputs: Iterable[Any]) -> None:
        Path(name).write_bytes(b"".join(np.asarray(output, np.float32).tobytes() for output in outputs))
