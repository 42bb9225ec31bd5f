"""compile_model.py MODEL FOLDER LOGS: does the job in FOLDER with the vendor's compiler, in whose environment it runs.

It leaves the file `compiled`, with float.raw and quantised.raw to compare, and prints what the user should know.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from compile_job import INPUT, Job
from vendor_steps import Log, main

SCRIPTS = Path(__file__).resolve().parent


def tool(log: Log, name: str, *arguments: object) -> str:
    return log.run(name, name, *arguments)


def run_quantised(log: Log, file: object) -> None:
    log.run("the quantised model", sys.executable, "-B", SCRIPTS / "run_quantised.py", file)


def horizon(job: Job, log: Log) -> None:
    Path("frames").mkdir()
    for index, frame in enumerate(job.frames()):
        frame.astype(np.float32).tofile(f"frames/{index:03}.raw")
    config = {
        "model_parameters": {
            "onnx_model": "model.onnx",
            "march": "bayes-e",
            "working_dir": "made",
            "output_model_file_prefix": job.name,
        }
        | ({"remove_node_type": "Dequantize"} if job.raw_heads else {}),
        "input_parameters": {
            "input_name": INPUT,
            "input_type_rt": "nv12",
            "input_type_train": job.order,
            "input_layout_train": "NCHW",
            # The model gets (pixel - mean_value) * scale_value.
            "norm_type": "data_mean_and_scale",
            "mean_value": " ".join(f"{mean / job.scale:.12f}" for mean in job.mean),
            "scale_value": " ".join(f"{job.scale / std:.12f}" for std in job.std),
        },
        "calibration_parameters": {
            "cal_data_dir": "frames",
            "cal_data_type": "float32",
            "calibration_type": "max",
            "max_percentile": 0.99995,
            "per_channel": True,
        },
        "compiler_parameters": {"compile_mode": "latency", "optimize_level": "O1", "input_source": {INPUT: "pyramid"}},
    }
    Path("config.yaml").write_text(json.dumps(config))
    printed = tool(log, "hb_mapper", "makertbin", "--model-type", "onnx", "--config", "config.yaml")
    Path(f"made/{job.name}.bin").rename("compiled")
    run_quantised(log, f"made/{job.name}_quantized_model.onnx")

    # The rows of its table of nodes: name, where it runs, subgraph and type.
    on_cpu = Counter(re.findall(r"^\S+ +CPU +-- +(\w+)", printed, re.MULTILINE))
    if on_cpu:
        operators = ", ".join(f"{count} {kind}" for kind, count in on_cpu.items())
        print(f"some operators fall to the board's CPU, which is slower, and bpu-sim may refuse the file: {operators}")


def sophgo(job: Job, log: Log) -> None:
    tool(log, "model_transform", "--model_name", job.name, "--model_def", "model.onnx", "--mlir", "model.mlir")
    options = ["--chip", job.target, "--quantize", job.precision.upper(), "--model", "model.bmodel"]
    if job.precision == "int8":
        names = []
        for index, frame in enumerate(job.frames()):
            names.append(f"frame{index}.npz")
            np.savez(names[-1], **{INPUT: job.normalised(frame)})
        Path("frames.txt").write_text("\n".join(names))
        method = ["--cali_method", "mse", "--tune_num", "0"]
        tool(log, "run_calibration", "model.mlir", "--data_list", "frames.txt", *method, "-o", "table")
        options += ["--calibration_table", "table", "--quant_input"] + (["--quant_output"] if job.raw_heads else [])
    tool(log, "model_deploy", "--mlir", "model.mlir", *options, "--debug")
    Path("model.bmodel").rename("compiled")
    run_quantised(log, next(Path().glob("*_tpu.mlir")))


def compile_model(model: Path, folder: Path, logs: Path) -> None:
    os.chdir(folder)
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ.get('PATH', os.defpath)}"
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # the tools start more threads than there may be cores
    os.environ["PYTHONNOUSERSITE"] = "1"
    for name in ("PYTHONPATH", "PYTHONHOME"):
        os.environ.pop(name, None)
    job = Job.read()
    with Log(logs, job.name) as log:
        log.run(f"preparing {model.name}", sys.executable, "-B", SCRIPTS / "prepare_onnx.py", model)
        (horizon if job.target == "x5" else sophgo)(job, log)


if __name__ == "__main__":
    main(compile_model)
