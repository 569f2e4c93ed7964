"""Errors that are shown to the user as they are. Each message names the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class TamizError(Exception):
    """Base of every error that tamiz raises on purpose."""


class SettingsError(TamizError):
    """A setting is missing, unknown or has a wrong value."""


class FileError(TamizError):
    """A user's file cannot be read or written."""


class BundleError(TamizError):
    """A model bundle is missing, damaged or of a newer format."""


class TextTooLongError(TamizError, ValueError):
    """A text is over the length that tamiz scores."""


class TrainingError(TamizError):
    """The rows, lexicons or recipe cannot make a model."""


class CorpusError(TrainingError):
    """A public corpus's files cannot be read."""


class ServiceError(TamizError):
    """Kafka, MongoDB or the archive failed in a way that waiting does not cure."""


class StoppedError(Exception):
    """A service was told to stop while it waited. It commits nothing more, and exits cleanly."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of the choices, or all of them."""
    known = list(choices)
    if nearest := get_close_matches(wrong, known, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(known)}."
