"""The detector that every interface scores with."""

import tomllib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np

import tamiz_models
from tamiz.detect.bundle import MANIFEST_FILE, Bundle, damaged
from tamiz.detect.pipeline import Pipeline, chunks
from tamiz.detect.spans import find_spans
from tamiz.detect.verdicts import Verdict, Verdicts
from tamiz.errors import BundleError, TextTooLongError
from tamiz.text.limits import LONGEST_TEXT, too_long

SHIPPED_MODELS = Path(tamiz_models.__file__).parent


def shipped_models() -> dict[str, str]:
    """Each name, and the folder under SHIPPED_MODELS that it stands for."""
    return tomllib.loads((SHIPPED_MODELS / "shipped.toml").read_text("utf-8"))


class Detector:
    """Scores messages. A verdict depends on the text and the model alone. Safe across threads."""

    def __init__(self, bundle: Bundle, name: str | None = None) -> None:
        self._pipeline = Pipeline(bundle, name)
        self.manifest = bundle.manifest
        self.model = self._pipeline.model

    @classmethod
    def load(cls, model: str | PathLike[str] = "default") -> "Detector":
        """Load a shipped model by name, or a bundle by the path of its folder."""
        shipped = shipped_models()
        name = model if isinstance(model, str) and model in shipped else None
        folder = SHIPPED_MODELS / shipped[name] if name else Path(model)
        if not name and not (folder / MANIFEST_FILE).is_file():
            raise BundleError(
                f"There is no model {str(model)!r}. Name a shipped one ({', '.join(shipped)}), or "
                f"the folder that `tamiz train` wrote, which holds {MANIFEST_FILE}."
            )
        bundle = Bundle.load(folder)
        try:
            return cls(bundle, name)
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(folder, f"its steps and arrays do not fit: {error}") from error

    def warm_up(self) -> None:
        """Load the compiled code now, or compile it if this machine has not, rather than later."""
        find_spans(self._pipeline, [""], 0.0)

    def score(self, text: str) -> Verdict:
        """Raises TextTooLongError for a text of over 50,000 characters."""
        texts = [text]
        _check(texts)
        probabilities = self._pipeline.probabilities(texts)
        batch = Verdicts(self._pipeline, texts, probabilities)
        return Verdict(batch, 0, probabilities.item(0))

    def score_many(self, texts: Iterable[str]) -> Verdicts:
        """The verdicts, in order. Raises TextTooLongError, before any work, as `score` does."""
        if isinstance(texts, str):
            raise TypeError("score_many takes a list of texts. For one text, call score.")
        listed = list(texts)
        _check(listed)
        parts = [self._pipeline.probabilities(chunk) for chunk in chunks(listed)]
        return Verdicts(self._pipeline, listed, np.concatenate(parts))


def _check(texts: list[str]) -> None:
    if set(map(type, texts)) == {str} and max(map(len, texts)) <= LONGEST_TEXT:
        return
    for position, text in enumerate(texts):
        subject = f"Cannot score item {position}" if len(texts) > 1 else "Cannot score this"
        if not isinstance(text, str):
            raise TypeError(f"{subject}: it is {type(text).__name__}, not str.")
        if reason := too_long(text):
            raise TextTooLongError(f"{subject}: {reason}.")
