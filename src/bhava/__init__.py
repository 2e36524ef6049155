"""Bhava says which emotion a voice expresses, when, how surely and why."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bhava.errors import AudioError, BhavaError, ModelError
    from bhava.inference.recognizer import Recognizer, load
    from bhava.inference.result import Result, Segment
    from bhava.inference.turns import Turn
    from bhava.inference.voices import Voice

__all__ = [
    "AudioError", "BhavaError", "ModelError", "Recognizer", "Result", "Segment", "Turn", "Voice", "load",
]  # fmt: skip
__version__ = "0.1.0"

_MODULES = ("errors", "inference.result", "inference.turns", "inference.voices", "inference.recognizer")


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `bhava --help` does not wait for NumPy and ONNX Runtime.
    if name not in __all__:
        raise AttributeError(f"module 'bhava' has no attribute {name!r}")
    modules = (import_module(f"bhava.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
