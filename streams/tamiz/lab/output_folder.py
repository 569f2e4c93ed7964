"""A trained model reaches its folder only once it is whole, and replaces nothing but a model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tamiz.detect.bundle import MANIFEST_FILE
from tamiz.errors import FileError

BASE_CARDS = "base-??????.md"


@contextmanager
def drafted(output: Path) -> Iterator[Path]:
    """Yields an empty folder of the same name. If nothing is raised, its files go to `output`."""
    try:
        target = output.resolve()
        earlier = _earlier_model(output)
        nearest = next(folder for folder in (target, *target.parents) if folder.exists())
        with TemporaryDirectory(prefix=".tamiz-", dir=nearest) as beside:
            (draft := Path(beside, target.name)).mkdir()
            yield draft
            target.mkdir(parents=True, exist_ok=True)
            for path in earlier:
                path.unlink(missing_ok=True)
            for path in sorted(draft.iterdir(), key=lambda path: path.name == MANIFEST_FILE):
                path.replace(target / path.name)
    except OSError as error:
        raise FileError(
            f"Cannot write the model to {output}: {error.strerror}. Name another --output."
        ) from error


def _earlier_model(output: Path) -> list[Path]:
    """The files of the one that is there, which the new one might not write over."""
    if not output.exists() or (output.is_dir() and not any(output.glob("[!.]*"))):
        return []
    try:
        manifest = json.loads((output / MANIFEST_FILE).read_bytes())
        parts = manifest["steps"] and set(manifest["files"])
    except (FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError):
        raise FileError(
            f"{output} is there already, and is not a model. Name a new or empty --output folder."
        ) from None
    return [path for path in output.iterdir() if path.name in parts or path.match(BASE_CARDS)]
