from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from tamiz import Detector
from tamiz.detect.pooling import discounts
from tamiz.errors import TrainingError
from tamiz.lab.calibration import at_prevalence, best_threshold
from tamiz.lab.corpora import read_corpus
from tamiz.lab.dataset import training_rows
from tamiz.lab.distillation import distilled
from tamiz.lab.ensemble import Target, blend_columns, fit_regression
from tamiz.lab.examples import Example, sliced
from tamiz.lab.pool import pooled
from tamiz.lab.recipe import Source
from tamiz.lab.recipe_files import load_ensemble_recipe
from tamiz.lab.training import featurise, train
from tamiz.lab.written_rows import training_examples
from tamiz.text.normaliser import Normaliser
from tamiz.text.windows import WindowCutter

RECIPE = load_ensemble_recipe("fast").model_copy(
    update={"corpora": {"rows": Source(share=1, most=4_500)}}
)


@pytest.fixture(scope="module")
def rows():
    return list(training_examples("es"))


@pytest.fixture(scope="module")
def pool(rows):
    return pooled({"rows": rows}, RECIPE.corpora)


@pytest.fixture(scope="module")
def trained(pool):
    return train("small", RECIPE, pool)


def scikit_learn_logits(ensembles, features):
    """Each window's logits, from the estimators' own methods."""
    finished, earlier = [], []
    for ensemble in ensembles:
        groups, outputs = ensemble.regressions, len(ensemble.blends)
        own = [m.decision_function(features[g]) for g, models in groups.items() for m in models]
        logits = np.column_stack(own + earlier)
        earlier = [
            blend.decision_function(
                logits[:, blend_columns(n, outputs, len(groups), len(logits.T))]
            )
            for n, blend in enumerate(ensemble.blends)
        ]
        inputs = np.column_stack([*earlier, logits, features["style"]])
        finished += [
            b + tree.predict(inputs) for b, tree in zip(earlier, ensemble.trees, strict=True)
        ]
    return np.column_stack(finished)


def test_served_scores_equal_scikit_learns(trained, rows, tmp_path):
    texts = [row.text for row in rows if row.split == "validation"]
    texts += ["", ". ".join(texts[:40]), " ".join(texts[-40:])]
    trained.bundle.save(tmp_path)
    normaliser = Normaliser.from_arrays(trained.bundle.lexicon, trained.bundle.manifest.classes)
    features, bounds = featurise(texts, normaliser, RECIPE)
    windows = WindowCutter(RECIPE.window, normaliser.classes)(normaliser(texts))
    slope, length, bias = trained.bundle.weights["calibration"]
    logits = scikit_learn_logits(trained.ensembles, features)
    logits = slope * logits + length * discounts(logits, windows.bounds, windows.rivals) + bias
    expected = expit(np.maximum.reduceat(logits, bounds[:-1]))

    verdicts = Detector.load(tmp_path).score_many(texts)
    served = [[v.score, *v.labels.values(), *v.topics.values()] for v in verdicts]
    assert expected.shape == (len(texts), 13)
    np.testing.assert_allclose(served, expected, atol=1e-5, rtol=0)


def test_it_learns_and_its_scores_stay_continuous(trained, rows):
    held_out = [row for row in rows if row.split == "validation"]
    scores = Detector(trained.bundle).score_many(row.text for row in held_out).scores
    offensive = np.array([row.truth["score"] for row in held_out])
    assert (scores[offensive][:, None] > scores[~offensive]).mean() > 0.8
    assert len(set(scores)) > 0.8 * len(scores)


def test_an_ensemble_may_have_only_character_ngrams():
    recipe = RECIPE.model_copy(update={"groups": {"chars": RECIPE.groups["chars"]}})
    rows = [sliced(f"fila {n}. {'zopomo' * (n % 2)}", {"score": n % 2}) for n in range(300)]
    detector = Detector(train("chars", recipe, pooled({"rows": rows}, recipe.corpora)).bundle)
    assert detector.score_many(["fila 7. zopomo", "fila 7. "]).flagged.tolist() == [True, False]


def test_unjudged_rows_teach_nothing():
    matrix, truth = np.arange(8.0).reshape(8, 1), np.array([0, 0, 1, 0, 1, 1, -1, -1.0])

    def fitted(rows):
        target = Target(truth[:rows], np.ones(rows), np.zeros(rows, bool))
        return fit_regression(matrix[:rows], target, c=1)[0].coef_

    assert fitted(8) == fitted(6) > 0


def test_an_uncertain_row_counts_as_its_share_of_each_kind():
    matrix, plain = np.array([[0.0], [1], [1], [2]]), np.zeros(4, bool)
    twice = Target(np.array([0, 0, 1, 1.0]), np.array([1, 0.7, 0.3, 1]), plain)
    once = Target(np.array([0, 0.3, -1, 1.0]), np.ones(4), plain)
    assert fit_regression(matrix, once, 1)[0].coef_ == fit_regression(matrix, twice, 1)[0].coef_


def test_the_teacher_fills_in_what_is_unjudged_and_only_softens_a_label(pool):
    small = replace(pool, rows=replace(pool.rows, truth=np.array([[-1, 1, 0.5, 1, -1.0]]).T))
    logits = np.array([[0, -50, 50, np.nan, np.nan]]).T
    mixed = distilled(small, logits, trust=0.4).rows.truth[:, 0]
    assert mixed == pytest.approx([0.5, 0.6, 1, 1, -1])


def test_a_text_that_is_held_out_anywhere_is_not_trained_on():
    corpora = {
        "a": [Example("¡Hola, Ana!", {}), Example("adiós", {})],
        "b": [Example("hola ana", {}, "test")],
    }
    parts = training_rows(corpora, {"a": Source(), "b": Source()})
    assert [example.text for example in parts["a"][0]] == ["adiós"]
    assert all(sliced(f"Fila {n}.", {}).split == sliced(f"fila {n}", {}).split for n in range(99))


def test_too_few_rows_is_explained(rows):
    with pytest.raises(TrainingError, match="at least 50 offensive and 50 harmless"):
        pooled({"rows": rows[:60]}, RECIPE.corpora)


def test_a_missing_corpus_names_the_option(tmp_path):
    with pytest.raises(TrainingError, match="--corpora"):
        read_corpus("offendes", tmp_path)


def test_weights_reach_the_stated_prevalence():
    weights = at_prevalence(np.array([1, 1, 0, 0.0]), np.array([1, 3, 1, 1.0]), 0.02)
    np.testing.assert_allclose(weights, [0.02, 0.06, 1.96, 1.96])


def test_the_threshold_for_calibrated_scores_is_half_the_best_f1():
    draw = np.random.default_rng(0)
    scores = draw.uniform(size=20_000)
    truth = (draw.uniform(size=len(scores)) < scores).astype(float)
    assert best_threshold(truth, scores) == pytest.approx((3 - 5**0.5) / 2, abs=0.01)
