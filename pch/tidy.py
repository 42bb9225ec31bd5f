"""tidy.py BUILD SOURCE...: runs clang-tidy on the sources, with the headers precompiled that the build precompiles.

Clang cannot read GCC's precompiled headers, so it makes its own, and gets a list of commands that names those.
Sources that the build compiles together are checked one by one.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A precompiled header suits only the version of Clang that made it.
TIDY = "clang-tidy-22"
CLANG = "clang-22"


def toolchain() -> list[str]:
    """Points Clang to GCC's headers and the environment's."""
    libgcc, sysroot = (
        subprocess.check_output(["g++", option], text=True).strip()
        for option in ("-print-libgcc-file-name", "-print-sysroot")
    )
    return [f"--gcc-install-dir={Path(libgcc).parent}", f"--sysroot={sysroot}", f"-isystem{sys.prefix}/include"]


def flags(command: str) -> list[str]:
    """Without the compiler, GCC's precompiled header, and the names of the source and the outputs."""
    words = shlex.split(command)
    words = words[next(i for i, word in enumerate(words) if word.startswith("-")) : words.index("-MD")]
    if "-fpch-preprocess" in words:
        start = words.index("-fpch-preprocess")
        del words[start : start + 3]
    return words


def sources_in(file: Path) -> list[str]:
    return re.findall("#include<(.*)>", file.read_text()) if "-unity" in file.name else [str(file)]


def succeeds(words: list[str], folder: Path) -> bool:
    result = subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def main(build: Path, sources: list[Path], scratch: Path) -> bool:
    entries, extra = json.loads((build / "compile_commands.json").read_text()), toolchain()
    headers: dict[Path, str] = {}
    precompile = []
    for entry in entries:
        entry["arguments"] = [CLANG, *flags(entry.pop("command")), *extra, "-c"]
        output = Path(entry["output"])
        if output.suffix == ".gch":
            headers[output.parent] = str(scratch / f"{len(headers)}.pch")
            precompile.append(
                [*entry["arguments"], entry["file"], "-fpch-instantiate-templates", "-o", headers[output.parent]]
            )
    for entry in entries:
        if header := headers.get(Path(entry["output"]).parent):
            entry["arguments"] += ["-include-pch", header]
    commands = [
        entry | {"file": source, "arguments": [*entry["arguments"], source]}
        for entry in entries
        for source in sources_in(build / entry["file"])
    ]
    (scratch / "compile_commands.json").write_text(json.dumps(commands))
    checks = [[TIDY, "-p", str(scratch), "--quiet", str(source.absolute())] for source in sources]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(all(list(pool.map(lambda words: succeeds(words, build), step))) for step in (precompile, checks))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]], Path(folder)))
