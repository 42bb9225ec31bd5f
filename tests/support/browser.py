"""The live page in the system's Chromium."""

import contextlib
import re
import shutil

from playwright.sync_api import sync_playwright

from support.cameras import until

# Under this name the page is not a secure context, as from another host.
HOST = "box.test"

# After each drawing: the number in the picture, and whether a box is drawn on the sides of that frame's red one.
WATCH = """() => {
  window.seen = [];
  new MutationObserver(([{ target }]) => {
    const [{ width, height }, at] = [target, Date.now()];
    const zoom = Math.min(width / 320, height / 180);
    const [x0, y0] = [(width - 320 * zoom) / 2, (height - 180 * zoom) / 2];
    const row = (y) => {
      const { data } = target.getContext("2d").getImageData(0, Math.round(y0 + y * zoom), width, 1);
      return (x) => data.slice(4 * Math.round(x0 + x * zoom)).slice(0, 3);
    };
    const bars = row(177);
    const number = [...Array(12).keys()].reduce((sum, bit) => sum + ((bars(24 * bit + 12)[1] > 128) << bit), 0);
    const [left, top] = [20 + ((number * 70) % 230), 50 + ((number * 30) % 80)];
    const middle = row(top + 20);
    const isPen = ([red, green]) => green > 150 && red < 130;
    const edges = [left, left + 40].map((x) => [...Array(17).keys()].some((i) => isPen(middle(x - 2 + i / 4))));
    seen.push({ number, frame: +target.dataset.frame, edges, at });
  }).observe(document.querySelector("#grid"), { subtree: true, attributeFilter: ["data-frame"] });
}"""


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = [f"--host-resolver-rules=MAP {HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def view_port(log):
    return int(until(lambda: re.search(r"the live view is at http://[\d.]+:(\d+)", log.read_text()))[1])


def drawings(page, count):
    page.evaluate("seen.length = 0")
    return until(lambda: len(seen := page.evaluate("seen")) >= count and seen)
