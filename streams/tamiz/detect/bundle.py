"""The bundle format: a folder of JSON, safetensors and ONNX. Nothing is pickled."""

import json
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from tamiz.errors import BundleError

FORMAT = 3
MANIFEST_FILE = "bundle.json"
SCORE = "score"

_ARRAY_PARTS = ("lexicon", "weights")

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Step:
    """A featuriser, or a head that reads earlier steps. It owns what is named «step.something»."""

    name: str
    kind: str
    reads: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    name: str
    labels: list[str]
    topics: list[str]
    threshold: float
    prevalence: float  # the share of offensive messages that scores are calibrated to
    window: int  # tokens
    classes: dict[str, str | None]
    steps: list[Step]
    score_step: str  # the head that gives the score's logit
    label_step: str | None  # and the one for the labels and topics, if there are any
    excerpts: bool = True  # whether the heated parts of a short message are scored alone too

    @property
    def outputs(self) -> list[str]:
        return [SCORE, *self.labels, *self.topics]


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    lexicon: Arrays
    weights: Arrays
    files: dict[str, bytes] = field(default_factory=dict)  # what steps need beyond arrays
    checksum: str = ""  # known once it has been saved

    def arrays_of(self, owner: str) -> Arrays:
        prefix = f"{owner}."
        return {k.removeprefix(prefix): v for k, v in self.weights.items() if k.startswith(prefix)}

    def save(self, folder: Path) -> None:
        """Write the manifest last, so that an interrupted save reads as damaged."""
        folder.mkdir(parents=True, exist_ok=True)
        parts = dict(zip(_ARRAY_PARTS, map(_packed, (self.lexicon, self.weights)), strict=True))
        files = {}
        for part, data in (parts | self.files).items():
            _path(folder, part).write_bytes(data)
            files[part] = sha256(data).hexdigest()
        content = {"format": FORMAT, **asdict(self.manifest), "files": files}
        text = json.dumps({**content, "checksum": _checksum(content)}, indent=1)
        (folder / MANIFEST_FILE).write_text(text + "\n", "utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        try:
            content = json.loads((folder / MANIFEST_FILE).read_bytes())
            if content["format"] > FORMAT:
                raise BundleError(
                    f"The model in {folder} has format {content['format']}, and this tamiz reads "
                    f"up to format {FORMAT}. Upgrade tamiz, or train the model again with this one."
                )
            checksum = content.pop("checksum")
            if checksum != _checksum(content):
                raise ValueError(f"{MANIFEST_FILE} does not match its checksum")
            files, steps, _ = (content.pop(key) for key in ("files", "steps", "format"))
            content.pop("extras", None)  # Older bundles have it, always empty.
            manifest = Manifest(**content, steps=[Step(**step) for step in steps])
            parts = {part: _read(_path(folder, part), files[part]) for part in files}
            lexicon, weights = (safetensors.numpy.load(parts.pop(part)) for part in _ARRAY_PARTS)
        except OSError as error:
            raise damaged(folder, f"{error.filename}: {error.strerror}") from error
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise damaged(folder, f"{MANIFEST_FILE} is not a whole manifest") from error
        except ValueError as error:
            raise damaged(folder, str(error)) from error
        return cls(manifest, lexicon, weights, parts, checksum)


def damaged(folder: Path, cause: str) -> BundleError:
    return BundleError(
        f"The model in {folder} is damaged ({cause}). Copy the whole folder again or train it "
        "again; if it is a shipped model, reinstall tamiz."
    )


def _checksum(content: dict[str, Any]) -> str:
    return sha256(json.dumps(content).encode()).hexdigest()


def _packed(arrays: Arrays) -> bytes:
    return safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in arrays.items()})


def _path(folder: Path, part: str) -> Path:
    return folder / (f"{part}.safetensors" if part in _ARRAY_PARTS else Path(part).name)


def _read(path: Path, checksum: str) -> bytes:
    data = path.read_bytes()
    if sha256(data).hexdigest() != checksum:
        raise ValueError(f"{path.name} does not match its checksum")
    return data
