"""Runs the blocks of the README and the manual as they are written, and follows their links."""

import os
import re
import shlex
import shutil
import signal
import sys
import urllib.request

import pytest
import yaml
from desk import furnish
from pages import MANUAL, ROOT, anchors, blocks, links

from support.broker import Broker
from support.cameras import PATIENCE, Processes, Server, free_port, listens, until

BLOCKS = list(blocks(*MANUAL))
VARIABLES = {"GATE_PASSWORD": "gate secret", "BROKER_PASSWORD": "broker secret", "FOVEA_TOKEN": "sixteen-characters"}
PORTS = re.compile(r"\b(?:5560|5561|8080|8090)\b")
ENDLESS = re.compile(r"rtsp://|^api:|foveazmqsrc|loop=true|fovea view", re.MULTILINE)
MODELS = {
    "people": "yolox-nano",
    "faces": "yunet_n_dynamic.onnx",
    "identity": "person_reid_retail_0288.onnx",
}


@pytest.fixture(scope="module")
def desk(tmp_path_factory, shared):
    return furnish(tmp_path_factory.mktemp("desk"), shared)


@pytest.fixture(scope="module")
def camera(tmp_path_factory, desk):
    with Processes() as processes:
        server = Server(processes, tmp_path_factory.mktemp("camera"))
        server.publish("street", desk / "street.mp4")
        yield server.uri("street")


class Reader:
    """Follows one block, in a folder of its own that also has the files which the block's page shows."""

    def __init__(self, block, folder, request):
        self.folder, self.fixture = folder, request.getfixturevalue
        self.processes, self.ports, self.started = self.fixture("processes"), {}, []
        shutil.copytree(self.fixture("desk"), folder)
        for other in blocks(block.page):
            if "file" in other.marks:
                (folder / other.marks["file"]).write_text(self.local(other.text))

    def local(self, text):
        """With each address replaced by one on loopback."""
        text = PORTS.sub(lambda port: self.ports.setdefault(port[0], str(free_port())), text)
        for scheme, address in {
            "rtsp": lambda: self.fixture("camera"),
            "mqtt": lambda: f"mqtt://127.0.0.1:{Broker(self.processes, self.folder).port}",
            "https": lambda: self.fixture("hook").url,
        }.items():
            text = re.sub(rf"{scheme}://\w+\.example[\w/]*", lambda _, address=address: address(), text)
        text = re.sub(r"(?<=tcp://)\w+\.example|0\.0\.0\.0", "127.0.0.1", text)
        assert not re.search(r"://(?!127\.0\.0\.1:)|\bhf:", text), "this would reach another host"
        return text

    def follow(self, commands):
        """Each must end with 0. Those that run until they are stopped get SIGINT after the last has shown results."""
        for command in commands:
            self.start(command)
        for process, endless, log in reversed(self.started):
            if endless:
                process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE) == 0, log.read_text()

    def start(self, command):
        background, command = command.endswith("&"), command.rstrip("& ")
        file = re.search(r"fovea (?:run|check) (\S+\.yaml)", command)
        deployment = (self.folder / file[1]).read_text() if file else ""
        endless = not command.startswith(("curl", "fovea check")) and ENDLESS.search(f"{command}\n{deployment}")
        if endless and "fovea run" in command and "--json -" not in command:
            command += " --json -"  # only to see that frames are analysed
        log = self.folder.parent / f"command-{len(self.started)}.log"
        named = {name: value for name, value in VARIABLES.items() if name in command + deployment}
        environment = os.environ | named | {"no_proxy": "*"}
        with log.open("w") as output:
            process = self.processes.start(
                "bash", "-c", f"exec {command}", cwd=self.folder, env=environment, stdout=output, stderr=output
            )
        self.started.append((process, endless, log))
        if endless:
            until(lambda: process.poll() is not None or self.works(command, log))
            assert process.poll() is None, log.read_text()
        elif not background:
            assert process.wait(PATIENCE) == 0, log.read_text()

    def works(self, command, log):
        if not command.startswith("fovea view"):
            return '"frame":' in log.read_text()
        port = int(self.ports["8090"])
        if not listens(port):
            return False
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}") as page:
            return page.headers.get_content_type() == "text/html"


def completed(text):
    """A deployment, with the sections that a fragment leaves out."""
    given = yaml.safe_load(text)
    named = {name: file for name, file in MODELS.items() if name == "people" or name in text}
    missing = {"models": named, "sources": {"street": "street.mp4"}}
    return text + "".join(yaml.dump({key: value}) for key, value in missing.items() if key not in given)


@pytest.mark.parametrize(
    "block", [each for each in BLOCKS if each.runs and not each.marks.get("file", "").endswith(".py")], ids=str
)
def test_a_block_runs(block, tmp_path, request):
    reader = Reader(block, tmp_path / "desk", request)
    model = (reader.folder / block.marks.get("file", "none")).with_suffix(".onnx")
    if block.language == "sh":
        reader.follow(map(reader.local, block.commands))
    elif block.language == "python":
        reader.follow([shlex.join([sys.executable, "-c", reader.local(block.text)])])
    elif model.exists():
        reader.follow([f"fovea run street.jpg --model {model.name}"])
    else:
        (reader.folder / "block.yaml").write_text(reader.local(completed(block.text)))
        reader.follow(["fovea run block.yaml"])


def test_no_block_escapes():
    tests = {
        name for file in (ROOT / "tests").rglob("test_*.py") for name in re.findall(r"def (test_\w+)", file.read_text())
    }
    for block in BLOCKS:
        assert block.language in ("sh", "yaml", "python", "cpp", "json", "text"), block
        assert set(block.marks) <= {"file", "tested-by"}, block
        if "tested-by" in block.marks:
            assert block.marks["tested-by"] in tests, block
        if (file := block.marks.get("file", "")).endswith(".py"):
            assert any(other.runs and f"{file}:" in other.text for other in blocks(block.page)), block


def test_links_and_anchors_resolve():
    folders = [each for each in ROOT.iterdir() if each.is_dir() and not each.name.startswith(".")]
    broken = []
    for page in [*ROOT.glob("*.md"), *(page for folder in folders for page in folder.rglob("*.md"))]:
        for link in links(page):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken
