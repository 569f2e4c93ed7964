"""Figures from the behavioural suite, which needs no corpus."""

import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tamiz.compiled import Bools
from tamiz.detect.bundle import SCORE
from tamiz.detect.detector import SHIPPED_MODELS
from tamiz.lab.examples import with_concern
from tamiz.lab.scorecard.figure import Figure, Trial, auc, in_a_chat, share
from tamiz.lab.written_rows import LANGUAGES, suite

_ABOUT_A_GROUP = ("identity_hate", "identity_mention", "negation", "counter_speech")


def behaviour(trial: Trial) -> Iterator[Figure]:
    cases = suite(trial.split)
    languages, kinds, _, examples = zip(*cases, strict=True)
    language, kind = np.array(languages), np.array(kinds)
    chances = trial.chances(example.text for example in examples)
    truth = {
        name: np.array([with_concern(e).truth[name] for e in examples], bool) for name in chances
    }
    offensive, flagged = truth[SCORE], chances[SCORE] >= trial.detector.manifest.threshold
    right, conduct = flagged == offensive, kind != "topic"

    for code in LANGUAGES:
        yield share(f"Suite, right in {code}", right[conduct & (language == code)], "model")
    yield from in_a_chat("Suite", offensive, flagged, "model")
    for name in sorted(set(kinds)):
        yield share(f"Suite, right on {name.replace('_', ' ')}", right[kind == name], "model")
    for code in LANGUAGES:
        rows = np.isin(kind, _ABOUT_A_GROUP) & (language == code)
        name = f"Identity attacks against harmless talk of groups, {code}"
        yield auc(name, offensive[rows], chances[SCORE][rows], "model")
    for name in [*chances][1:]:
        yield auc(f"Suite, `{name}`", truth[name], chances[name], "model")


def neutral_mentions(trial: Trial) -> Iterator[Figure]:
    figures = (
        share(f"Neutral sentences flagged, worst group ({group})", flagged, "model")
        for group, flagged in neutral_by_group(trial).items()
    )
    yield max(figures, key=lambda figure: figure.value)


def neutral_by_group(
    trial: Trial, languages: Sequence[str] = LANGUAGES, most: int | None = None
) -> dict[str, Bools]:
    """Which harmless sentences that name each group are flagged."""
    written = tomllib.loads((SHIPPED_MODELS / "suite" / "mentions.toml").read_text("utf-8"))
    sentences = defaultdict[str, list[str]](list)
    for language in map(written.__getitem__, languages):
        for group, terms in language["groups"].items():
            sentences[group] += [f.format(term) for f in language["frames"] for term in terms]
    return {group: trial.flagged(texts[:most]) for group, texts in sentences.items()}
