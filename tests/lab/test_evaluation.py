from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from tamiz import Detector
from tamiz.lab.comparison import compare
from tamiz.lab.correction import corrected
from tamiz.lab.evaluation import Scored, compared, score
from tamiz.lab.examples import Example
from tamiz.lab.tree_rules import tree_rules


def scored(truth, chances):
    texts, outputs = [""] * len(truth), ["score", "insult", "threat"]
    return Scored("m", 0.3, texts, outputs, np.array(truth, float), np.array(chances, float))


@settings(max_examples=30)
@given(st.lists(st.tuples(*[st.booleans()] * 3, *[st.floats(0, 1)] * 3), min_size=1, max_size=30))
def test_the_figures_are_scikit_learns(rows):
    table = np.array([*rows, (1, 1, 1, 0.9, 0.9, 0.9), (0, 0, 0, 0.1, 0.1, 0.1)], float)
    truth, said = table[:, :3], table[:, 3:] >= [0.3, 0.5, 0.5]
    own = scored(truth, table[:, 3:])
    expected = {
        "precision": metrics.precision_score(truth[:, 0], said[:, 0]),
        "recall": metrics.recall_score(truth[:, 0], said[:, 0]),
        "f1": metrics.f1_score(truth[:, 0], said[:, 0]),
        "macro_f1": metrics.f1_score(truth[:, 0], said[:, 0], average="macro"),
        "auc": metrics.roc_auc_score(truth[:, 0], table[:, 3]),
        "average_precision": metrics.average_precision_score(truth[:, 0], table[:, 3]),
        "exact_match": metrics.accuracy_score(truth, said),
    }
    assert {name: own.figures()[name] for name in expected} == pytest.approx(expected)
    assert own.label_f1s()["threat"] == pytest.approx(metrics.f1_score(truth[:, 2], said[:, 2]))


def test_a_resample_counts_each_row_as_often_as_it_was_drawn():
    random = np.random.default_rng(0)
    truth, chances = random.integers(2, size=(60, 3)), random.random((60, 3)).round(1)
    drawn = random.integers(3, size=60)
    repeated = scored(truth.repeat(drawn, axis=0), chances.repeat(drawn, axis=0))
    assert scored(truth, chances).figures(drawn) == pytest.approx(repeated.figures())


def test_cross_validation_learns_nothing_from_chance_labels_or_near_copies(fast):
    random = Random(0)
    texts = [" ".join("".join(random.choices("bcdfgaeiou", k=8)) for _ in "ab") for _ in range(150)]
    rows = [
        Example(copy, {"score": n % 2})
        for n, text in enumerate(texts)
        for copy in (text, text.title(), f"{text}!")
    ]
    _, folded = compare([fast], rows, folds=2).results.values()
    learned = Detector(corrected(fast.bundle, rows, is_feedback=False))
    assert folded.figures["auc"] < 0.65 < 0.9 < score(learned, rows).figures()["auc"]


def test_an_interval_is_as_wide_as_the_binomials_and_a_lead_is_paired():
    truth, chances = [[1, -1, -1]] * 400, [[0.9 * (n % 2), 0, 0] for n in range(400)]
    first, same = compared([scored(truth, chances)] * 2)
    assert first.intervals["recall"] == pytest.approx((0.451, 0.549), abs=0.01)
    assert (first.figures["auc"], "auc" in first.intervals, same.gains["recall"]) == (
        None,
        False,
        (0, 0),
    )


def test_the_trees_rules_name_their_columns(fast):
    rules = tree_rules(fast)
    assert 2 <= len(rules) <= 8
    assert all("logit of" in conditions or "√" in conditions for conditions, _ in rules)
