"""A model for the stand-in of libdnn that replays what the vendor's simulator gave for the street photo."""

import json
import os
from pathlib import Path

BUILD = Path(os.environ.get("FOVEA_BUILD_DIR", Path(__file__).parents[2] / ".dev/build"))
SCRIPTED_BPU = {"FOVEA_LIBDNN": str(BUILD / "tests/libdnn-stand-in.so")}


def replaying(vendor, name="fastestdet", milliseconds=0):
    scales = json.loads((vendor / "expected.json").read_text())["fastestdet_x5_nv12.bin"]["output_scales"]
    outputs = [
        {"name": head, "type": "int32", "shape": [1, len(of), 22, 22], "padded": [1, len(of), 22, 32], "scales": of}
        for head, of in scales.items()
    ]
    return {
        "name": name,
        "does": "replay",
        "file": str(vendor / "fastestdet_x5_nv12.out"),
        "milliseconds": [milliseconds],
        "inputs": [{"name": "image", "type": "pyramid", "shape": [1, 528, 352]}],
        "outputs": outputs,
    }
