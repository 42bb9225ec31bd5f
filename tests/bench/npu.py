"""Times the host beside a stand-in for a BPU that takes 5 ms a job. The exit code is 1 if a target is missed.

./dev exec python tests/bench/npu.py
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from systems import repeated
from views import DATA, MODELS, report

from support.npu import BUILD, SCRIPTED_BPU, replaying
from support.tools import call, fovea

JOB_MS = 5


def main():
    assert call("ninja", "-C", BUILD, "tests/libdnn-stand-in.so").returncode == 0
    met = []
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "slow.bin")
        model.write_text(json.dumps([replaying(MODELS / "vendor", milliseconds=JOB_MS)]))
        for name, clip in {"1080p": "pedestrians-1080p.h264", "540p": "motorway.mp4"}.items():
            words = ["bench", model, repeated(DATA / "video" / clip, 3, Path(folder)), "--streams", 4, "--json"]
            rounds = [json.loads(fovea(*words, env=SCRIPTED_BPU).stdout) for _ in range(3)]
            busy = statistics.median(each["pipeline"]["fps"] * JOB_MS / 1000 for each in rounds)
            host = statistics.median(each["pipeline"]["cpu_ms"] - each["decoding"]["cpu_ms"] for each in rounds)
            met.append(report(busy > 0.95, f"{name}: four streams keep the device {busy:.1%} busy"))
            met.append(report(host < 0.5, f"{name}: the host takes {host:.2f} ms a frame outside decoding"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
