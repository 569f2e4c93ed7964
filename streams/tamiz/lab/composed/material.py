"""Labelled rows, read once for all the featurisers and recipes that learn from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from tamiz.compiled import Doubles, Ints
from tamiz.detect.bundle import SCORE
from tamiz.errors import TrainingError, suggest
from tamiz.features.passages import Passage, passages_of
from tamiz.lab.composed.augmentation import augmented
from tamiz.lab.composed.schema import Composition
from tamiz.lab.dataset import UNJUDGED, Dataset, sample, training_rows
from tamiz.lab.examples import CONCERN, LABELS, Corpora, Example, with_concern
from tamiz.lab.label_counts import LabelCounts
from tamiz.lab.recipe import Source
from tamiz.text.normaliser import Normaliser
from tamiz.text.tokens import Tokens
from tamiz.vocabulary import TOPICS

_FEWEST_ROWS = 10  # of each class, for an output to be learned
_SURE = 0.25  # A label that only makes a yes likely counts if it is this near to 0 or 1.


@dataclass(frozen=True)
class Sheet:
    """Each message is one window: as many of its first tokens as a window holds."""

    rows: Dataset
    shelf: "Shelf"
    window: int

    @cached_property
    def truth(self) -> Doubles:
        chances = self.rows.truth
        return np.where(np.abs(chances - chances.round()) <= _SURE, chances.round(), UNJUDGED)

    @cached_property
    def tokens(self) -> Tokens:
        return self.shelf.normaliser(self.rows.texts)

    @cached_property
    def ranges(self) -> Ints:
        firsts, pasts = self.tokens.bounds[:-1], self.tokens.bounds[1:]
        return np.column_stack([firsts, np.minimum(pasts, firsts + self.window)])

    @cached_property
    def passages(self) -> list[Passage]:
        texts, known = self.rows.texts, self.shelf.passages.setdefault(self.window, {})
        is_new = np.array([text not in known for text in texts], bool)
        bounds = np.append(0, is_new.cumsum()).astype("i4")
        new = passages_of(texts, self.tokens, self.ranges[is_new], bounds)
        known.update(zip(compress(texts, is_new), new, strict=True))
        return [known[text] for text in texts]


@dataclass(frozen=True)
class Material:
    outputs: list[str]
    training: Sheet
    validation: Sheet


class Shelf:
    """Keeps what spaCy made of each text, as that is most of the work of a small model."""

    def __init__(self, corpora: Corpora, normaliser: Normaliser) -> None:
        self.corpora = {name: list(map(with_concern, rows)) for name, rows in corpora.items()}
        self.normaliser = normaliser
        self.passages: dict[int, dict[str, Passage]] = {}

    def material(self, recipe: Composition) -> Material:
        parts = training_rows(self.corpora, dict.fromkeys(self.corpora, Source(most=recipe.most)))
        outputs = _learnable([row for rows, _ in parts.values() for row in rows], recipe.outputs)
        if settings := recipe.augment:
            parts = {
                name: (augmented(rows, settings, recipe.language, self.normaliser, recipe.seed), 1)
                for name, (rows, _) in parts.items()
            }
        held_out = {}
        for name, rows in self.corpora.items():  # Each has the same say in calibration.
            own = sample((row for row in rows if row.split == "validation"), recipe.most)
            held_out[name] = own, 1 / max(len(own), 1)
        sheets = [Sheet(Dataset.of(p, outputs), self, recipe.window) for p in (parts, held_out)]
        if not {0, 1} <= set(sheets[1].truth[:, 0]):
            raise TrainingError(
                "The tenth of the rows that is held out for calibration lacks offensive or "
                "harmless messages. Label more messages."
            )
        return Material(outputs, *sheets)


def _learnable(rows: Sequence[Example], wanted: list[str] | None) -> list[str]:
    counts, known = LabelCounts(rows, _FEWEST_ROWS, _SURE), [SCORE, *LABELS, *TOPICS, CONCERN]
    counts.require(SCORE)
    for output in wanted or ():
        if output not in known:
            raise TrainingError(f"The recipe's outputs name {output!r}. {suggest(output, known)}")
        counts.require(output, "change the recipe's outputs")
    chosen = (SCORE, *(LABELS if wanted is None else wanted))
    return counts.learnable(output for output in known if output in chosen)
