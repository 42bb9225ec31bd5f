"""Finds, tracks and counts objects in video, and runs models on arrays."""

from ._calls import Detector, load, run, subscribe
from ._native import VERSION, Class, ConfigError, Error, Frame, Model, Object, Tensor, TensorProperties, Text

__version__: str = VERSION
pyDNNTensor = Tensor  # its name in Horizon's pyeasy_dnn

__all__ = [
    "Class",
    "ConfigError",
    "Detector",
    "Error",
    "Frame",
    "Model",
    "Object",
    "Tensor",
    "TensorProperties",
    "Text",
    "__version__",
    "load",
    "pyDNNTensor",
    "run",
    "subscribe",
]
