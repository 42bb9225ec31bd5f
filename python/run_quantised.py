"""Runs the quantised model on the test frames in the vendor's interpreter, and saves its outputs as quantised.raw."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from compile_job import INPUT, Job

# From RGB to full-range BT.601, with the colour differences around 0.
TO_YUV = [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]


def horizon(job: Job, file: str) -> Iterator[Any]:
    from horizon_tc_ui import HB_ONNXRuntime

    session = HB_ONNXRuntime(model_file=file)
    for frame in job.test_frames():
        # It takes NV12 as the BPU widens it: three signed channels, the last two repeated over 2x2 pixels.
        rgb = frame[0, :: 1 if job.order == "rgb" else -1].transpose(1, 2, 0)
        yuv = rgb @ np.transpose(TO_YUV) - [128, 0, 0]
        blocks = yuv.reshape(job.size[1] // 2, 2, job.size[0] // 2, 2, 3)
        blocks[..., 1:] = blocks[..., 1:].mean((1, 3), keepdims=True)
        pixels = blocks.reshape(1, *yuv.shape).round().clip(-128, 127).astype(np.int8)
        if session.get_inputs()[0].shape[1] == 3:
            pixels = pixels.transpose(0, 3, 1, 2)
        yield from session.run_direct([output["name"] for output in job.outputs], {INPUT: pixels})


def sophgo(job: Job, file: str) -> Iterator[Any]:
    from tpu_mlir.python.tools import model_runner

    for frame in job.normalised(job.test_frames()):
        tensors = model_runner.mlir_inference({INPUT: frame}, file, dump_all=False)
        yield from (np.copy(tensors[name]) for name in model_runner.g_mlir_module.output_names)


if __name__ == "__main__":
    job = Job.read()
    job.save_outputs("quantised.raw", (horizon if job.target == "x5" else sophgo)(job, sys.argv[1]))
