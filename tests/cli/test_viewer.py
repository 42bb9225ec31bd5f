"""The live page, in a real browser."""

import http.client
import os
import shutil

import pytest
import yaml

from support.browser import HOST, WATCH, chromium, drawings, view_port
from support.cameras import Server, Site, free_port, kill, until
from support.scenes import scene, wandering
from support.tools import refusal

TOKEN = "a token (of) sixteen, é"


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium")
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1000, "height": 560}) as context:
        opened, errors = context.new_page(), []
        opened.on("pageerror", lambda error: errors.append(error))
        yield opened
        assert not errors


def view(processes, folder, *words):
    with (folder / "view.txt").open("w") as log:
        process = processes.start("fovea", "view", *words, stderr=log)
    return process, view_port(folder / "view.txt")


def assert_boxes_sit_on_their_frames(page):
    seen = drawings(page, 40)
    assert [each for each in seen if each["edges"] != [True, True]] == []
    assert len({each["number"] for each in seen}) > 20


@pytest.mark.parametrize("b_frames", [0, 3])
def test_boxes_sit_on_their_frames_over_plain_http_and_after_reconnects(yard, processes, page, b_frames):
    video = scene(yard / "a.mp4", wandering, 250, ["-bf", b_frames, "-b_strategy", 0, "-g", 25, "-sc_threshold", 0])
    server, feed = Server(processes, yard), free_port()
    sender = server.publish("a", video)
    site = Site(processes, yard, {"a": {"uri": server.uri("a"), "retry": "200ms"}}, outputs=[{"zmq": feed}])
    viewer, port = view(processes, yard, feed, "--listen", 0, "--hosts", HOST)
    page.goto(f"http://{HOST}:{port}/")
    assert page.evaluate("typeof VideoDecoder") == "undefined"
    page.evaluate(WATCH)
    assert_boxes_sit_on_their_frames(page)

    kill(sender)
    page.get_by_text("The camera is down").wait_for()
    server.publish("a", video)
    assert_boxes_sit_on_their_frames(page)

    kill(viewer)
    page.get_by_text("Reconnecting").wait_for()
    view(processes, yard, feed, "--listen", port, "--hosts", HOST)
    assert_boxes_sit_on_their_frames(page)

    kill(site.process)
    Site(processes, yard, site.deployment["sources"], outputs=[{"zmq": feed}])
    assert_boxes_sit_on_their_frames(page)


@pytest.mark.parametrize("pictures", ["video", "jpeg", "nv12"])
def test_pictures_that_are_encoded_for_the_page(yard, processes, page, pictures):
    scene(yard / "a.avi", wandering, 500, ["-c:v", "mpeg4", "-q:v", 2])
    feed = free_port()
    Site(
        processes,
        yard,
        {"a": {"uri": "a.avi", "pace": True, "loop": True}},
        outputs=[{"zmq": {"endpoint": feed, "pictures": pictures}}],
    )
    page.goto(f"http://127.0.0.1:{view(processes, yard, feed, '--listen', 0)[1]}/")
    page.evaluate(WATCH)
    assert_boxes_sit_on_their_frames(page)


def test_the_token_events_filters_and_drawing(yard, processes, page):
    name, label = "<img src=x onerror=alert(1)>", "<b>人</b>"
    walk = {"uri": "walk.mp4", "pace": True, "loop": True, "lines": {"door": [[0.5, 1], [0.5, 0]]}}
    site = Site(
        processes,
        yard,
        {name: walk, "b": walk},
        view={"listen": 0, "token": TOKEN},
        models={"red": {"file": "marker.onnx", "labels": [label]}},
    )
    page.goto(f"http://127.0.0.1:{view_port(site.log_file)}/")
    for token in ("wrong", TOKEN):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Open").click()
    page.get_by_text("2 of 2 cameras live").wait_for()
    crossing = page.locator("#events li", has_text="Crossed door (in)").first
    assert label in crossing.inner_text() and page.locator("main img, aside img, #classes b").count() == 0
    page.get_by_role("button", name=label).click()
    until(lambda: not crossing.is_visible())

    page.locator("figure", has_text=name).click()
    canvas = page.locator("figure.chosen canvas")
    until(lambda: canvas.evaluate("canvas => canvas.width") > 500)
    page.get_by_role("button", name="Draw a line").click()
    size = canvas.bounding_box()
    for share in (0.25, 0.75):
        canvas.click(position={"x": share * size["width"], "y": size["height"] / 2})
    ((start, end),) = yaml.safe_load(page.locator("#yaml pre").inner_text())["sources"][name]["lines"].values()
    assert [*start, *end] == pytest.approx([0.25, 0.5, 0.75, 0.5], abs=0.02)


def test_strangers_are_turned_away(tmp_path, processes):
    assert "needs a `token`" in refusal("view", free_port(), "--listen", "0.0.0.0:0")
    _, port = view(processes, tmp_path, free_port(), "--listen", 0, "--token", "sixteen-letters-")
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    }
    offer = upgrade | {"Sec-WebSocket-Protocol": "fovea, token.sixteen-letters-"}

    def status(path, headers):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status

    assert status("/socket", offer) == 101 and status("/", {}) == 200
    for path in ("/socket", "/socket.js", "/x/../socket"):
        assert status(path, upgrade | {"Sec-WebSocket-Protocol": "fovea"}) in (400, 401)
    assert (
        status("/socket", offer | {"Origin": "http://elsewhere.test"}) == status("/", {"Host": "elsewhere.test"}) == 403
    )
    assert status("/../meson.build", {}) in (400, 404)
