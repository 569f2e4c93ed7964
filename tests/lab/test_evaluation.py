import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from tamiz.lab.evaluation import Scored, compared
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
        "exact_match": metrics.accuracy_score(truth, said),
    }
    assert {name: own.figures()[name] for name in expected} == pytest.approx(expected)
    assert own.label_f1s()["threat"] == pytest.approx(metrics.f1_score(truth[:, 2], said[:, 2]))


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
