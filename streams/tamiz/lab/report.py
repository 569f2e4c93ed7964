"""A comparison as one HTML file, which needs no script and nothing from elsewhere."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve, roc_curve

from tamiz.compiled import Bools, Doubles
from tamiz.detect.detector import Detector
from tamiz.detect.pipeline import chunks
from tamiz.errors import FileError
from tamiz.lab.comparison import HEADINGS, Comparison
from tamiz.lab.evaluation import Scored, shown
from tamiz.lab.tree_rules import tree_rules
from tamiz.tables.encoding import well_formed
from tamiz.text.tokens import CLASS, CONTINUES_PHRASE, FLAGS

_LENGTHS = (0, 20, 50, 150, 500, 10**9)  # characters
_FEWEST_FOR_A_TERM, _MOST_TERMS = 5, 20
_WORST, _POINTS = 15, 300


def write_report(
    path: Path, source: str, comparison: Comparison, detectors: Sequence[Detector]
) -> None:
    all_scored = {name: result.scored for name, result in comparison.results.items()}
    first = next(iter(all_scored.values()))
    slices = {
        "Characters": dict(_by_length(first.texts)),
        "Identity term": _by_term(first.texts, detectors[0]),
    }
    environment = Environment(
        loader=PackageLoader("tamiz.lab"), autoescape=True, undefined=StrictUndefined
    )
    html = environment.get_template("report.html").render(
        source=source,
        comparison=comparison,
        first=first,
        headings=HEADINGS,
        shown=shown,
        curves={name: _curves(scored) for name, scored in all_scored.items()},
        confusion={name: _confusion(scored) for name, scored in all_scored.items()},
        slices={
            kind: {
                part: (
                    int(rows.sum()),
                    [scored.figures(rows.astype(float)) for scored in all_scored.values()],
                )
                for part, rows in parts.items()
            }
            for kind, parts in slices.items()
        },
        worst={name: _worst(scored) for name, scored in all_scored.items()},
        rules={detector.model: tree_rules(detector) for detector in detectors},
    )
    try:
        path.write_text(well_formed(html), "utf-8")
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror}.") from error


def _curves(scored: Scored) -> list[str]:
    """The points of each of the three lines, in a square of 100 whose y runs down."""
    truth, scores = scored.offensive, scored.scores
    if len(set(truth)) < 2:
        return [""] * 3
    precision, recall, _ = precision_recall_curve(truth, scores)
    observed, predicted = calibration_curve(truth, scores, n_bins=10, strategy="quantile")
    return [
        _points(*line)
        for line in (roc_curve(truth, scores)[:2], (recall, precision), (predicted, observed))
    ]


def _points(xs: Doubles, ys: Doubles) -> str:
    kept = np.unique(np.linspace(0, len(xs) - 1, _POINTS).astype(int))
    return " ".join(f"{100 * xs[at]:.1f},{100 - 100 * ys[at]:.1f}" for at in kept)


def _confusion(scored: Scored) -> list[list[int]]:
    flagged = scored.said[:, 0]
    return [
        [int(((scored.offensive == truth) & (flagged == said)).sum()) for said in (1, 0)]
        for truth in (1, 0)
    ]


def _worst(scored: Scored) -> dict[str, list[tuple[float, str]]]:
    order, flagged = np.argsort(scored.scores, kind="stable"), scored.said[:, 0]
    errors: dict[str, Any] = {
        "Harmless, with the highest scores": order[(flagged & ~scored.offensive)[order]][::-1],
        "Offensive, with the lowest scores": order[(~flagged & scored.offensive)[order]],
    }
    return {
        k: [(scored.scores[at], scored.texts[at]) for at in rows[:_WORST]]
        for k, rows in errors.items()
    }


def _by_length(texts: Sequence[str]) -> Iterator[tuple[str, Bools]]:
    lengths = np.array(list(map(len, texts)))
    for shortest, past in pairwise(_LENGTHS):
        if (rows := (lengths >= shortest) & (lengths < past)).any():
            yield (
                f"{shortest} to {past - 1}" if past < _LENGTHS[-1] else f"{shortest} or more",
                rows,
            )


def _by_term(texts: Sequence[str], detector: Detector) -> dict[str, Bools]:
    """For the commonest of the lexicons' neutral names of groups."""
    classes, rows_of, done = list(detector.manifest.classes), defaultdict[str, set[int]](set), 0
    for chunk in chunks(texts) if "identity" in classes else ():
        tokens = detector.pipeline.normaliser(chunk)
        starts = np.flatnonzero(tokens.table[:, FLAGS] & CONTINUES_PHRASE == 0)
        phrases = np.column_stack([starts, np.append(starts, len(tokens.table))[1:]])
        for first, past in phrases[tokens.table[starts, CLASS] == classes.index("identity")]:
            message = int(np.searchsorted(tokens.bounds, first, "right")) - 1
            rows_of[" ".join(tokens.between(first, past))].add(done + message)
        done += len(chunk)
    common = sorted(rows_of, key=lambda term: (-len(rows_of[term]), term))[:_MOST_TERMS]
    return {
        term: np.isin(np.arange(len(texts)), list(rows_of[term]))
        for term in common
        if len(rows_of[term]) >= _FEWEST_FOR_A_TERM
    }
