"""What needs the libraries of the `lab` extra says so when they are missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from tamiz.errors import TrainingError


@contextmanager
def lab_extra(what: str) -> Iterator[None]:
    """Goes around the imports."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise TrainingError(
            f"{what} needs {error.name}. Install tamiz with its `lab` extra: in its clone, "
            'pip install ".[lab]"'
        ) from error
