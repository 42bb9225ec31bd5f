"""Python functions as stages and decoders."""

import gzip
import json
import signal
import subprocess
import sys
import time

import fovea
import numpy as np
import pytest

from support import graphs, tools
from support.cameras import Site, small_marker
from support.scenes import deployment, events_of, walking

STAGES = """
import fovea
from limits import LEFT

def left_only(frame):
    frame.objects = [found for found in frame.objects if found.box[0] < LEFT]

def tag(frame):
    left, top, right, bottom = map(int, frame.objects[0].box)
    colour = "red" if frame.picture[top + 4, left + 4, 2] > 200 else "other"
    frame.objects = [frame.objects[0].replace(classes=[fovea.Class(colour, 0.5)]), fovea.Object((1, 2, 30, 40), "mine")]

def fail(frame):
    return 1 / (frame.number - 5) and None

def give(frame):
    return []
"""


@pytest.fixture
def site(yard):
    (yard / "stages.py").write_text(STAGES)
    (yard / "limits.py").write_text("LEFT = 100")

    def with_stages(*stages, source="walk.mp4"):
        return deployment(yard, {"a": source}, stages=[{"infer": "red"}, *stages])

    return with_stages


def test_a_stage_runs_under_the_command_the_elements_and_python(site, yard):
    file = site({"python": "stages.py:left_only"}, "track")
    lines = tools.parse_lines(tools.fovea("run", file, "--json", "-").stdout)
    counts = [len(line["objects"]) for line in lines if "frame" in line]
    assert counts[:20] == [1] * 20 and not any(counts[35:]) and len(events_of(lines, "track_start")) == 1
    assert [len(frame.objects) for frame in fovea.run(file)] == counts
    line = "foveasrc uri=walk.mp4 ! foveadetect model=marker.onnx ! foveapython function=stages.py:left_only"
    lines = tools.parse_lines(tools.launch(f"{line} ! foveatrack ! foveajsonsink", yard))
    assert [len(line["objects"]) for line in lines if "frame" in line] == counts


def test_a_stage_sees_and_changes_the_upright_frame(site, yard):
    tools.ffmpeg("-display_rotation", 90, "-i", yard / "walk.mp4", "-c", "copy", yard / "turned.mp4")
    for source in ("walk.mp4", "turned.mp4"):
        file = site({"python": {"function": "stages.py:tag"}}, source=source)
        plain = tools.run(yard / source, yard / "marker.onnx")[9]["objects"][0]["box"]
        found, mine = tools.parse_lines(tools.fovea("run", file, "--json", "-").stdout)[9]["objects"]
        assert found["box"] == plain and found["classes"][0]["label"] == "red"
        assert (mine["label"], mine["box"]) == ("mine", [1, 2, 30, 40])
    assert tools.overlap(plain, walking(9)) < 0.5


def test_a_tracker_does_not_bring_back_weak_boxes_past_a_stage(yard):
    (yard / "own.py").write_text("def stop(frame):\n    if frame.number >= 10:\n        frame.objects = []")
    heat = np.zeros((1, 3, 40, 40))
    heat[0, 0, 10, 20], heat[0, 0, 10, 22] = 0.9, 0.3
    graphs.stub(yard / "m.onnx", {"size": np.full((1, 2, 40, 40), 40.0), "heat": heat}, width=320, height=320)
    (yard / "decoders.py").write_text(DECODERS)
    model = {"file": "m.onnx", "decoder": "decoders.py:peaks", "labels": list("abc"), "iou": 0.9}
    site = {"models": {"m": model}, "stages": [{"infer": "m"}, {"python": "own.py:stop"}, "track"]}
    (yard / "weak.yaml").write_text(json.dumps(site | {"sources": {"a": "walk.mp4"}}))
    detected = [any(not found.predicted for found in frame.objects) for frame in fovea.run(yard / "weak.yaml")]
    assert all(detected[:10]) and not any(detected[10:])


@pytest.mark.parametrize(
    "program", [["fovea", "run"], [sys.executable, "-c", "import fovea, sys; list(fovea.run(sys.argv[1]))"]]
)
def test_what_a_stage_wrote_is_kept_when_the_process_ends(site, yard, program):
    (yard / "own.py").write_text("""import atexit, concurrent.futures, gzip, time
log, packed = open("log.txt", "w"), gzip.open("log.gz", "wt")
pool = concurrent.futures.ThreadPoolExecutor(1)
atexit.register(log.write, "end")
def write(number):
    time.sleep(0.02)
    print(number, file=log)
def note(frame):
    pool.submit(write, frame.number)
    print(frame.number, file=packed)
""")
    assert tools.call(*program, site({"python": "own.py:note"}), cwd=yard).returncode == 0
    numbers = [str(frame.number) for frame in fovea.run(site())]
    assert (yard / "log.txt").read_text().split() == [*numbers, "end"]
    assert gzip.decompress((yard / "log.gz").read_bytes()).decode().split() == numbers


def test_a_program_shares_its_modules_with_its_stages(site, yard):
    (yard / "own.py").write_text("seen = []\ndef note(frame):\n    seen.append(frame.number)")
    script = "import fovea, own, sys; assert [frame.number for frame in fovea.run(sys.argv[1])] == own.seen"
    assert tools.call(sys.executable, "-c", script, site({"python": "own.py:note"}), cwd=yard).returncode == 0


def test_a_second_ctrl_c_abandons_a_stage_that_hangs(site, yard, processes):
    (yard / "own.py").write_text("import time\ndef hang(frame):\n    print(flush=True)\n    time.sleep(1000)")
    script = "import fovea, sys; list(fovea.run(sys.argv[1]))"
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    file = site({"python": "own.py:hang"})
    process = processes.start(sys.executable, "-c", script, file, stdout=subprocess.PIPE, **restore)
    process.stdout.readline()
    for _ in range(2):
        process.send_signal(signal.SIGINT)
        time.sleep(1)
    assert process.wait(30) == -signal.SIGINT


def test_a_program_may_end_while_a_daemon_thread_is_in_a_model(yard):
    script = """import fovea, numpy, threading, time
detector, pixels = fovea.Detector("marker.onnx"), numpy.zeros((64, 64, 3), "uint8")
def work():
    while True:
        detector(pixels)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.5)"""
    assert tools.call(sys.executable, "-c", script, cwd=yard, timeout=60).returncode == 0


def test_mistakes_name_their_place(site, yard):
    (yard / "broken.py").write_text("import os\nimport absent_package\n")
    for function, words in {
        "stages.py": "file.py:name",
        "stages.py:absent": "no function 'absent'",
        "absent.py:f": "no file",
        "broken.py:f": "broken.py:2: ModuleNotFoundError",
    }.items():
        complaint = tools.refusal("check", site({"python": function}))
        assert words in complaint and "site.yaml:" in complaint
    with pytest.raises(fovea.Error, match=r"stages\.py:14: ZeroDivisionError"):
        list(fovea.run(site({"python": "stages.py:fail"})))
    with pytest.raises(fovea.ConfigError, match="argument json: expected a path"):
        fovea.run(site(), json=False)
    with pytest.raises(fovea.Error, match=r"assign to frame\.objects"):
        list(fovea.run(site({"python": "stages.py:give"})))


def test_the_api_may_name_no_function(site, yard, processes):
    running = Site(processes, yard, {}, api={"listen": 0, "folders": ["."]})
    status, reply = running.request(
        "PUT", "/v1/sources/a", {"uri": "walk.mp4", "stages": [{"python": "stages.py:tag"}]}
    )
    assert status == 400 and "only in the deployment's file" in str(reply)


def test_a_loop_may_be_left_just_as_its_file_starts_again(yard):
    tools.clip(yard / "short.mp4", (64, 64), (8, 8, 40, 40), frames=2)
    script = "import fovea\nfor _ in range(30): next(fovea.run('short.mp4', 'marker.onnx', loop=True))"
    assert tools.call(sys.executable, "-c", script, cwd=yard, timeout=60).returncode == 0


def test_a_program_may_end_in_the_middle_of_a_loop(site):
    script = "import fovea, sys; frames = fovea.run(sys.argv[1]); next(frames)"
    file = site({"python": "stages.py:tag"}, source={"uri": "walk.mp4", "loop": True})
    assert tools.call(sys.executable, "-c", script, file, timeout=60).returncode == 0


DECODERS = """
import numpy as np

def peaks(outputs, size):
    assert size == (320, 320)
    class_ids, rows, columns = np.nonzero(outputs["heat"][0] > 0.1)
    centres, sizes = 8 * np.c_[columns + 0.5, rows + 0.5], outputs["size"][0][:, rows, columns].T
    return np.c_[centres - sizes / 2, centres + sizes / 2], outputs["heat"][0, class_ids, rows, columns], class_ids

def wrong(outputs, size):
    return np.zeros((2, 4)), np.zeros(3), np.zeros(2)
"""


def test_a_decoder_gets_the_filter_the_mapping_and_the_labels(tmp_path):
    heat = np.zeros((1, 3, 40, 40))
    heat[0, 2, 10, 20:22], heat[0, 0, 30, 30] = [0.9, 0.8], 0.2
    outputs = {"size": np.full((1, 2, 40, 40), 40.0), "heat": heat}
    model = graphs.stub(tmp_path / "m.onnx", outputs, width=320, height=320)
    second = f"import fovea\nfovea.Detector({str(small_marker(tmp_path))!r})"
    (tmp_path / "decoders.py").write_text(DECODERS + second)
    (tmp_path / "m.yaml").write_text("decoder: decoders.py:peaks\nlabels: [a, b, c]\n")
    still = tools.picture(tmp_path / "a.png")
    expected = [{"label": "c", "class_id": 2, "score": 0.9, "box": [288, 128, 368, 208]}]
    assert tools.run(still, model)[0]["objects"] == fovea.Detector(model)(still).to_dict()["objects"] == expected
    with pytest.raises(fovea.Error, match=r"scores \(n,\).*\(3,\)"):
        fovea.Detector(model, decoder=f"{tmp_path}/decoders.py:wrong")(still)
