"""Models that are asked for by name: the search path, downloads, Hugging Face, and the demo that uses them."""

import hashlib
import os
import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support import graphs
from support.cameras import Site, until
from support.tools import call, fovea, overlap, parse_lines, refusal, run

ROOT = Path(__file__).parents[2]
needs_hub = pytest.mark.skipif(
    not os.environ.get("FOVEA_TEST_HUB"), reason="installs PyTorch and downloads a model; set FOVEA_TEST_HUB=1"
)


@pytest.fixture
def closed_port():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


@pytest.fixture
def mirror(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


@pytest.fixture
def site(tmp_path, mirror):
    """The environment that leads Fovea to the mirror, which serves one known model."""
    for folder in ("served", "data/configs/models"):
        (tmp_path / folder).mkdir(parents=True)
    digest = hashlib.sha256(graphs.yolox(tmp_path / "served/tiny.onnx").read_bytes()).hexdigest()
    recipe = f"file: tiny.onnx\nbase_url: file:///absent\nsha256: {digest}\nlabels: [a, b, c]\n"
    (tmp_path / "data/configs/models/tiny.yaml").write_text(recipe)
    return {
        "FOVEA_MODEL_MIRROR": f"http://user:secret@127.0.0.1:{mirror.server_port}",
        "FOVEA_DATA_DIR": str(tmp_path / "data"),
        "FOVEA_CACHE_DIR": str(tmp_path / "cache"),
        "FOVEA_MODEL_PATH": "",
        "no_proxy": "127.0.0.1",
    }


def test_a_known_model_is_downloaded_once_and_known_under_any_name(tmp_path, site, closed_port):
    assert "downloaded" in fovea("inspect", "tiny", env=site).stderr
    offline = site | {"FOVEA_MODEL_MIRROR": closed_port}
    assert f"{tmp_path}/cache/models/tiny.onnx" in fovea("inspect", "tiny", env=offline).stdout
    on_path = offline | {"FOVEA_MODEL_PATH": f"/absent:{tmp_path}/served"}
    assert f"{tmp_path}/served/tiny.onnx" in fovea("inspect", "tiny", env=on_path).stdout
    renamed = (tmp_path / "served/tiny.onnx").rename(tmp_path / "other.onnx")
    assert "3: a, b, c" in fovea("inspect", renamed, env=offline).stdout
    assert "did you mean 'tiny'" in refusal("inspect", "tin", env=offline)


def test_a_failed_download_leaves_nothing(tmp_path, site, closed_port):
    graphs.yolox(tmp_path / "served/tiny.onnx", seed=2)
    assert "not the expected file" in refusal("inspect", "tiny", code=1, env=site)
    (tmp_path / "served/tiny.onnx").unlink()
    line = refusal("inspect", "tiny", code=1, env=site)
    assert "HTTP status 404" in line and "secret" not in line
    assert "cannot download" in refusal("inspect", "tiny", code=1, env=site | {"FOVEA_MODEL_MIRROR": closed_port})
    assert not list((tmp_path / "cache").rglob("*"))


def test_a_deployment_that_changes_while_its_model_is_downloaded_is_read_again(tmp_path, processes, mirror, site):
    def rename_the_source(*_):
        (tmp_path / "site.yaml").write_text((tmp_path / "site.yaml").read_text().replace('"old"', '"new"'))
        return True

    mirror.verify_request = rename_the_source
    camera = {"pipeline": "videotestsrc is-live=true", "rate": 5}
    running = Site(processes, tmp_path, {"old": camera}, "--watch", env=site, models={"a": "tiny"})
    until(lambda: "fovea: reloaded" in running.log())
    assert set(running.sources()) == {"new"}


def test_a_hub_name_is_checked_and_a_missing_python_is_named(tmp_path):
    assert "hf:OWNER/NAME" in refusal("inspect", "hf:../up")
    result = call("fovea", "inspect", "hf:some/model", env={"FOVEA_TOOLS_PYTHON": str(tmp_path / "absent")})
    assert result.returncode == 1 and "set FOVEA_TOOLS_PYTHON" in result.stderr


def test_the_demo_finds_people_in_its_street_clip(yolox_nano):
    result = call(ROOT / "dev", "demo")
    assert result.returncode == 0 and "250 frames" in result.stderr and "person" in result.stderr


@needs_hub
def test_the_demo_falls_back_to_the_hub(tmp_path, shared, closed_port):
    desk = shared / "data/coco/images/000000001503.jpg"
    env = {"FOVEA_SHARED": str(tmp_path), "FOVEA_MODEL_PATH": "", "FOVEA_MODEL_MIRROR": closed_port}
    result = call(ROOT / "dev", "demo", desk, env=env, timeout=1200)
    assert result.returncode == 0, result.stderr
    assert "using hf:facebook/detr-resnet-50" in result.stderr.splitlines()[0]
    (frame,) = parse_lines((ROOT / ".dev/demo/results.jsonl").read_text())
    assert {"laptop", "tv", "keyboard", "mouse"} <= {found["label"] for found in frame["objects"]}

    (frame,) = run(desk, "hf:facebook/detr-resnet-50", env={"FOVEA_TOOLS_PYTHON": "not needed again"})
    (laptop,) = [found for found in frame["objects"] if found["label"] == "laptop"]
    assert laptop["score"] > 0.99 and overlap(laptop["box"], [0, 99, 125, 236]) > 0.9
