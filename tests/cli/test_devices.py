"""The command on each back end: the vendors' simulators, the stand-in for libdnn, and ONNX Runtime."""

import json
import os
import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest

from support import graphs
from support.npu import BUILD, SCRIPTED_BPU, replaying
from support.tools import (
    assert_same_objects,
    call,
    fovea,
    launch,
    only_box,
    overlap,
    parse_lines,
    picture,
    refusal,
    run,
)


@pytest.fixture
def vendor(shared):
    return shared / "models/vendor"


@pytest.fixture
def expected(vendor):
    return json.loads((vendor / "expected.json").read_text())


@pytest.fixture
def street(shared):
    return shared / "data/coco/images/000000303818.jpg"


def clipped(objects, scale=(1, 1)):
    return [each | {"box": np.clip(each["box"], 0, [480, 640] * 2) * np.tile(scale, 2)} for each in objects]


# The expected inputs were scaled by OpenCV, which rounds an eighth of the pixels to the grey level below Fovea's. That
# moves a quantised model's boxes, and one more box lies on the edge of the threshold or of suppression. The tests after
# this one feed the recorded inputs, and are exact.
@pytest.mark.usefixtures("simulators")
@pytest.mark.parametrize(
    ("name", "flags", "least_overlap", "score"),
    [
        ("fastestdet_bm1684x_f32.bmodel", [], 0.98, 0.003),
        ("fastestdet_bm1684x_int8.bmodel", [], 0.8, 0.05),
        ("fastestdet_x5_nv12.bin", ["--device", "bpu-sim"], 0.7, 0.05),
        ("fastestdet_x5_resizer.bin", ["--device", "bpu-sim"], 0.7, 0.05),
    ],
)
def test_each_compiled_file_finds_the_street(vendor, expected, street, name, flags, least_overlap, score):
    result = fovea("run", street, "--model", vendor / name, "--json", "-", *flags)
    (frame,) = parse_lines(result.stdout)  # so the simulator's log is not there
    wanted = clipped(expected[name].get("detections") or expected[name]["rois"][0]["detections"])
    for each in wanted:
        nearest = max(frame["objects"], key=lambda found: overlap(found["box"], each["box"]))
        assert nearest["label"] == each["label"] and overlap(nearest["box"], each["box"]) > least_overlap
        assert nearest["score"] == pytest.approx(each["score"], abs=score)
    assert len(frame["objects"]) - len(wanted) in (0, 1) and "simulator" in result.stderr


@pytest.mark.usefixtures("simulators")
@pytest.mark.parametrize("name", ["fastestdet_bm1684x_f32.bmodel", "fastestdet_bm1684x_int8.bmodel"])
def test_the_tpu_gives_the_recorded_detections(vendor, expected, tmp_path, name):
    planes = np.fromfile(vendor / "street_352x352.bgrp", np.uint8).reshape(3, 352, 352)
    cv2.imwrite(str(tmp_path / "input.png"), planes.transpose(1, 2, 0))
    (frame,) = run(tmp_path / "input.png", vendor / name)
    assert_same_objects(frame["objects"], clipped(expected[name]["detections"], (352 / 480, 352 / 640)))


@pytest.mark.usefixtures("simulators")
def test_the_bpu_gives_the_recorded_detections(vendor, expected):
    source = f"foveafeedback location={vendor}/street_352x352.nv12 size=352x352 colours=full"
    model = f"model={vendor}/fastestdet_x5_nv12.bin device=bpu-sim"
    (frame,) = parse_lines(launch(f"{source} ! foveadetect {model} ! foveajsonsink"))
    wanted = expected["fastestdet_x5_nv12.bin"]["detections"]
    assert_same_objects(frame["objects"], clipped(wanted, (352 / 480, 352 / 640)))


@pytest.mark.usefixtures("simulators")
def test_the_resizer_takes_regions_of_a_frame(vendor, expected):
    source = f"foveafeedback location={vendor}/street_480x640.nv12 size=480x640 colours=full"
    for roi in expected["fastestdet_x5_resizer.bin"]["rois"]:
        region = f"{roi['left']},{roi['top']},{roi['right'] + 1},{roi['bottom'] + 1}"
        model = f"model={vendor}/fastestdet_x5_resizer.bin device=bpu-sim regions={region}"
        (frame,) = parse_lines(launch(f"{source} ! foveadetect {model} ! foveajsonsink"))
        assert_same_objects(frame["objects"], roi["detections"])


@pytest.mark.usefixtures("simulators")
def test_an_hbm_runs_in_the_simulator_with_its_own_name(vendor, tmp_path):
    packed = (vendor / "fastestdet_x5_nv12.bin").read_bytes()
    (tmp_path / "bare.hbm").write_bytes(packed[packed.index(b"#B2Ehbm") : packed.index(b"PACKED_HBM_MODEL") - 2])
    words = ["--device", "bpu-sim", "--network", "fastestdet_subgraph_0"]
    assert "int32  1x80x22x22" in fovea("inspect", tmp_path / "bare.hbm", *words).stdout


@pytest.mark.usefixtures("simulators")
@pytest.mark.parametrize(
    ("name", "device"), [("fastestdet_x5_nv12.bin", "bpu-sim"), ("fastestdet_bm1684x_f32.bmodel", "auto")]
)
def test_a_damaged_file_is_refused_by_name(vendor, street, tmp_path, name, device):
    (tmp_path / name).write_bytes((vendor / name).read_bytes()[:300_000])
    result = call("fovea", "run", street, "--model", tmp_path / name, "--device", device, "--json=-")
    assert (result.returncode, result.stdout) == (2, "") and name in result.stderr and "truncated" in result.stderr


def test_the_file_picks_the_bpu_and_network_picks_its_model(vendor, expected, street, tmp_path):
    pack = tmp_path / "pack.HBM"
    pack.write_text(json.dumps([replaying(vendor, "day"), replaying(vendor, "night")]))
    assert "set `network` to one of day, night" in refusal("run", street, "--model", pack, env=SCRIPTED_BPU)
    assert "did you mean 'night'" in refusal("run", street, "--model", pack, "--network", "nigt", env=SCRIPTED_BPU)
    (frame,) = run(street, pack, "--network", "night", env=SCRIPTED_BPU)
    assert_same_objects(frame["objects"], expected["fastestdet_x5_nv12.bin"]["detections"])

    fovea("inspect", pack, street, "--network", "day", "--dump", tmp_path / "dump", env=SCRIPTED_BPU)
    recorded = np.fromfile(vendor / "street_352x352.nv12", np.uint8).reshape(1, 528, 352)
    assert np.abs(np.load(tmp_path / "dump/input.npy").astype(int) - recorded).mean() < 0.5
    stretched = cv2.resize(cv2.imread(str(street)), (352, 352))
    assert cv2.absdiff(cv2.imread(str(tmp_path / "dump/input.png")), stretched).mean() < 3


@pytest.mark.parametrize(
    ("model", "device", "words"),
    [
        ("a.onnx", "cuda", "no device cuda:0; it needs an NVIDIA GPU"),
        ("a.onnx", "TensorRT:1", "no device tensorrt:1"),
        ("a.onnx", "gpu.7", "no device 'gpu:7'"),
        ("a.onnx", "npu:7", "no device 'npu:7'"),
        ("a.onnx", "cudaa", "did you mean 'cuda'"),
        ("a.onnx", "cuda:first", "cuda:1 for the second"),
        ("a.onnx", "bpu", "only on cpu, gpu, npu, ort, cuda, tensorrt"),
        ("a.bin", "cpu", "only on bpu, bpu-sim"),
        ("a.bin", "auto", "use the device bpu-sim"),
        ("a.bin", "bpu-sim", "fovea simulator x5"),
        ("a.bmodel", "auto", "fovea simulator bm1684x"),
        ("a.wk", "auto", "needs a HiSilicon board"),
    ],
)
def test_a_missing_device_is_an_error(marker, tmp_path, model, device, words):
    shutil.copyfile(marker, tmp_path / model)
    env = {"FOVEA_VENDOR_DIR": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    assert words in refusal(
        "run", picture(tmp_path / "a.png"), "--model", tmp_path / model, "--device", device, env=env
    )


@pytest.mark.usefixtures("simulators")
def test_a_tpu_that_is_asked_for_is_not_simulated(vendor, street):
    words = ["run", street, "--model", vendor / "fastestdet_bm1684x_int8.bmodel", "--device"]
    assert "needs Sophgo's libsophon" in refusal(*words, "tpu")
    library = {"FOVEA_LIBBMRT": str(Path(os.environ["FOVEA_VENDOR_DIR"], "sophgo-sim/libbmrt.so.1.0"))}
    assert "no device tpu:1; Sophgo's driver finds 1" in refusal(*words, "tpu:1", env=library)


@pytest.mark.usefixtures("simulators")
def test_two_files_share_the_simulated_tpu(vendor, street, tmp_path):
    """The second needs more working memory than the first."""
    files = {name: str(vendor / f"fastestdet_bm1684x_{kind}.bmodel") for name, kind in (("a", "int8"), ("b", "f32"))}
    sources = {name: {"uri": str(street), "stages": [{"infer": name}]} for name in files}
    site = {"models": files, "sources": sources, "outputs": [{"json": "-"}]}
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    together = {frame["stream"]: frame["objects"] for frame in parse_lines(fovea("run", tmp_path / "site.yaml").stdout)}
    assert together == {name: run(street, file)[0]["objects"] for name, file in files.items()}

    site["models"] = {"a": files["a"], "b": {"file": files["b"], "device": "tpu"}}
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    result = call("fovea", "check", tmp_path / "site.yaml")
    assert result.returncode == 2 and "cannot be in one process" in result.stderr


def test_weights_of_an_xml_are_not_taken_for_a_bpu_model(tmp_path):
    for name in ("a.xml", "a.bin"):
        (tmp_path / name).write_text("x")
    assert "name that file" in refusal("inspect", tmp_path / "a.bin")


@pytest.mark.parametrize("name", ["yolox_nano", "yolov5n_fp16", "fastestdet", "deimv2_atto", "yunet_n_dynamic"])
def test_onnx_runtime_reads_a_model_as_openvino_does(shared, street, tmp_path, name):
    model = onnx.load(shared / f"models/{name}.onnx")
    model.doc_string = "so that it is not known by its digest"
    onnx.save(model, file := tmp_path / "model.onnx")
    source = street if name != "yunet_n_dynamic" else min((shared / "data/faces").rglob("*.jpg"))
    results = [
        fovea("run", source, "--model", file, "--json=-", "--shape=video", "--precision=full", "--device", device)
        for device in ("cpu", "ort")
    ]
    recipes = [re.match(r".*(raw heads|as it is)", result.stderr)[0] for result in results]
    assert recipes[0] == recipes[1]
    assert_same_objects(*(parse_lines(result.stdout)[0]["objects"] for result in results), pixels=1.5, score=0.01)


def test_onnx_runtime_takes_what_openvino_cannot_read(tmp_path):
    model = onnx.load(graphs.marker(tmp_path / "model.onnx"))
    last = model.graph.node[-1]
    name, last.output[0] = last.output[0], "unscaled"
    model.graph.node.append(
        onnx.helper.make_node("Scaler", ["unscaled"], [name], domain="ai.onnx.ml", offset=[0.0], scale=[1.0])
    )
    model.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 1))
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    words = [
        "run",
        picture(tmp_path / "a.png", box=(100, 200, 300, 400)),
        "--model",
        tmp_path / "model.onnx",
        "--json=-",
    ]
    result = fovea(*words)
    assert "on ONNX Runtime's CPU" in result.stderr and "cannot read it" in result.stderr
    assert np.allclose(only_box(parse_lines(result.stdout)[0]), (100, 200, 300, 400), atol=2)
    assert "cannot read" in refusal(*words, "--device", "cpu")


def test_onnx_runtime_fills_batches_from_several_streams_without_openvino(tmp_path):
    model = graphs.marker(tmp_path / "model.onnx", 96, 64, "batch")
    (tmp_path / "libfovea-onnxruntime.so").symlink_to(BUILD / "framework/backends/libfovea-onnxruntime.so")
    for left in range(0, 60, 10):
        (tmp_path / f"s{left}").mkdir()
        for number in range(5):
            picture(tmp_path / f"s{left}/{number}.png", (96, 64), (left, 8 * number, left + 20, 50))
    words = ["run", *tmp_path.glob("s*"), "--model", model, "--batch", 4, "--json=-"]
    result = call("fovea", *words, env={"FOVEA_BACKEND_PATH": str(tmp_path)})
    assert "ONNX Runtime" in result.stderr and "in batches of up to 4" in result.stderr
    frames = parse_lines(result.stdout)
    assert len(frames) == 30
    for frame in frames:
        left = int(frame["stream"][1:])
        assert np.allclose(only_box(frame), (left, 8 * frame["frame"], left + 20, 50), atol=1)
