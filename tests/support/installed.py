import os
import shlex
from pathlib import Path

from support.tools import call

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


class Installed:
    """Fovea as `meson install` leaves it."""

    def __init__(self, folder):
        result = call("meson", "install", "-C", os.environ["FOVEA_BUILD_DIR"], "--no-rebuild", "--destdir", folder)
        assert result.returncode == 0, result.stdout
        (description,) = folder.glob("**/fovea.pc")
        self.libraries = description.parents[1]
        flags = call("pkg-config", "--cflags", "--libs", "fovea", env={"PKG_CONFIG_PATH": str(description.parent)})
        assert flags.returncode == 0, flags.stderr
        self.flags = shlex.split(flags.stdout)

    def build(self, example, output, *options):
        result = call(
            "g++", "-std=c++23", *options, EXAMPLES / example, *self.flags, f"-Wl,-rpath,{self.libraries}", "-o", output
        )
        assert result.returncode == 0, result.stderr
        return output
