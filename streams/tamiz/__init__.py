"""Chat moderation for Spanish, Catalan and English."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tamiz.detect.detector import Detector
    from tamiz.detect.verdicts import Span, Verdict, Verdicts
    from tamiz.errors import BundleError, TamizError, TextTooLongError

# Or ONNX Runtime reports to its makers, from the moment that it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "BundleError",
    "Detector",
    "Span",
    "TamizError",
    "TextTooLongError",
    "Verdict",
    "Verdicts",
]


def __getattr__(name: str) -> Any:
    # Lazy, because numba takes longer to import than most commands take to answer.
    if name in __all__:
        for module in ("errors", "detect.verdicts", "detect.detector"):
            if found := getattr(import_module(f"tamiz.{module}"), name, None):
                return found
    raise AttributeError(f"module 'tamiz' has no attribute {name!r}")
