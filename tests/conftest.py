import http.server
import json
import os
import subprocess
import threading
from pathlib import Path

import pytest

from support import graphs
from support.cameras import Processes, footage, small_marker
from support.installed import Installed
from support.scenes import scene

collect_ignore = [] if os.environ.get("FOVEA_VENDOR_HEADERS") else ["backends/test_vendor_headers.py"]


@pytest.fixture(scope="session")
def simulators():
    """The vendors' own. `fovea simulator` says what it installs, and under which licence."""
    for chip in ("x5", "bm1684x"):
        subprocess.run(["fovea", "simulator", chip, "--yes"], check=True)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache, and never download from the real address."""
    os.environ["FOVEA_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["FOVEA_MODEL_MIRROR"] = (tmp_path_factory.mktemp("empty mirror")).as_uri()


@pytest.fixture(scope="session")
def shared():
    """Real models and data, which are kept beside the project. Without them CI fails and other runs skip."""
    folder = Path(os.environ["FOVEA_SHARED"])
    if not (folder / "models").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the models and data in {folder}")
    return folder


@pytest.fixture(scope="session")
def yolox_nano(shared):
    return shared / "models/yolox_nano.onnx"


@pytest.fixture(scope="session")
def marker(tmp_path_factory):
    return graphs.marker(tmp_path_factory.mktemp("models") / "marker.onnx")


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return Installed(tmp_path_factory.mktemp("installed"))


@pytest.fixture
def processes():
    with Processes() as started:
        yield started


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    return footage(tmp_path_factory.mktemp("footage") / "red.mp4")


@pytest.fixture
def yard(tmp_path):
    """A folder with the small marker model, and walk.mp4, in which its box crosses the picture."""
    small_marker(tmp_path)
    scene(tmp_path / "walk.mp4")
    return tmp_path


@pytest.fixture(scope="session")
def schema(tmp_path_factory):
    """The folder with fovea_pb2.py, made as the manual says."""
    folder, wire = tmp_path_factory.mktemp("schema"), Path(__file__).parents[1] / "framework/wire"
    subprocess.run(["protoc", f"-I{wire}", f"--python_out={folder}", "fovea.proto"], check=True)
    return folder


@pytest.fixture
def hook():
    """A web server that keeps what is posted to it. It gives the statuses in `replies` first, and then 200."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.replies.pop(0) if server.replies else 200
            if status == 200:
                server.taken.append((self.headers["Authorization"], body))
            self.send_response(status)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.taken, server.url = [], [], f"http://127.0.0.1:{server.server_port}/MARKER"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()
