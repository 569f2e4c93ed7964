"""How well a detector does on labelled messages."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tamiz.compiled import Bools, Doubles, Longs
from tamiz.detect.bundle import SCORE
from tamiz.detect.detector import Detector
from tamiz.lab.calibration import best_threshold
from tamiz.lab.dataset import UNJUDGED
from tamiz.lab.examples import LABELS, Example
from tamiz.vocabulary import LIKELY, TOPICS

Figures = dict[str, float | None]  # None for one that the rows cannot give
Interval = tuple[float, float]

_RESAMPLES = 400
_FIGURES = "precision recall f1 macro_f1 false_flag_rate auc average_precision exact_match"


@dataclass(frozen=True)
class Scored:
    """Each array has a column for each output, of which the score is the first."""

    model: str
    threshold: float
    texts: list[str]
    outputs: list[str]
    truth: Doubles
    chances: Doubles

    @property
    def offensive(self) -> Bools:
        return np.asarray(self.truth[:, 0] == 1)

    @property
    def scores(self) -> Doubles:
        return self.chances[:, 0]

    @cached_property
    def said(self) -> Bools:
        return self.chances >= [self.threshold, *[LIKELY] * (len(self.outputs) - 1)]

    def figures(self, weights: Doubles | None = None) -> Figures:
        weights = np.ones(len(self.texts)) if weights is None else weights
        flagged, offensive, total = self.said[:, 0], self.offensive, float(weights.sum())
        hits, flags, offences, exact = (
            float(weights @ rows)
            for rows in (flagged & offensive, flagged, offensive, self._is_exact)
        )
        figures: Figures = dict.fromkeys(_FIGURES.split())
        figures["recall"] = _ratio(hits, offences)
        figures["false_flag_rate"] = _ratio(flags - hits, total - offences)
        if 0 < offences < total:
            f1, passes = 2 * hits / (flags + offences), total - flags - offences + hits
            figures |= self._ranking_figures(weights) | {
                "precision": _ratio(hits, flags),
                "f1": f1,
                "macro_f1": (f1 + 2 * passes / (2 * total - flags - offences)) / 2,
            }
        return figures | {"exact_match": _ratio(exact, total)}

    @cached_property
    def _is_exact(self) -> Bools:
        return np.asarray(((self.said == (self.truth == 1)) | (self.truth == UNJUDGED)).all(axis=1))

    @cached_property
    def _ranks(self) -> Longs:
        return np.unique(-self.scores, return_inverse=True)[1]

    def _ranking_figures(self, weights: Doubles) -> Figures:
        """As scikit-learn's, which would sort the scores again for each resample."""
        true, false = (
            np.bincount(self._ranks, weights * rows) for rows in (self.offensive, ~self.offensive)
        )
        hits, flags = true.cumsum(), (true + false).cumsum()
        return {
            "auc": float(false @ (hits - true / 2) / (hits[-1] * false.sum())),
            "average_precision": float(true @ (hits / np.where(flags, flags, 1)) / hits[-1]),
        }

    def label_f1s(self) -> Figures:
        said, true = self.said & (self.truth != UNJUDGED), self.truth == 1
        hits, either = 2 * (said & true).sum(axis=0), said.sum(axis=0) + true.sum(axis=0)
        return dict(list(zip(self.outputs, map(_ratio, hits, either), strict=True))[1:])


@dataclass(frozen=True)
class Evaluation:
    scored: Scored
    figures: Figures
    intervals: dict[str, Interval] = field(default_factory=dict)  # of 95%
    gains: dict[str, Interval] = field(default_factory=dict)  # the same, of its lead over the first

    def to_dict(self) -> dict[str, object]:
        scored = self.scored
        counts = {"rows": len(scored.texts), "offensive": int(scored.offensive.sum())}
        more = {"labels_f1": scored.label_f1s(), "intervals": self.intervals, "gains": self.gains}
        return {
            "model": scored.model,
            **counts,
            "threshold": scored.threshold,
            **self.figures,
            **more,
        }


def score(
    detector: Detector, examples: Sequence[Example], outputs: Sequence[str] = (SCORE,)
) -> Scored:
    """At the model's own threshold. A label that it does not judge, it never gives."""
    rows = judged(examples)
    truth = [[t if (t := e.truth.get(n)) in (0, 1) else UNJUDGED for n in outputs] for e in rows]
    verdicts = detector.score_many(texts := [e.text for e in rows], explain=len(outputs) > 1)
    chances = np.column_stack([verdicts.scores, *map(verdicts.chances_of, outputs[1:])])
    truths = np.array(truth, np.float64).reshape(chances.shape)
    return Scored(detector.model, verdicts.threshold, texts, list(outputs), truths, chances)


def judged(examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if example.truth.get(SCORE) in (0, 1)]


def outputs_of(examples: Sequence[Example]) -> list[str]:
    """The score, and the labels and topics that some have and some lack."""
    names = (*LABELS, *TOPICS)
    return [SCORE, *(n for n in names if {0, 1} <= {example.truth.get(n) for example in examples})]


def at_best_threshold(scored: Scored, validation: Scored) -> Scored | None:
    if len(set(validation.offensive)) < 2:
        return None
    return replace(scored, threshold=best_threshold(validation.truth[:, 0], validation.scores))


def compared(all_scored: Sequence[Scored]) -> list[Evaluation]:
    """Of the same rows. All meet the same resamples, so a lead is surer than either figure."""
    count, random = len(all_scored[0].texts), np.random.default_rng(0)
    drawn: list[list[Figures]] = [[] for _ in all_scored]
    for _ in range(_RESAMPLES):
        weights = np.bincount(random.integers(count, size=count), minlength=count).astype(float)
        for own, scored in zip(drawn, all_scored, strict=True):
            own.append(scored.figures(weights))
    names = list(drawn[0][0])
    tables = np.array([[list(figures.values()) for figures in own] for own in drawn], np.float64)
    return [
        Evaluation(
            scored,
            scored.figures(),
            _intervals(names, table),
            _intervals(names, table - tables[0]) if at else {},
        )
        for at, (scored, table) in enumerate(zip(all_scored, tables, strict=True))
    ]


def _intervals(names: list[str], table: Doubles) -> dict[str, Interval]:
    columns = (
        (name, column[~np.isnan(column)]) for name, column in zip(names, table.T, strict=True)
    )
    return {
        name: (float(np.quantile(values, 0.025)), float(np.quantile(values, 0.975)))
        for name, values in columns
        if len(values)
    }


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def shown(figure: float | None) -> str:
    return "–" if figure is None else f"{figure:.3f}"
