"""The calls that take paths and keyword arguments, which they pass on to C++."""

import atexit
import contextlib
import json
import logging
import os
import weakref
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _native, _scripts
from ._native import ConfigError, Error, Frame, Model

Path = str | os.PathLike[str]
OnEvent = Callable[[Frame, dict[str, Any]], object]

_running: weakref.WeakSet[_native.Frames] = weakref.WeakSet()


def _close(frames: _native.Frames) -> None:
    """An exception cannot reach a loop that has been left."""
    try:
        frames.close()
    except Error as error:
        logging.getLogger("fovea").error("%s", error)


@atexit.register
def _finish() -> None:
    """Recordings are completed, and stages end, while the interpreter is still whole."""
    with contextlib.ExitStack() as stack:
        stack.callback(_scripts.unload)
        for frames in _running:
            stack.callback(_close, frames)


def _paths(given: Path | Iterable[Path]) -> list[str]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [os.fspath(each) for each in given]
    return [os.fspath(given)]


def _keywords(**keys: object) -> str:
    def plain(value: object) -> object:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, set | frozenset):
            return sorted(value)
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        raise TypeError(f"expected text, a path, a number, a list or a dict, not {type(value).__name__}")

    given = {key: value for key, value in keys.items() if value is not None}
    return json.dumps(given, default=plain, ensure_ascii=False)


def _frames(results: _native.Frames | _native.Feed, on_event: OnEvent | None) -> Generator[Frame, None, None]:
    try:
        while (frame := next(results, None)) is not None:
            if on_event is not None:
                for event in frame.events:
                    on_event(frame, event)
            if frame.number >= 0:
                yield frame
    finally:
        if isinstance(results, _native.Frames):
            _close(results)
        del results


def load(
    model_file: Path | Iterable[Path],
    *,
    device: str = "auto",
    shapes: Mapping[str, Sequence[int]] | None = None,
    precision: Literal["full", "auto"] = "full",
) -> tuple[Model, ...]:
    """The models in one file or several, as the files have them.

    `shapes` is for inputs whose size a file leaves open. With `precision="auto"`, a device may compute in 16 bits.
    """
    if precision not in ("full", "auto"):
        raise ConfigError(f"precision: {precision!r} is not 'full' or 'auto'")
    return _native.load(_paths(model_file), device, shapes or {}, precision == "full")


def run(
    source: Path | Iterable[Path], model: Path | None = None, *, on_event: OnEvent | None = None, **keys: object
) -> Generator[Frame, None, None]:
    """Yields the result of each frame of videos, cameras, stills, folders or a deployment.

    `keys` are the flags of `fovea run`, written as in a deployment: `threshold=0.3, classes=["person"], track=True`.
    `on_event(frame, event)` gets each event, also those between frames, such as a camera's failure.
    """
    frames = _native.Frames(_paths(source), _keywords(file=model, **keys))
    _running.add(frames)
    return _frames(frames, on_event)


def subscribe(
    endpoint: str,
    stream: str | None = None,
    *,
    timeout: float | None = None,
    on_event: OnEvent | None = None,
    server_key: str | None = None,
    secret_key: str | None = None,
) -> Generator[Frame, None, None]:
    """Yields the results that a ZeroMQ output publishes from now on, of one stream or of all.

    It outlasts restarts of the publisher. After `timeout` seconds without a result it raises TimeoutError.
    """
    keys = _keywords(server_key=server_key, secret_key=secret_key)
    return _frames(_native.Feed(endpoint, stream, timeout, keys), on_event)


class Detector:
    """A model of any family, for stills. Several threads may call one at once.

    `keys` are those of a model in a deployment: `threshold=0.3, input={"order": "bgr"}`.
    """

    def __init__(self, model: Path, **keys: object) -> None:
        self._analyser = _native.Analyser(_keywords(file=model, **keys))

    def __call__(
        self, image: Path | NDArray[Any], *, colours: Literal["bt601", "bt709", "full"] | None = None
    ) -> Frame:
        """Takes a file, BGR of shape (h, w, 3) or, with `colours`, NV12 of shape (h * 3 / 2, w)."""
        if isinstance(image, str | os.PathLike):
            return self._analyser.on_file(os.fsencode(image))
        return self._analyser.on_array(image, colours)
