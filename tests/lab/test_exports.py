"""A served head gives what the library that fitted it gives."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit

from labelled import tiny_transformer
from tamiz.detect.steps import built
from tamiz.lab.composed import layered, pretrained
from tamiz.lab.composed.classic import estimator, fit_classic
from tamiz.lab.composed.descent import Batch
from tamiz.lab.composed.featurising import fit_featuriser
from tamiz.lab.composed.inputs import Lesson
from tamiz.lab.composed.layer_names import LAYERS
from tamiz.lab.composed.layers import MAKERS
from tamiz.lab.composed.lessons import weights_of
from tamiz.lab.composed.material import Shelf
from tamiz.lab.composed.schema import Classic, Composition, Features, Layered, Pretrained
from tamiz.lab.written_rows import training_examples

RECIPE = Composition(
    most=250, outputs=["insult"], heads={"m": {"learner": "transformer", "base": ""}}
)


@pytest.fixture(scope="module")
def sheet(normaliser):
    return Shelf({"rows": list(training_examples("es"))}, normaliser).material(RECIPE).training


def lesson_of(sheet, **features):
    inputs = fit_featuriser("f", Features(**features), RECIPE, sheet).read(sheet)
    return Lesson(inputs, sheet.truth, np.ones_like(sheet.truth))


def served(part, fast):
    return built(part.steps[-1], replace(fast.bundle, weights=part.arrays, files=part.files), 1)


@pytest.mark.parametrize("weighting", ["counts", "binary_tfidf"])
@pytest.mark.parametrize(
    "learner", ["naive_bayes", "regression", "svm", "tree", "forest", "boosting"]
)
def test_a_classic_head_agrees_with_scikit_learn(learner, weighting, sheet, fast):
    lesson = lesson_of(sheet, terms=["words:1", "chars:2"], weighting=weighting)
    options = {"n_estimators": 8} if learner in ("forest", "boosting") else {}
    head = Classic(learner=learner, reads=["f"], options=options)
    logits = served(fit_classic("m", head, lesson, 0, id), fast)(lesson.inputs.values)
    for column, truth in zip(logits.T, lesson.truth.T, strict=True):
        model = estimator(head, matrix := lesson.inputs.matrix, truth, np.ones(len(truth)), 0)
        if learner == "svm":
            np.testing.assert_allclose(column, model.decision_function(matrix), atol=0.01)
        else:
            np.testing.assert_allclose(expit(column), model.predict_proba(matrix)[:, 1], atol=0.01)


def agrees(module, fit, lesson, fast, monkeypatch, tolerance):
    networks = []
    monkeypatch.setattr(module, "descend", lambda network, *_: networks.append(network.eval()))
    rows = lesson.inputs.values
    logits = served(fit(), fast)([rows], rows.tokens.max() + 1).logits
    assert logits.std(axis=0).min() > tolerance
    for at in np.unique(np.diff(rows.indptr), return_index=True)[1]:
        ids = torch.tensor(rows.indices[rows.indptr[at] : rows.indptr[at + 1]], dtype=torch.int64)
        if len(ids):
            batch = Batch(ids[None], torch.tensor(rows.values[at : at + 1]), torch.zeros(1, 0))
            with torch.no_grad():
                np.testing.assert_allclose(logits[at], networks[0].logits(batch)[0], atol=tolerance)


@pytest.mark.parametrize(
    ("layers", "features"),
    [
        (["sum", "dense 8"], {"weighting": "tfidf"}),
        (["conv 8 4", "pool 3", "dropout 0.5", "gru 8", "last"], {}),
        (["rationale 4 0.1", "bigru 4", "lstm 8", "max"], {}),
        (["bilstm 4", "attention"], {"terms": ["subwords"], "weighting": "labels"}),
        (["context 4", "mean"], {}),
    ],
)
def test_a_network_agrees_with_pytorch_at_every_length(layers, features, sheet, fast, monkeypatch):
    assert MAKERS.keys() == LAYERS.keys()
    monkeypatch.setattr(layered, "_FOR_WORDS", 1.0)
    head, lesson = (
        Layered(learner="network", reads=["f"], layers=layers),
        lesson_of(sheet, **features),
    )
    agrees(
        layered,
        lambda: layered.fit_layered("m", head, 8, [lesson], 0, id),
        lesson,
        fast,
        monkeypatch,
        1e-4,
    )


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_a_transformer_agrees_with_pytorch(kind, shelf, fast, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    head = Pretrained(learner="transformer", base=str(tiny_transformer(tmp_path, kind)))
    head, rows = head.model_copy(update={"reads": ["f"]}), shelf.material(RECIPE).training
    lesson = Lesson(pretrained.tokenizer(head).read(rows), rows.truth, np.ones_like(rows.truth))
    agrees(
        pretrained,
        lambda: pretrained.fit_pretrained("m", head, [lesson], 0, id),
        lesson,
        fast,
        monkeypatch,
        0.04,
    )


@pytest.mark.parametrize(
    ("settings", "totals"),
    [
        ({}, (2, 8)),
        ({"class_weight": 4}, (8, 8)),
        ({"class_weight": "balanced"}, (8, 8)),
        ({"sampling": "weighted"}, (8, 8)),
        ({"sampling": "balanced"}, (2, 2)),
    ],
)
def test_rows_are_weighed_as_the_recipe_says(settings, totals):
    truth = np.c_[[1.0] * 2 + [0.0] * 8 + [-1.0]]
    weights = weights_of(Classic(learner="svm", reads=["f"], **settings), truth, 0)
    assert [weights[truth == value].sum() for value in (1, 0, -1)] == [*totals, 0]
