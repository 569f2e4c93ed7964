"""The detector that every interface scores with."""

import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.resources import files
from os import PathLike
from pathlib import Path

import numpy as np

from tamiz.compiled import Doubles
from tamiz.detect.bundle import MANIFEST_FILE, Bundle, damaged
from tamiz.detect.marker import MARKER, Marker
from tamiz.detect.pipeline import Pipeline, chunks
from tamiz.detect.spans import SpanFinder
from tamiz.detect.verdicts import Details, Source, Verdict, Verdicts
from tamiz.errors import BundleError, TextTooLongError
from tamiz.text.limits import LONGEST_TEXT, too_long
from tamiz.text.listed_words import WordFinder

SHIPPED_MODELS = Path(str(files("tamiz_models")))


def shipped_models() -> dict[str, str]:
    """Each name, and the folder under SHIPPED_MODELS that it stands for."""
    return tomllib.loads((SHIPPED_MODELS / "shipped.toml").read_text("utf-8"))


def folder_of(model: str | PathLike[str]) -> Path:
    if isinstance(model, str) and model in (shipped := shipped_models()):
        return SHIPPED_MODELS / shipped[model]
    return Path(model)


class Detector:
    """Scores messages. A verdict depends on the text and the model alone. Safe across threads."""

    def __init__(self, bundle: Bundle, name: str | None = None, threads: int | None = None) -> None:
        self.bundle, self.pipeline = bundle, Pipeline(bundle, threads)
        self._spans = SpanFinder(self.pipeline, Marker.of(bundle.arrays_of(MARKER)))
        self.words = WordFinder(self.pipeline.normaliser)
        self.manifest, self.checksum = bundle.manifest, bundle.checksum
        self.has_second_opinion = self.pipeline.has_second_opinion
        self.is_slow = self.pipeline.slowness > 1
        self.model = f"{name or bundle.manifest.name}@{bundle.checksum[:6]}"
        self._source = Source(self.model, self.checksum, self.manifest, self._explain)

    @classmethod
    def load(cls, model: str | PathLike[str] = "default", threads: int | None = None) -> "Detector":
        """Load a shipped model by name, or a bundle by the path of its folder.

        A second opinion reads a batch on this many `threads`: by default, one for each core.
        """
        shipped, folder = shipped_models(), folder_of(model)
        name = model if isinstance(model, str) and model in shipped else None
        if not name and not (folder / MANIFEST_FILE).is_file():
            raise BundleError(
                f"There is no model {str(model)!r}. Name a shipped one ({', '.join(shipped)}), or "
                f"the folder that `tamiz train` wrote, which holds {MANIFEST_FILE}."
            )
        bundle = Bundle.load(folder)
        try:
            return cls(bundle, name, threads)
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(folder, f"its steps and arrays do not fit: {error}") from error

    def warm_up(self) -> None:
        """Load the compiled code now, or compile it if this machine has not, rather than later."""
        run = self.pipeline.run([""], labels=True)
        run.chances[:, 0] = 1  # Only a flag with no word to blame takes every step to its spans.
        self._spans.offences(run)

    def score(self, text: str) -> Verdict:
        """Raises TextTooLongError for a text of over 50,000 characters."""
        if self.is_slow:
            return self.score_many([text])[0]
        _check(texts := [text])
        scores = self._scores(texts)
        return Verdict(Verdicts(self._source, texts, scores), 0, scores.item(0))

    def score_many(self, texts: Iterable[str], *, explain: bool = False) -> Verdicts:
        """The verdicts, in order. Raises TextTooLongError, before any work, as `score` does.

        Labels and spans are worked out when first read. If you will read them for every message,
        `explain` saves time by working them out at once.
        """
        if isinstance(texts, str):
            raise TypeError("score_many takes a list of texts. For one text, call score.")
        listed = list(texts)
        _check(listed)
        if explain or self.is_slow:  # and so not to be asked twice
            details = self._explain(listed)
            scores = np.array([probabilities[0] for probabilities, _, _ in details])
            return Verdicts(self._source, listed, scores, dict(enumerate(details)))
        return Verdicts(self._source, listed, np.hstack(list(map(self._scores, chunks(listed)))))

    def _scores(self, chunk: Sequence[str]) -> Doubles:
        return self.pipeline.run(chunk, labels=False).probabilities()[:, 0]

    def _explain(self, texts: Sequence[str]) -> list[Details]:
        details: list[Details] = []
        for chunk in chunks(texts):
            run = self.pipeline.run(chunk, labels=True)
            spans, about = self._spans.offences(run), self._spans.topics(run)
            # The garbage collector stops following a tuple of numbers, but never a list.
            rows = enumerate(map(tuple, run.probabilities().tolist()))
            details += [(row, spans.get(at, ()), about.get(at, ())) for at, row in rows]
        return details


def _check(texts: list[str]) -> None:
    with suppress(TypeError):
        if max(map(str.__len__, texts), default=0) <= LONGEST_TEXT:
            return
    for position, text in enumerate(texts):
        subject = f"Cannot score item {position}" if len(texts) > 1 else "Cannot score this"
        if not isinstance(text, str):
            raise TypeError(f"{subject}: it is {type(text).__name__}, not str.")
        if reason := too_long(text):
            raise TextTooLongError(f"{subject}: {reason}.")
