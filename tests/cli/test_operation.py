"""The HTTP API, reloading, logs and the doctor."""

import contextlib
import json
import os
import pty
import re
import shutil
import signal
import socket
from pathlib import Path

import cv2
import jsonschema
import numpy as np
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.cameras import BOX, Server, Site, free_port, small_marker, until
from support.tools import call, fovea, picture, refusal

PATTERN = {"pipeline": "videotestsrc is-live=true pattern=red", "size": "64x48", "rate": 10}
TOKEN = "a token of some length"


def test_sources_are_added_changed_and_removed(tmp_path, processes, video):
    server = Server(processes, tmp_path)
    server.publish("a", video)
    site = Site(processes, tmp_path, {})
    path, camera = "/v1/sources/%E5%A4%A7%20%22door%22", {"uri": server.uri("a"), "retry": "200ms"}
    name = '大 "door"'
    assert site.request("PUT", path, camera)[0] == 201
    before = site.await_frames(name)
    status, again = site.request("PUT", path, camera)
    assert status == 200 and again["frames"] >= before["frames"] and site.events(name).count("camera_up") == 1

    schemas = site.request("GET", "/openapi.json")[1]["components"]["schemas"]
    jsonschema.validate(camera, schemas["Settings"])
    jsonschema.validate(again, schemas["Source"])
    pixels = cv2.imdecode(np.frombuffer(site.request("GET", path + "/snapshot")[1], np.uint8), cv2.IMREAD_COLOR)
    assert pixels.shape == (180, 320, 3) and pixels[BOX[1] + 9, BOX[0] + 9, 2] > 200

    until(lambda: site.sources()[name]["fps"] > 0)
    samples = {
        each.name: each
        for family in text_string_to_metric_families(site.request("GET", "/metrics")[1].decode())
        for each in family.samples
    }
    assert samples["fovea_source_up"].value == 1 and samples["fovea_source_frames_total"].value >= 10
    assert samples["fovea_stage_device_share"].labels == {"source": name, "stage": "0", "model": "red"}
    assert 0 < samples["fovea_stage_device_share"].value < 1

    assert site.request("PUT", path, camera | {"stages": []})[0] == 200
    site.await_frames(name)
    assert site.frames(name)[-1]["objects"] == []
    status, reply = site.request("PUT", path, camera | {"timeuot": "1s", "retry": 5})
    assert (
        status == 400 and "did you mean 'timeout'" in reply["error"] and "needs a number and a unit" in reply["error"]
    )
    assert [site.request("DELETE", path)[0] for _ in range(2)] == [204, 204]
    assert site.sources() == {} and site.request("GET", path)[0] == 404
    assert site.request("GET", "/healthz")[0] == 200 and site.stop() == 0


def test_callers_are_screened(tmp_path, processes):
    site = Site(processes, tmp_path, {}, token=TOKEN, api={"listen": 0, "token": TOKEN, "hosts": ["fovea.example"]})

    def status(path="/v1/sources", **headers):
        return site.request("GET", path, headers=headers)[0]

    assert [status(), status(Host="fovea.example:80"), status(Origin=f"http://127.0.0.1:{site.port}")] == [200] * 3
    assert [status(Host="other.example"), status(Origin="http://other.example"), status(Origin="null")] == [403] * 3
    assert [status(path, Authorization="Bearer wrong") for path in ("/v1/sources", "/metrics", "/healthz")] == [
        401,
        401,
        200,
    ]
    assert site.request("PUT", "/v1/sources/a", {"uri": "a.png"}, {"Authorization": ""})[0] == 401
    assert site.request("PUT", "/v1/sources/a", {"uri": "x" * 70_000})[0] == 413
    assert site.sources() == {}
    site.deployment["api"] = "0.0.0.0:0"
    site.save()
    assert "needs a `token`" in refusal("check", site.file)


def test_a_caller_cannot_run_elements_or_leave_its_folders(tmp_path, processes):
    (tmp_path / "clips/linked").mkdir(parents=True)
    (tmp_path / "clips-other").mkdir()
    secret = picture(tmp_path / "clips-other/a.png")
    picture(tmp_path / "clips/a.png")
    (tmp_path / "clips/linked/a.png").symlink_to(secret)
    (tmp_path / "clips/list.txt").write_text("../clips-other/a.png")
    site = Site(processes, tmp_path, {}, env={"SECRET": "hidden"}, api={"listen": 0, "folders": ["clips"]})

    def refused(body):
        status, reply = site.request("PUT", "/v1/sources/a", body)
        assert status == 400, reply
        return reply["error"]

    outside = [
        str(secret),
        secret.as_uri(),
        "clips/../clips-other/a.png",
        "clips/linked/a.png",
        "clips/linked",
        "absent.mp4",
        "/dev/video987",
    ]
    bodies = [{"uri": uri} for uri in outside] + [
        {"uri": "clips", "files": [str(secret)]},
        {"uri": "clips/list.txt", "feedback": True},
    ]
    assert all("outside the API's `folders`" in refused(body) for body in bodies)
    assert "only in the deployment's file" in refused({"pipeline": "videotestsrc"})
    assert "unknown stage 'identity'" in refused({"uri": "clips/a.png", "stages": ["identity"]})
    assert "unknown key 'decoder'" in refused(
        {"uri": "clips/a.png", "stages": [{"infer": {"model": "red", "decoder": "a.so"}}]}
    )
    assert "${SECRET}" in refused({"uri": "clips/${SECRET}.png"})
    assert site.request("PUT", "/v1/sources/a", {"uri": "clips/a.png"})[0] == 201
    assert site.await_state("a", "ended")["frames"] == 1


@pytest.mark.parametrize("watch", [False, True])
def test_a_reload_touches_only_what_changed(tmp_path, processes, watch):
    sources = {"same": PATTERN, "changed": PATTERN | {"stages": [{"infer": "shared"}]}, "removed": PATTERN}
    models = {"red": "marker.onnx", "shared": {"file": "marker.onnx", "group": "g"}}
    site = Site(
        processes, tmp_path, sources, *["--watch"] * watch, models=models, groups={"g": 70}, stages=[{"infer": "red"}]
    )
    assert site.request("PUT", "/v1/sources/own", {"uri": f"rtp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}"})[0] == 201

    def reload(outcome):
        count = site.log().count(outcome)
        site.save()
        if not watch:
            site.process.send_signal(signal.SIGHUP)
        until(lambda: site.log().count(outcome) > count)

    for name in sources:
        site.await_frames(name, 3)
    dropped = site.sources()["same"]["dropped"]  # while the model was compiled
    site.deployment["groups"]["g"] = 500
    del sources["removed"]
    reload("was not reloaded")
    assert "500 is not from 1 to 100" in site.log()
    site.await_frames("removed", 3)

    site.deployment["groups"]["g"] = 60
    sources["added"] = PATTERN
    reload("fovea: reloaded")
    assert ": added added; removed removed; restarted changed" in site.log()
    for name in sources:
        site.await_frames(name, 3)
    assert set(site.sources()) == {"same", "changed", "added", "own"} and site.sources()["same"]["dropped"] == dropped
    assert site.stop() == 0
    assert [site.events(name).count("camera_up") for name in ("same", "changed", "removed")] == [1, 2, 1]
    assert site.frames("same")[-1]["frame"] + 1 == len(site.frames("same")) + dropped


def test_a_failed_output_shows_in_readiness_and_the_exit_code(tmp_path, processes):
    site = Site(processes, tmp_path, {"a": PATTERN}, "--log", "json", outputs=[{"json": "/dev/full"}])
    assert "No space left" in site.await_state("a", "failed")["reason"]
    assert site.request("GET", "/readyz")[0] == 503
    until(lambda: site.sources()["a"]["outputs"][0]["dropped"] > 5)  # it keeps trying
    assert site.stop() == 1
    lines = [json.loads(line) for line in site.log().splitlines()]
    assert any(line["level"] == "error" and "/dev/full" in line["message"] and line["utc"] for line in lines)


def test_sources_may_need_more_open_files_than_the_soft_limit(tmp_path):
    stills = [picture(tmp_path / "a.png").name] * 20
    site = {"models": {"red": str(small_marker(tmp_path))}, "sources": dict(enumerate(stills))}
    (tmp_path / "site.yaml").write_text(json.dumps(site))
    result = call("bash", "-c", 'ulimit -Sn 32; exec fovea run "$0"', tmp_path / "site.yaml")
    assert result.returncode == 0 and "20 frames" in result.stderr, result.stderr


def test_the_api_outlasts_a_lack_of_descriptors(tmp_path, processes):
    site = Site(processes, tmp_path, {})
    process = psutil.Process(site.process.pid)
    usual = process.rlimit(psutil.RLIMIT_NOFILE)
    process.rlimit(psutil.RLIMIT_NOFILE, (process.num_fds() + 2, usual[1]))
    with contextlib.ExitStack() as callers:
        for _ in range(20):
            last = callers.enter_context(socket.create_connection(("127.0.0.1", site.port), timeout=0.5))
        last.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        with pytest.raises(TimeoutError):
            last.recv(1)
    process.rlimit(psutil.RLIMIT_NOFILE, usual)
    assert site.request("GET", "/healthz")[0] == 200


def test_a_terminal_gets_a_table(tmp_path, processes):
    (tmp_path / "site.yaml").write_text(
        json.dumps({"models": {"red": str(small_marker(tmp_path))}, "sources": {"gate": PATTERN}})
    )
    screen, terminal = pty.openpty()
    processes.callback(os.close, screen)
    processes.start("fovea", "run", tmp_path / "site.yaml", stderr=terminal)
    os.close(terminal)
    seen = []
    until(lambda: seen.append(os.read(screen, 4096)) or re.search(rb"reconnects\s+gate +up +\d", b"".join(seen)))


def test_the_doctor_names_the_package_of_a_missing_element(tmp_path):
    assert "ok  RTSP" in fovea("doctor").stdout
    plugins = Path(shutil.which("gst-launch-1.0")).parents[1] / "lib/gstreamer-1.0"
    for name in ("coreelements", "playback", "videoconvertscale"):
        (tmp_path / f"libgst{name}.so").symlink_to(plugins / f"libgst{name}.so")
    env = {
        "GST_PLUGIN_SYSTEM_PATH_1_0": str(tmp_path),
        "GST_REGISTRY": str(tmp_path / "registry.bin"),
        "FOVEA_BACKEND_PATH": "",
    }
    result = call("fovea", "doctor", env=env)
    assert result.returncode == 1 and "ok  Any video" in result.stdout
    assert (
        "rtspsrc is missing; install gst-plugins-good" in result.stdout and "back end is not installed" in result.stdout
    )


def test_a_source_that_is_removed_and_added_at_once_runs_again(tmp_path, processes, video):
    server = Server(processes, tmp_path)
    server.publish("a", video)
    camera = {"uri": server.uri("a"), "retry": "200ms"}
    site = Site(processes, tmp_path, {"a": camera})
    site.await_frames("a")
    assert [site.request("DELETE", "/v1/sources/a")[0], site.request("PUT", "/v1/sources/a", camera)[0]] == [204, 201]
    until(lambda: site.events("a").count("camera_up") == 2)
    assert site.request("PUT", "/v1/sources/b", camera | {"username": "\U0001f600", "password": "***"})[1][
        "error"
    ].endswith("give the real one")


def test_results_go_on_after_a_cut_line_and_a_rotation(tmp_path, processes):
    (tmp_path / "out.jsonl").write_text('{"stream":"a","fra')
    site = Site(processes, tmp_path, {"a": PATTERN}, stages=[{"videorate": {"max-rate": 5, "drop-only": True}}])
    site.await_frames("a", 3)
    rotated = site.results.rename(tmp_path / "old.jsonl")
    site.process.send_signal(signal.SIGHUP)
    until(lambda: site.results.exists() and len(site.frames("a")) > 2)
    cut, *rest = rotated.read_text().splitlines()
    numbers = [line["frame"] for line in [*map(json.loads, rest), *site.frames("a")] if "frame" in line]
    assert cut == '{"stream":"a","fra' and numbers == sorted(set(numbers))


def test_a_second_signal_ends_a_run_whose_output_is_blocked(tmp_path, processes):
    fast = {"pipeline": "videotestsrc is-live=true", "size": "16x16", "rate": 1000}
    os.mkfifo(tmp_path / "pipe")
    processes.callback(os.close, os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK))
    site = Site(processes, tmp_path, {"a": fast}, outputs=[{"json": "pipe"}], stages=[])
    site.await_frames("a", 1000)  # more than a pipe holds
    site.process.terminate()
    until(lambda: site.request("GET", "/readyz")[0] == 503)
    assert site.stop() == 1 and "does not finish" in site.log()


@pytest.mark.parametrize("typed", ["password: *Sekret", "password:Sekret", "password: a,Sekret", "password: !Sekret "])
def test_a_password_that_yaml_misreads_is_not_shown(tmp_path, marker, typed):
    (tmp_path / "site.yaml").write_text(
        f"models: {{a: {marker}}}\nsources: {{a: {{uri: 'rtsp://127.0.0.1/a', {typed}}}}}"
    )
    line = refusal("check", tmp_path / "site.yaml")
    assert "site.yaml:2" in line and "quotes" in line and "Sekret" not in line
