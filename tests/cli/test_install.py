"""The first run of what `meson install` leaves."""

import pytest

from support.cameras import BOX
from support.scenes import probe
from support.tools import call, only_box, parse_lines


def test_it_runs_with_no_variable_and_no_display(tmp_path, installed, marker, video):
    words = [
        installed.libraries.parent / "bin/fovea",
        "run",
        video,
        "--model",
        marker,
        "--json",
        "-",
        "--video",
        "a.mp4",
    ]
    result = call("env", "-i", f"HOME={tmp_path}", *words, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert [only_box(frame) for frame in parse_lines(result.stdout)] == [pytest.approx(BOX, abs=2)] * 50
    assert len(probe(tmp_path / "a.mp4")["times"]) == 50
