import csv
import json
from functools import partial
from pathlib import Path

import pytest

from harness import HARMLESS, INSULT, printed, tamiz
from reviewing import decide, file, flag
from tamiz import Detector
from tamiz.errors import FileError, TamizError
from tamiz.lab.labelled_file import read_labelled
from tamiz.lab.written_rows import training_examples
from tamiz.review.training_rows import all_training_rows
from tamiz.tables.reading import InputFile


def labels(*cells, **options):
    Path("a.csv").write_text("Texto;Etiqueta\n" + "".join(f"hola;{cell}\n" for cell in cells))
    return [row.truth["score"] for row in read_labelled(InputFile(Path("a.csv")), **options)]


def test_labels_however_they_are_written():
    assert labels("1", "0,0", "Sí", "FALSO", "no ofensivo", "OFP") == [1, 0, 1, 0, 0, 1]
    assert labels("X", "", "x") == [1, 0, 1]
    assert labels("Insulto", "spam", "bien", offensive=["insulto"]) == [1, 0, 0]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["1", "2"], {}, r"line 3: cannot tell.*--offensive"),
        (["1", "#N/A"], {}, r"line 3: .*'#N/A'.*remove their rows"),
        (["1", ""], {}, "line 3: it has no label"),
        (["insulto"], {"offensive": ["insult"]}, "Did you mean 'insulto'"),
        ([], {}, "no rows"),
    ],
)
def test_unusable_labels_are_explained(cells, options, message):
    with pytest.raises(FileError, match=message):
        labels(*cells, **options)


def test_a_label_in_another_encoding_is_blamed_on_the_encoding():
    Path("a.csv").write_text("texto;ofensivo\nhola;Sí\n", "cp1252")
    with pytest.raises(FileError, match="--encoding"):
        read_labelled(InputFile(Path("a.csv")))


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
    assert figures["intervals"]["recall"][0] < 3 / 5 < figures["intervals"]["recall"][1]


def test_evaluate_compares_models_and_reports_with_text_as_text(detector):
    rows = [
        ("<script>hola</script>", 1),
        (INSULT, 0),
        *[("mi vecina es musulmana y está sin papeles", 0)] * 5,
        (INSULT, 1),
    ]
    Path("a.csv").write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))
    said = printed("evaluate", "a.csv", "--model=fast", "--model=default", "--report=r.html")
    assert (said.count("  macro-F1 "), said.count("lead over the first")) == (2, 1)
    report = Path("r.html").read_text()
    assert ("<script>" in report, "&lt;script&gt;hola" in report) == (False, True)
    assert all(
        part in report for part in ("<polyline", ">sin papeles<", "20 to 49", "adds to the logit")
    )


@pytest.mark.parametrize(
    ("content", "options", "truths"),
    [
        ("text,label\na,1\n ,1\n,\nb,0", {}, [{"score": 1}, {"score": 0}]),
        ("text,toxic,Severe_Toxic\na,1,0\nb,0,", {}, [{"score": 1, "severe": 0}, {"score": 0}]),
        (
            "text,Insulto,Amenaza\na,x,\nb,,",
            {},
            [{"score": 1, "insult": 1, "threat": 0}, {"score": 0, "insult": 0, "threat": 0}],
        ),
        (
            "text,insult,obscene\na,0,1\nb,1,0",
            {},
            [{"score": 0, "insult": 0, "obscene": 1}, {"score": 1, "insult": 1, "obscene": 0}],
        ),
        (
            "text,label\na,Amenaça\nb,cap\nc,palabrotas",
            {},
            [
                {"score": 1, "threat": 1},
                {"score": 0, "threat": 0},
                {"score": 0, "threat": 0, "obscene": 1},
            ],
        ),
        (
            "text,spam,bullying,insult\na,0,1,0\nb,1,0,1",
            {"label_columns": ["bullying", "insult"]},
            [{"score": 1, "insult": 0}, {"score": 1, "insult": 1}],
        ),
    ],
)
def test_several_columns_and_kinds_of_label(content, options, truths):
    Path("a.csv").write_text(content)
    assert [row.truth for row in read_labelled(InputFile(Path("a.csv")), **options)] == truths


def write_slang(count):
    harmless = [row.text for row in training_examples("es") if not row.truth["score"]]
    with Path("a.csv").open("w", newline="") as out:
        rows = [
            (f"{text} zorblax" if n % 3 == 0 else text, n % 3 == 0)
            for n, text in enumerate(harmless)
        ]
        csv.writer(out).writerows([("message", "toxic"), *rows[:count]])


def test_train_adds_a_files_slang_to_what_the_model_knows_and_is_repeatable(detector):
    write_slang(150)
    run = tamiz("train", "a.csv", "--model", "fast", "--output", "two/mine")
    assert run.stdout.split()[1] in printed("train", "a.csv", "--model=fast", "--output=three/mine")
    printed("train", "a.csv", "--output", "one/mine")
    mine = Detector.load("one/mine")
    assert mine.score_many(["menudo zorblax", INSULT, HARMLESS]).flagged.tolist() == [
        True,
        True,
        False,
    ]
    assert f"on top of {detector.model}" in Path("one/mine/card.md").read_text()
    assert "more are left out" in printed("evaluate", "a.csv", "--model", "one/mine")


def test_cross_validation_shows_what_training_would_gain(detector):
    write_slang(150)
    said = printed("evaluate", "a.csv", "--model", "fast", "--folds", 3, "--json")
    before, after = map(json.loads, said.splitlines())
    assert before["recall"] < 0.3 < 0.7 < after["recall"]
    assert after["gains"]["f1"][0] > 0


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (12, ["--output", "new/mine"], "Label more"),
        (90, ["--output", "new/mine", "--model", "nothing"], "There is no model"),
        (90, ["--output", "a.csv"], "is not a model"),
        (90, ["--output", "."], "is not a model"),
        (90, ["--output", "site"], "is not a model"),
        (90, ["--output", "a.csv/mine"], "Not a directory"),
        (90, ["--output", "site", "--model", "site"], "write over the model"),
    ],
)
def test_a_refused_training_changes_nothing(rows, options, message):
    def everything():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    write_slang(rows)
    Path("site").mkdir()
    Path("site/bundle.json").write_text('{"files": ["a.js"]}')
    before = everything()
    with pytest.raises(TamizError, match=message):
        printed("train", "a.csv", *options)
    assert everything() == before


def test_training_again_replaces_the_model_and_keeps_what_else_is_there(detector):
    detector.bundle.save(Path("mine"))
    Path("mine/notes.txt").touch()
    write_slang(90)
    printed("train", "a.csv", "--model", "fast", "--output", "mine")
    assert Detector.load("mine").score("menudo zorblax").flagged
    assert Path("mine/notes.txt").exists()
    assert not [*Path("mine").glob("second_opinion*"), *Path("mine").glob(".*")]


def test_decisions_teach_the_same_from_the_store_and_from_its_export(store):
    texts = [f"{row.text} capullo" for row in training_examples("es") if not row.truth["score"]]
    ours, theirs = (
        file(store, *(flag(text=text, community=name) for text in own))
        for name, own in (("mar", texts[:40]), ("sol", texts[40:45]))
    )
    for number in [*ours, *theirs]:
        decide(store, number, "wrong")
    Path("a.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in all_training_rows(store)))
    train = partial(printed, "train", "--feedback", "--model", "fast")
    assert train("-o", "one/mine").split()[1] == train("a.jsonl", "-o", "two/mine").split()[1]
    for community, message in ("sol", "more flags"), ("marr", "Did you mean 'mar'"):
        with pytest.raises(TamizError, match=message):
            train("-o", "three", "--community", community)


def test_train_from_a_recipe_knows_only_the_file(detector):
    write_slang(600)
    run = tamiz("train", "a.csv", "--recipe", "fast", "--output", "one/mine")
    assert run.returncode == 0, run.stderr
    mine = Detector.load("one/mine")
    verdict = mine.score("menudo zorblax")
    assert (verdict.flagged, verdict.labels, verdict.spans) == (True, {}, [(7, 14, "offensive")])
    assert not mine.score(HARMLESS).flagged
    assert "your own file" in Path("one/mine/card.md").read_text()
