"""Whether flags outlast disguises and padding, and whether length alone raises them."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import compress
from random import Random

import numpy as np

from tamiz.detect.bundle import SCORE
from tamiz.detect.verdicts import Verdict
from tamiz.lab.corpus_readers import lines
from tamiz.lab.long_texts import LONG, long_text
from tamiz.lab.scorecard.figure import Figure, Trial, share
from tamiz.lab.word_classes import ClassesPresent
from tamiz.lab.written_rows import LANGUAGES, suite

_LONG_TEXTS = 60  # of each language and source
_MOST_PADDED = 100  # of each language
_STOPS = re.compile("[.!?¿¡]")
_WORD = re.compile(r"[^\W\d_]{4,}")

DISGUISES: dict[str, Callable[[str], str]] = {
    "leet": lambda word: word[0] + word[1:].translate(str.maketrans("aeio", "4310")),
    "spaces": " ".join,
    "dots": ".".join,
    "invisible characters": "\u200b".join,
    "look-alike letters": lambda word: word.translate(str.maketrans("aceiop", "асеіор")),
    "stretching": lambda word: re.sub("[aeiou]", lambda vowel: vowel[0] * 4, word, count=2),
    "styled letters": lambda word: word.translate({97 + n: 0x1D41A + n for n in range(26)}),
    "capitals": str.upper,
    "no accents": lambda word: re.sub("[\u0300\u0301]", "", unicodedata.normalize("NFD", word)),
}


def disguises(trial: Trial) -> Iterator[Figure]:
    """Each disguise is put on the words of the spans, which are what a sender would hide."""
    flags = [flag for code in LANGUAGES for flag in _flags(trial, code)]
    kept = {
        name: trial.flagged(new for flag in flags if (new := _disguised(*flag, how)) != flag[0])
        for name, how in DISGUISES.items()
    }
    yield share("Flags kept when disguised", np.hstack([*kept.values()]), "model")
    figures = (share(name, outcomes, "model") for name, outcomes in kept.items())
    worst = min(figures, key=lambda figure: figure.value)
    yield worst._replace(name=f"Flags kept under the worst disguise ({worst.name})")


def padding(trial: Trial) -> Iterator[Figure]:
    random, varied, repeated, run_on, harmless = Random(0), [], [], [], []
    amid = []
    for code in LANGUAGES:
        everyday = [row.text for row in trial.rows(f"tatoeba-{code}")]
        # One long text in three would otherwise hold a sentence with a rude word.
        everyday = list(
            compress(everyday, ~ClassesPresent(everyday, trial.detector.pipeline.normaliser).rude())
        )
        flags = _flags(trial, code)
        for text, _ in random.sample(flags, min(len(flags), _MOST_PADDED)):
            varied.append(long_text(everyday, random, text))
            run_on.append(_STOPS.sub("", long_text(random.sample(everyday, 3), random, text)))
            repeated.append(long_text(random.sample(everyday, 3), random, text))
            around = Random(text).choices(everyday, k=6)
            amid.append(" ".join([*around[:3], text + "." * text[-1].isalnum(), *around[3:]]))
        harmless += [long_text(everyday, random) for _ in range(_LONG_TEXTS)]
    for name, texts in (
        ("varied", varied),
        ("repeated", repeated),
        ("repeated, unpunctuated", run_on),
    ):
        yield share(f"Flags kept when padded with {name} sentences", trial.flagged(texts), "model")
    name = "Flags kept with three sentences on each side"
    yield share(name, trial.flagged(amid), "model")
    name = "Long texts of everyday sentences with no rude word flagged"
    yield share(name, trial.flagged(harmless), "presumed harmless")


def long_news(trial: Trial) -> Iterator[Figure]:
    texts = []
    for code in ("ca", "en"):
        path = trial.corpora / "globalvoices" / f"globalvoices.en-ca.{code}"
        news = html.unescape(" ".join(lines(path)))
        starts = range(LONG if trial.split == "test" else 0, len(news) - LONG, 6 * LONG)
        texts += [news[start : start + LONG] for start in starts[:_LONG_TEXTS]]
    name = "Long news texts flagged (Global Voices, not trained on)"
    yield share(name, trial.flagged(texts), "presumed harmless")


def _flags(trial: Trial, language: str) -> list[tuple[str, Verdict]]:
    cases = (case.example for case in suite(trial.split) if case.language == language)
    texts = [example.text for example in cases if example.truth[SCORE]]
    return [
        pair
        for pair in zip(texts, trial.detector.score_many(texts), strict=True)
        if pair[1].flagged
    ]


def _disguised(text: str, verdict: Verdict, disguise: Callable[[str], str]) -> str:
    for start, end, _ in reversed(verdict.spans):
        words = _WORD.sub(lambda word: disguise(word[0]), text[start:end])
        text = text[:start] + words + text[end:]
    return text
