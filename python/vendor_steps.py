"""What the scripts that drive vendors' tools share: one log for all that the tools print, one line for a failure."""

from __future__ import annotations

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path


class Failure(Exception):
    """One line for the user."""


class Log:
    """A file in `folder` that outlives the `with` block only if a tool failed."""

    def __init__(self, folder: Path, name: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor, path = tempfile.mkstemp(".log", f"{name}-", folder)
        os.close(descriptor)
        self.path = Path(path)
        self.wanted = False

    def __enter__(self) -> Log:
        return self

    def __exit__(self, *_: object) -> None:
        if not self.wanted:
            self.path.unlink()

    def run(self, name: str, *command: object, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
        """Runs a tool to its end, and returns what it printed."""
        words = [str(word) for word in command]
        with self.path.open("ab", buffering=0) as log:
            log.write(f"$ {shlex.join(words)}\n".encode(errors="replace"))
            start = log.tell()
            # In a group of its own, so that an interruption also ends what the tool has started.
            tool = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=cwd, env=env, start_new_session=True
            )
            try:
                tool.wait()
            finally:
                if tool.returncode is None:
                    os.killpg(tool.pid, signal.SIGKILL)
                    tool.wait()
        printed = re.sub(r"\x1b\[[0-9;]*m", "", self.path.read_bytes()[start:].decode(errors="replace"))
        if tool.returncode != 0:
            raise self.failure(f"{name} failed: {cause(printed) or f'its status was {tool.returncode}'}")
        return printed

    def failure(self, text: str) -> Failure:
        self.wanted = True
        return Failure(f"{text}; see {self.path}")


def cause(printed: str) -> str:
    """The first line that reports an error, since later ones only say that a step failed; or else the last line."""
    lines = [line.strip() for line in printed.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"\bERROR\b|\w*(Error|Exception|error):|^critical\b", line)]
    line = errors[0] if errors else "".join(lines[-1:])
    return re.sub(r"^.*?\bERROR\b:? *", "", line)[:200].rstrip(".")


def main(work: Callable[..., None]) -> None:
    """Calls `work` with the paths on the command line. Fovea shows what is printed, as a report or as the error."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        work(*map(Path, sys.argv[1:]))
    except (Failure, OSError, KeyboardInterrupt) as error:
        print(str(error) or "interrupted")
        sys.exit(1)
