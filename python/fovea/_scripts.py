"""Loads and calls users' stages and decoders."""

import atexit
import contextlib
import gc
import importlib.util
import io
import itertools
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import ConfigError, Frame

Function = Callable[..., Any]

_functions: dict[int, Function] = {}  # C++ borrows them
_numbers = itertools.count()
_loading = threading.RLock()


def _module(file: Path) -> ModuleType:
    """A file that the program has imported itself, or is, keeps its one state."""
    with _loading:
        for known in list(sys.modules.values()):
            source = getattr(known, "__dict__", {}).get("__file__")
            if source and source.endswith(file.name) and Path(source).resolve() == file:
                return known
        spec = importlib.util.spec_from_file_location(f"fovea_script_{next(_numbers)}", file)
        assert spec and spec.loader
        sys.path.insert(0, str(file.parent))
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[spec.name]
            raise
        return module


def unload() -> None:
    """Python would free these modules as cycles, in any order, and so cut a file short that has several layers."""
    for name, module in list(sys.modules.items()):
        if name.startswith("fovea_script_"):
            vars(module).clear()


def finish() -> None:
    """What the end of an interpreter does for users' files, in a process that never ends its own."""
    for end_pool in reversed(vars(threading)["_threading_atexits"]):
        end_pool()
    for thread in threading.enumerate():
        if not thread.daemon and thread not in (threading.main_thread(), threading.current_thread()):
            thread.join()
    atexit._run_exitfuncs()
    files = [each for each in gc.get_objects() if issubclass(type(each), io.IOBase)]
    # Outer layers first: text, then such as gzip, then buffers.
    files.sort(
        key=lambda file: (
            isinstance(file, io.RawIOBase),
            not isinstance(file, io.TextIOBase),
            type(file).__module__ == "_io",
        )
    )
    for file in files:
        with contextlib.suppress(OSError, ValueError):
            file.close()


def load(reference: str) -> Function:
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py"):
        raise ConfigError(f"'{reference}' is not a function as file.py:name")
    if not Path(file).is_file():
        raise ConfigError(f"there is no file {file}")
    function: Function | None = getattr(_module(Path(file).resolve()), name, None)
    if not callable(function):
        raise ConfigError(f"{file} has no function '{name}'")
    return _functions.setdefault(id(function), function)


def describe(error: BaseException, trace: TracebackType | None = None) -> str:
    """One line, which starts with the place in the user's file."""
    steps = [step for step in traceback.extract_tb(trace) if step.filename != __file__ and step.filename[0] != "<"]
    if not steps and isinstance(error, ConfigError):
        return str(error)
    own = [step for step in steps if step.filename == steps[0].filename]
    place = f"{own[-1].filename}:{own[-1].lineno}: " if own else ""
    return f"{place}{type(error).__name__}: {' '.join(str(error).split())}"


def stage(function: Function, frame: Frame) -> None:
    if (result := function(frame)) is not None and result is not frame:
        raise ConfigError(f"a stage returned a {type(result).__name__}; assign to frame.objects, and return nothing")


def decode(function: Function, outputs: dict[str, NDArray[Any]], size: tuple[int, int]) -> NDArray[np.float32]:
    """Rows of a box, a score and a class."""
    result = function(outputs, size)
    shapes = [np.shape(part) for part in result] if isinstance(result, tuple | list) else type(result).__name__
    if shapes == [(0,)] * 3:
        return np.zeros((0, 6), np.float32)
    if isinstance(shapes, str) or len(shapes) != 3 or shapes[0][1:] != (4,) or shapes[1:] != [shapes[0][:1]] * 2:
        raise ConfigError(f"a decoder must return boxes (n, 4), scores (n,) and class ids (n,), not {shapes}")
    return np.column_stack(result).astype(np.float32)
