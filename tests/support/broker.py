import getpass
import json
import sys
from pathlib import Path

from support.cameras import free_port, listens, until
from support.tools import call


class Broker:
    """Mosquitto, with a subscriber whose session outlasts a restart."""

    def __init__(self, processes, folder, *settings):
        self.processes, self.folder, self.port, self.own_port = processes, folder, free_port(), free_port()
        lines = [
            f"user {getpass.getuser()}",
            "per_listener_settings true",
            "persistence true",
            f"persistence_location {folder}/",
        ]
        lines += [f"listener {self.own_port} 127.0.0.1", "allow_anonymous true", f"listener {self.port} 127.0.0.1"]
        (folder / "mosquitto.conf").write_text("\n".join([*lines, *(settings or ["allow_anonymous true"]), ""]))
        self.start()
        words = ["mosquitto_sub", "-h", "127.0.0.1", "-p", self.own_port, "-t", "#", "-q", 1, "-c", "-i", "test", "-v"]
        assert call(*words, "-E").returncode == 0
        with (folder / "heard.txt").open("w") as heard:
            processes.start(*words, stdout=heard)

    def start(self):
        self.process = self.processes.start(Path(sys.prefix, "sbin/mosquitto"), "-c", self.folder / "mosquitto.conf")
        until(lambda: listens(self.port) and listens(self.own_port))

    def heard(self, topic):
        lines = (line.partition(" ") for line in (self.folder / "heard.txt").read_text().split("\n")[:-1])
        return [text if topic.endswith("status") else json.loads(text) for name, _, text in lines if name == topic]
