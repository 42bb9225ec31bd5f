import json
import os

from pytest import approx

from support.tools import call, clip, fovea


def test_bench_reports_stages_floors_and_cameras(tmp_path, marker):
    words = ["bench", marker, clip(tmp_path / "a.mp4", frames=25), "--streams", 3, "--seconds", 0.3]
    report = json.loads(fovea(*words, "--json").stdout)
    assert (report["streams"], report["camera_fps"]) == (3, approx(25))
    assert report["cameras"] == approx(0.9 * report["pipeline"]["fps"] / 25, abs=1)
    assert 0 < report["floor_fps"] <= min(report["decoding"]["fps"], report["engine"]["fps"])
    assert all(report["stage_ms"][stage] > 0 for stage in ("sampling", "engine", "postprocess"))
    latency = report["pipeline"]["latency_ms"]
    assert 0 < latency["p50"] <= latency["p90"] <= latency["p99"]
    assert "like this at 25.0 fps" in fovea(*words).stdout


def test_the_thread_budget_follows_the_cpus_allowed(marker):
    result = call("taskset", "-c", min(os.sched_getaffinity(0)), "fovea", "bench", marker, "--seconds", 0.1)
    assert "on CPU x1" in result.stderr and "Engine alone" in result.stdout
