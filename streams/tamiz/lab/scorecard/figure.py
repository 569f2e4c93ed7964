"""One line of a scorecard, and what a measure has to work with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from tamiz.compiled import Bools, Doubles
from tamiz.detect.detector import Detector
from tamiz.lab.corpora import read_corpus
from tamiz.lab.examples import Example, Split

# Who gave the labels that a figure rests on.
Basis = Literal["people", "model", "presumed harmless"]


class Figure(NamedTuple):
    name: str
    value: float
    rows: int
    labels: Basis
    is_share: bool = False

    @property
    def shown(self) -> str:
        return f"{self.value:.2%}" if self.is_share else f"{self.value:.3f}"


@dataclass(frozen=True)
class Trial:
    detector: Detector
    corpora: Path
    split: Split

    def rows(self, corpus: str, split: Split | None = None) -> list[Example]:
        every = read_corpus(corpus, self.corpora)
        return [row for row in every if row.split == (split or self.split)]

    def scores(self, texts: Iterable[str]) -> Doubles:
        return self.detector.score_many(texts).scores

    def flagged(self, texts: Iterable[str]) -> Bools:
        return self.detector.score_many(texts).flagged

    def chances(self, texts: Iterable[str]) -> dict[str, Doubles]:
        """Of the score, and of each label and topic that the model judges."""
        verdicts = self.detector.score_many(texts, explain=True)
        rows = np.array([verdicts.details(row)[0] for row in range(len(verdicts))])
        return dict(zip(self.detector.manifest.outputs, rows.T, strict=True))


def auc(name: str, truth: Sequence[float] | Bools, scores: Doubles, labels: Basis) -> Figure:
    return Figure(f"{name}, AUC", float(roc_auc_score(truth, scores)), len(truth), labels)


def share(name: str, outcomes: Bools, labels: Basis) -> Figure:
    return Figure(name, float(outcomes.mean()) if len(outcomes) else 0, len(outcomes), labels, True)


def in_a_chat(name: str, offensive: Bools, flagged: Bools, labels: Basis) -> list[Figure]:
    """At the model's own threshold. Precision is for a chat in which 2% of messages offend."""
    recall = share(f"{name}, recall", flagged[offensive], labels)
    false = share(f"{name}, harmless flagged", flagged[~offensive], labels)
    precision = recall.value / max(recall.value + 49 * false.value, 1e-12)
    at_rate = Figure(f"{name}, precision at 2% offensive", precision, len(flagged), labels, True)
    return [recall, false, at_rate]
