"""The corpora of a recipe as one set of training rows and one of validation rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tamiz.detect.bundle import SCORE
from tamiz.errors import TrainingError
from tamiz.lab.dataset import UNJUDGED, Dataset, training_rows, validation_rows
from tamiz.lab.examples import LABELS, Corpora, Example, bucket
from tamiz.lab.label_counts import LabelCounts
from tamiz.lab.lexicon_build import build_normaliser, shipped_normaliser
from tamiz.lab.recipe import Source
from tamiz.lab.vocabulary import common_words, innocent_words
from tamiz.lab.word_classes import ClassesPresent
from tamiz.text.normaliser import Normaliser
from tamiz.vocabulary import TOPICS

FEWEST_ROWS = 50  # of each class, for an output to be learned

# No public corpus judges topics. A row with no word of these classes is presumed not to have one.
_TOPIC_CLASSES = {
    "distress": ("distress", "death", "death_wish"),
    "violence": ("violence", "violence_at_you", "threat", "weapon", "death", "death_wish"),
    "sexual": ("sexual", "sexual_demand", "intimate"),
    "substances": ("substance",),
}


@dataclass(frozen=True)
class Pool:
    outputs: list[str]
    normaliser: Normaliser
    rows: Dataset
    validation: Dataset
    marked: list[Example]  # validation rows that say which words offend


def pooled(
    corpora: Corpora,
    sources: Mapping[str, Source],
    lexicons: Path | None = None,
) -> Pool:
    """`lexicons` are compiled with these rows' words. By default, the shipped ones are used."""
    parts = training_rows(corpora, sources)
    examples = [example for part, _ in parts.values() for example in part]
    (counts := LabelCounts(examples, FEWEST_ROWS)).require(SCORE)
    outputs = counts.learnable([SCORE, *LABELS, *TOPICS])
    rows = Dataset.of(parts, outputs)
    validation = Dataset.of(validation_rows(corpora, sources), outputs)
    if not {0, 1} <= set(validation.truth[:, 0]):
        raise TrainingError(
            "The rows held out for calibration lack offensive or harmless messages. Add rows, "
            "or give a corpus that has both a `share` in the recipe."
        )

    clean = [name for name, source in sources.items() if source.clean]
    # Informal text spells rude words in ways that must not come to count as innocent.
    edited = [name for name in clean if not sources[name].informal]
    if lexicons:
        edited_texts = (e.text for name in edited for e in corpora[name] if e.split == "train")
        innocent = innocent_words(examples, edited_texts)
        normaliser = build_normaliser(lexicons, common_words(rows.texts), innocent)
    else:
        normaliser = shipped_normaliser()
    for row in np.flatnonzero(rows.of_sources(edited)):
        # Edited text always ends in a full stop, which must not come to mean "harmless".
        if bucket(rows.texts[row], 3, "stop"):
            rows.texts[row] = rows.texts[row].removesuffix(".")
    for dataset in (rows, validation):
        _presume(dataset, outputs, normaliser, clean)
    held_out = (e for corpus in corpora.values() for e in corpus if e.split == "validation")
    return Pool(outputs, normaliser, rows, validation, [e for e in held_out if e.marks is not None])


def _presume(rows: Dataset, outputs: list[str], normaliser: Normaliser, clean: list[str]) -> None:
    """Withdraw "harmless" from unlabelled text with a rude word, and rule out absent topics."""
    present = ClassesPresent(rows.texts, normaliser)
    rows.truth[rows.of_sources(clean) & present.rude()] = UNJUDGED
    for output, truth in zip(outputs, rows.truth.T, strict=True):
        if output in _TOPIC_CLASSES:
            truth[(truth == UNJUDGED) & ~present.any_of(_TOPIC_CLASSES[output])] = 0
