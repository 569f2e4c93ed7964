"""The model-labelled rows and the behavioural suite, which ship with the models."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tamiz.detect.bundle import SCORE
from tamiz.detect.detector import SHIPPED_MODELS
from tamiz.detect.spans import ABUSE
from tamiz.lab.corpus_readers import tsv_rows
from tamiz.lab.examples import LABELS, Example, Split, is_held_out
from tamiz.lab.lexicon_build import SHIPPED_LEXICONS
from tamiz.lab.lexicon_files import languages
from tamiz.vocabulary import TOPICS

LANGUAGES = ("es", "ca", "en")

_MARKED = re.compile(r"\{(.*?)\}")
_NEIGHBOURS = 8  # rows that are held out together, so that few minimal pairs are split


class Case(NamedTuple):
    language: str
    kind: str
    group: str  # the identity group that it names, if any
    example: Example


def training_examples(language: str) -> Iterator[Example]:
    for path in sorted((SHIPPED_MODELS / "rows" / language).glob("*.tsv")):
        for number, row in enumerate(tsv_rows(path)):
            passage = f"{language} {path.stem} {number // _NEIGHBOURS}"
            example = _example(row, "validation" if is_held_out(passage) else "train")
            yield example._replace(passage=passage)


def identity_terms() -> Iterator[Example]:
    """Each neutral name of a group, alone. Corpora of hate would teach that the name offends."""
    for files in languages(SHIPPED_LEXICONS):
        entries = (entry for word_class, entry in files.entries() if word_class == "identity")
        for term in (form for entry in entries for form in files.forms(entry)):
            yield _example({"labels": "none", "text": term}, "train")


def suite(split: Split) -> list[Case]:
    """Errors are read on its validation half. Figures come from its test half."""
    return [
        Case(language, row["kind"], row["group"].strip("-"), _example(row, split))
        for language in LANGUAGES
        for row in tsv_rows(SHIPPED_MODELS / "suite" / split / f"{language}.tsv")
    ]


def suite_examples(language: str) -> Iterator[Example]:
    for split in ("validation", "test"):
        yield from (case.example for case in suite(split) if case.language == language)


def _example(row: dict[str, str], split: Split) -> Example:
    truth = {name: name in row["labels"].split() for name in (*LABELS, *TOPICS)}
    abusive = any(truth[label] for label in ABUSE)
    marks = [
        (match.start() - 2 * earlier, match.end() - 2 * earlier - 2)
        for earlier, match in enumerate(_MARKED.finditer(row["text"]))
    ]
    known = marks or not (abusive or truth["obscene"])
    text = _MARKED.sub(r"\1", row["text"])
    return Example(text, {SCORE: abusive, **truth}, split, marks if known else None)
