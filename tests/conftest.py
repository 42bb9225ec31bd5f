import os
from pathlib import Path

import pytest

from support import graphs
from support.cameras import Processes, footage
from support.installed import Installed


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
