import csv
import json
from pathlib import Path

import pytest

from harness import HARMLESS, INSULT, tamiz
from tamiz import Detector
from tamiz.errors import FileError
from tamiz.lab.labelled_file import read_labelled
from tamiz.lab.written_rows import training_examples
from tamiz.tables.reading import InputFile


def labels(*cells, **options):
    Path("a.csv").write_text("Texto;Etiqueta\n" + "".join(f"hola;{cell}\n" for cell in cells))
    return [row.truth["score"] for row in read_labelled(InputFile(Path("a.csv")), **options)]


def test_labels_however_they_are_written():
    assert labels("1", "0,0", "Sí", "FALSO", "no ofensivo", "OFP") == [1, 0, 1, 0, 0, 1]
    assert labels("Insulto", "spam", "bien", offensive=["insulto"]) == [1, 0, 0]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1", "2"], {}, r"line 3: cannot tell.*--offensive"),
        (["1", ""], {}, "line 3: it has no label"),
        (["insulto"], {"offensive": ["insult"]}, "Did you mean 'insulto'"),
        ([], {}, "no rows"),
    ],
)
def test_unusable_labels_are_explained(cells, options, message):
    with pytest.raises(FileError, match=message):
        labels(*cells, **options)


def test_evaluate_counts_hits_and_misses(detector):
    rows = [(INSULT, 1)] * 3 + [(INSULT, 0), (HARMLESS, 1), (HARMLESS, 1)] + [(HARMLESS, 0)] * 4
    Path("a.csv").write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))
    figures = json.loads(tamiz("evaluate", "a.csv", "--json").stdout)
    expected = {
        "precision": 3 / 4,
        "recall": 3 / 5,
        "f1": 2 / 3,
        "false_flag_rate": 0.2,
        "auc": 0.7,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert "0.750   0.600   0.667" in tamiz("evaluate", "a.csv").stdout


def test_train_on_a_file_learns_its_slang_and_is_repeatable(detector):
    harmless = [row.text for row in training_examples("es") if not row.truth["score"]]
    with Path("a.csv").open("w", newline="") as file:
        rows = [
            (f"{text} zorblax" if n % 3 == 0 else text, n % 3 == 0)
            for n, text in enumerate(harmless)
        ]
        csv.writer(file).writerows([("message", "toxic"), *rows[:600]])
    for folder in ("one/mine", "two/mine"):
        run = tamiz("train", "a.csv", "--output", folder)
        assert run.returncode == 0, run.stderr
    mine = Detector.load("one/mine")
    assert mine.model == Detector.load("two/mine").model
    verdict = mine.score("menudo zorblax")
    assert (verdict.flagged, verdict.labels, verdict.spans) == (True, {}, [(7, 14, "offensive")])
    assert not mine.score(HARMLESS).flagged
    assert "your own file" in Path("one/mine/card.md").read_text()
