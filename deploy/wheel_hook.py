"""Fills a wheel with the tree that `meson install` makes, which pip then lays over the environment."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class MesonHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        build, tree, tools = (Path(self.scratch.name, name) for name in ("build", "tree", "tools.ini"))
        tools.write_text(f"[binaries]\npython = {sys.executable!r}\npython3 = {sys.executable!r}\n")
        libraries = [str(Path(sys.base_prefix, folder, "pkgconfig")) for folder in ("lib", "share")]
        options = [f"--prefix={tree}", f"--native-file={tools}", "-Dtests=disabled", "-Dpython=enabled"]
        options += ["-Dopenvino=enabled", *shlex.split(os.environ.get("FOVEA_MESON_OPTIONS", ""))]
        paths = {"PKG_CONFIG_PATH": os.pathsep.join(filter(None, [os.environ.get("PKG_CONFIG_PATH"), *libraries]))}
        jobs = str(len(os.sched_getaffinity(0)))
        for step in (["setup", build, self.root, *options], ["compile", "-C", build, "-j", jobs]):
            subprocess.run(["meson", *map(str, step)], env=os.environ | paths, check=True)
        subprocess.run(["meson", "install", "-C", build, "--no-rebuild", "--quiet"], check=True)

        (package,) = tree.glob("lib/python*/site-packages/fovea")
        others = (file for file in tree.rglob("*") if file.is_file() and package not in file.parents)
        build_data["force_include"] = {str(package): "fovea"}
        build_data["shared_data"] = {str(file): str(file.relative_to(tree)) for file in others}
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
