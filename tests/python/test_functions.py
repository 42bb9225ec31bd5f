"""Python functions as stages and decoders."""

import sys

import fovea
import numpy as np
import pytest

from support import graphs, tools
from support.cameras import Site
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
    with pytest.raises(fovea.Error, match=r"assign to frame\.objects"):
        list(fovea.run(site({"python": "stages.py:give"})))


def test_the_api_may_name_no_function(site, yard, processes):
    running = Site(processes, yard, {}, api={"listen": 0, "folders": ["."]})
    status, reply = running.request(
        "PUT", "/v1/sources/a", {"uri": "walk.mp4", "stages": [{"python": "stages.py:tag"}]}
    )
    assert status == 400 and "only in the deployment's file" in str(reply)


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
    (tmp_path / "decoders.py").write_text(DECODERS)
    (tmp_path / "m.yaml").write_text("decoder: decoders.py:peaks\nlabels: [a, b, c]\n")
    still = tools.picture(tmp_path / "a.png")
    expected = [{"label": "c", "class_id": 2, "score": 0.9, "box": [288, 128, 368, 208]}]
    assert tools.run(still, model)[0]["objects"] == fovea.Detector(model)(still).to_dict()["objects"] == expected
    with pytest.raises(fovea.Error, match=r"scores \(n,\).*\(3,\)"):
        fovea.Detector(model, decoder=f"{tmp_path}/decoders.py:wrong")(still)
