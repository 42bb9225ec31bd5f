"""Runs each C++ test in a process of its own, two at a time."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

PROGRAM = Path(os.environ["FOVEA_BUILD_DIR"], "tests/native-tests")
# The program links the elements; the plugin of another build must not be loaded beside them.
WITHOUT_PLUGIN = {"GST_PLUGIN_PATH": "", "GST_REGISTRY": str(PROGRAM.with_name("registry.bin"))}


def run(option):
    return subprocess.run([PROGRAM, option], env=os.environ | WITHOUT_PLUGIN, capture_output=True, timeout=300)


def names():
    listing = run("--gtest_list_tests")
    assert listing.returncode == 0, listing.stderr.decode()
    for line in listing.stdout.decode().splitlines():
        if not line.startswith(" "):
            suite = line
        else:
            yield suite + line.split()[0]


@pytest.fixture(scope="module")
def runs(request, simulators):
    chosen = [item.callspec.params["name"] for item in request.session.items if item.originalname == "test_native"]
    pool = ThreadPoolExecutor(2)
    yield {name: pool.submit(run, f"--gtest_filter={name}") for name in chosen}
    pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("name", list(names()))
def test_native(name, runs):
    result = runs[name].result()
    output = (result.stdout + result.stderr).decode(errors="replace")
    assert result.returncode == 0 and "[  PASSED  ] 1 test" in output, output
