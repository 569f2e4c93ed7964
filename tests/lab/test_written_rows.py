import csv
import re
from collections import Counter

import pytest

from tamiz.detect.detector import SHIPPED_MODELS
from tamiz.lab.examples import LABELS, fingerprint
from tamiz.lab.written_rows import LANGUAGES, _example, suite, training_examples
from tamiz.vocabulary import TOPICS

FILES = sorted([*SHIPPED_MODELS.glob("rows/*/*.tsv"), *SHIPPED_MODELS.glob("suite/*/*.tsv")])
ROWS = {language: list(training_examples(language)) for language in LANGUAGES}


def wordings(text):
    """The whole text, and each run of six words."""
    words = [fingerprint(word) for word in re.findall(r"\w+", text)]
    return {fingerprint(text), *(tuple(words[at : at + 6]) for at in range(len(words) - 5))}


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_row_is_well_formed(path):
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            assert None not in row
            assert row["labels"] == "none" or {*row["labels"].split()} <= {*LABELS, *TOPICS}, row
            assert re.fullmatch(r"([^{}]|\{[^{}]+})+", row["text"]), row


def test_a_quarter_of_the_rows_are_catalan_and_every_output_has_examples():
    assert len(ROWS["ca"]) >= sum(map(len, ROWS.values())) / 4 >= 1_500
    for rows in ROWS.values():
        examples = Counter(name for row in rows for name, holds in row.truth.items() if holds)
        assert min(examples[name] for name in (*LABELS, *TOPICS)) >= 100


def test_the_suite_shares_no_wording_with_the_training_rows():
    trained = {wording for rows in ROWS.values() for row in rows for wording in wordings(row.text)}
    texts = [case.example.text for split in ("validation", "test") for case in suite(split)]
    assert [text for text in texts if wordings(text) & trained] == []


def test_braces_become_marks():
    example = _example({"labels": "insult", "text": "{burro}, y tú {muy feo}"}, "train")
    assert [example.text[start:end] for start, end in example.marks] == ["burro", "muy feo"]
    assert _example({"labels": "insult", "text": "burro"}, "train").marks is None
    assert _example({"labels": "none", "text": "hola"}, "train").marks == []
