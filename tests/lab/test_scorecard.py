import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

from harness import HARMLESS, INSULT, tamiz
from tamiz import Detector
from tamiz.lab.scorecard.evasion import DISGUISES
from tamiz.lab.scorecard.figure import Trial, in_a_chat
from tamiz.lab.scorecard.measuring import scorecard
from tamiz.lab.scorecard.public import macro_f1, toxic_spans


@pytest.mark.parametrize(
    ("model", "right", "identity"), [("fast", 0.68, 0.8), ("default", 0.8, 0.88)]
)
def test_the_shipped_models_behave(model, right, identity):
    """`right` guards against a step back. It is no goal: much of the suite is veiled abuse."""
    figures = {f.name: f.value for f in scorecard(Detector.load(model), None).figures}
    for code in ("es", "ca", "en"):
        assert figures[f"Suite, right in {code}"] >= right
        assert figures[f"Identity attacks against harmless talk of groups, {code}, AUC"] >= identity
    assert min(value for name, value in figures.items() if name.startswith("Suite, `")) >= 0.88
    assert figures["Flags kept when disguised"] >= 0.97
    assert max(value for name, value in figures.items() if name.startswith("Neutral")) < 0.02


def test_the_command_measures_what_it_has_files_for_and_names_the_rest():
    folder = Path("corpora/gold-standard-toxicity")
    folder.mkdir(parents=True)
    rows = f"text,coder_1,coder_2\n{INSULT},1,1\n{HARMLESS},0,0\n{INSULT},0,1\n"
    (folder / "goldstd_Convention.csv").write_text(rows)
    run = tamiz("scorecard", "--model", "fast", "--corpora", "corpora", "--json")
    first = json.loads(run.stdout.splitlines()[0])
    assert (first["figure"][:7], first["value"], first["rows"]) == ("Chilean", 1, 2)
    assert "Not measured" in run.stderr
    assert "offendes" in run.stderr
    assert "is not a folder" in tamiz("scorecard", "--corpora", "nowhere").stderr


def test_precision_is_for_a_chat_with_two_per_cent_of_abuse():
    offensive, flagged = np.arange(102) < 2, np.arange(102) % 101 == 0
    values = [figure.value for figure in in_a_chat("", offensive, flagged, "model")]
    assert values == pytest.approx([0.5, 0.01, 0.01 / (0.01 + 0.0098)])


def test_macro_f1_takes_the_best_threshold():
    draw = np.random.default_rng(0)
    scores = draw.uniform(size=80)
    truth = draw.uniform(size=80) < scores**2
    best = max(f1_score(truth, scores >= score, average="macro") for score in scores)
    assert macro_f1(truth, scores, truth, scores) == pytest.approx(best)


def test_span_f1_is_the_mean_over_posts(detector):
    Path("toxic-spans").mkdir()
    rows = 'spans,text\n"[8, 9, 10]",eres un inútil\n[],hola\n[0],hola\n'
    Path("toxic-spans/tsd_test.csv").write_text(rows)
    (figure,) = toxic_spans(Trial(detector, Path(), "test"))
    assert figure.value == pytest.approx((2 / 3 + 1 + 0) / 3)


@pytest.mark.parametrize("name", DISGUISES)
def test_every_disguise_changes_the_word_and_is_seen_through(detector, name):
    disguised = DISGUISES[name]("imbécil")
    assert disguised != "imbécil"
    assert detector.score(f"eres un {disguised}").flagged
