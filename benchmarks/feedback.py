"""What a few hundred rows teach a model, and what it forgets. It learns from no test row."""

import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np

from tamiz import Detector
from tamiz.detect.bundle import SCORE
from tamiz.lab.corpora import read_corpus
from tamiz.lab.correction import corrected
from tamiz.lab.evaluation import score
from tamiz.lab.examples import Example
from tamiz.lab.written_rows import suite

_DECISIONS, _LATER_MESSAGES, _LONGEST = 200, 10_000, 120
_EVERYDAY_A_COMMENT = 2 / 3
_SEEDS = {"fast": range(100, 110), "default": range(100, 105)}  # Tuning used those under 100.
_OWN_ROWS, _DRAWS = 300, range(100, 105)
_HELD_OUT = 10  # one in. By place: by their text, as `train` has it, validation rows all would be.


def _split(name: str, corpora: Path, split: str) -> list[Example]:
    return [row for row in read_corpus(name, corpora) if row.split == split]


def _chat(comments: Sequence[Example], everyday: Sequence[Example]) -> tuple[list[str], list[str]]:
    """Its harmless texts, and its abuse."""
    rows = [*comments, *everyday[: int(len(comments) * _EVERYDAY_A_COMMENT)]]
    harmless = [row.text for row in rows if not row.truth[SCORE] and len(row.text) < _LONGEST]
    return harmless, [row.text for row in comments if row.truth[SCORE]]


def _figures(detector: Detector, rows: Sequence[Example], *names: str) -> list[float]:
    figures = score(detector, rows).figures()
    return [figures[name] or 0 for name in names]


def _show(title: str, names: Sequence[str], runs: Sequence[Sequence[float]]) -> None:
    print(title)
    for name, own in zip(names, np.transpose(runs), strict=True):
        print(f"  {name}: {np.median(own):.4f} ({own.min():.4f} to {own.max():.4f})", flush=True)


def feedback(_: Detector, corpora: Path) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from community import Community, errors

    earlier = _chat(*(_split(name, corpora, "validation") for name in ("offendes", "tatoeba-es")))
    comments, cases = _split("offendes", corpora, "test"), [c.example for c in suite("test")]
    later = _chat(comments[::3], _split("tatoeba-es", corpora, "test"))

    def general(detector: Detector) -> list[float]:
        tests = comments[1::3], cases
        return [f for rows in tests for f in _figures(detector, rows, "auc", "recall")]

    names = ["errors before", "share left", "those with its own words", "share of those left"]
    names += [f"{test}, {f} lost" for test in ("OffendES", "suite") for f in ("AUC", "recall")]
    for model, seeds in _SEEDS.items():
        before, runs = general(base := Detector.load(model)), []
        for community in map(Community, seeds):
            decided = community.decisions(_DECISIONS, base, *earlier)
            taught = decided[_DECISIONS // _HELD_OUT :]
            trained = Detector(corrected(base.bundle, taught, is_feedback=True))
            messages = community.messages(_LATER_MESSAGES, *later)
            was, left = (errors(detector, messages) for detector in (base, trained))
            own = [message for message in messages if community.has_own_word(message.text)]
            own_was, own_left = (errors(detector, own) for detector in (base, trained))
            lost = np.subtract(before, general(trained))
            runs.append([was, left / was, own_was, own_left / own_was, *lost])
        _show(f"{base.model}, {len(runs)} communities", names, runs)


def own_rows(base: Detector, corpora: Path) -> None:
    cases, figures = [case.example for case in suite("test")], ("auc", "macro_f1")
    # The shipped models learned OffendES's training rows, so its validation rows stand for them.
    for name, split in ("hateval-es", "train"), ("hateval-en", "train"), ("offendes", "validation"):
        rows, test = _split(name, corpora, split), _split(name, corpora, "test")
        detectors = [base]
        for seed in _DRAWS:
            drawn = Random(seed).sample(rows, _OWN_ROWS)
            taught = [Example(row.text, row.truth) for row in drawn[_OWN_ROWS // _HELD_OUT :]]
            detectors.append(Detector(corrected(base.bundle, taught, is_feedback=False)))
        before, *after = (
            [*_figures(one, test, *figures), *_figures(one, cases, "auc")] for one in detectors
        )
        _show(f"{name}: before, {np.round(before, 4)}", [*figures, "suite AUC"], after)
