"""Prints the folder of the openvino wheel's headers, and the environment's library of the same version."""

import sys
from importlib.metadata import distribution
from pathlib import Path

wheel = distribution("openvino")
library = Path(sys.base_prefix, "lib", f"libopenvino.so.{wheel.version}")
if not library.exists():
    sys.exit(f"the openvino wheel is {wheel.version}, but {library} is missing")
print(wheel.locate_file("openvino/include"))
print(library)
