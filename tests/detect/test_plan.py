from dataclasses import replace

import numpy as np
import pytest

from harness import HARMLESS, INSULT
from tamiz.detect.bundle import Step
from tamiz.detect.pipeline import Pipeline
from tamiz.features.featurisers import featuriser
from tamiz.lab.matrices import as_matrix
from tamiz.lab.parts import Part

TEXTS = [INSULT, "", HARMLESS, "😂", f"{HARMLESS}. " * 40 + INSULT]
SIZE = {"bits": 8, "damping": 2}


def random_bundle(fast, labels):
    """Two heads on one featuriser, one on another, and dense heads on all three."""
    steps = [
        Step("chars", "char_ngrams", options=SIZE | {"sizes": [7, 1]}),
        Step("patterns", "class_patterns", options=SIZE | {"reach": 7}),
        Step("one", "linear", ["chars"]),
        Step("score", "linear", ["one"]),
        Step("many", "linear", ["chars"]),
        Step("more", "linear", ["patterns"]),
        Step("labels", "linear", ["many", "score", "more"]),
    ]
    shapes = {"one": (256, 1), "score": (1, 1), "many": (256, labels), "more": (256, labels)}
    draw, weights = np.random.default_rng(labels), {"calibration": np.ones((3, 1 + labels))}
    for name, shape in (shapes | {"labels": (2 * labels + 1, labels)}).items():
        weights[f"{name}.weights"] = draw.normal(size=shape).astype(np.float16)
        weights[f"{name}.bias"] = draw.normal(size=shape[1])
    names = [f"label {at}" for at in range(labels)]
    manifest = replace(fast.manifest, steps=steps, labels=names, topics=[])
    return replace(fast.bundle, manifest=manifest, weights=weights)


@pytest.mark.parametrize("labels", [1, 15, 16, 40])
def test_heads_that_run_together_give_their_matrix_products(fast, labels):
    bundle = random_bundle(fast, labels)
    pipeline, expected = Pipeline(bundle), {}
    run = pipeline.run(TEXTS, labels=True)
    for step in bundle.manifest.steps:
        if step.reads:
            weights, bias = (bundle.arrays_of(step.name)[part] for part in ("weights", "bias"))
            expected[step.name] = np.hstack([expected[r] for r in step.reads]) @ weights + bias
            np.testing.assert_allclose(run.results[step.name], expected[step.name], atol=1e-4)
        else:
            expected[step.name] = as_matrix(run.results[step.name], 256).toarray().astype(float)
    assert pipeline.run(TEXTS, labels=False).logits.tolist() == run.logits[:, :1].tolist()


@pytest.mark.parametrize("name", ["chars", "one"])
def test_a_step_hides_an_earlier_one_of_its_name_only_from_later_steps(fast, name):
    """As when a recipe's featuriser has the name of a borrowed one, or of a correction's."""
    bundle = random_bundle(fast, 2)
    later = Step(name, "word_ngrams", options={"bits": 9, "damping": 2, "sizes": [1]})
    manifest = replace(bundle.manifest, steps=[*bundle.manifest.steps, later])
    plain, hiding = Pipeline(bundle), Pipeline(replace(bundle, manifest=manifest))
    for labels in (False, True):
        expected = plain.run(TEXTS, labels=labels).logits
        assert hiding.run(TEXTS, labels=labels).logits.tolist() == expected.tolist()
    assert list(map(len, hiding.evidence(0).values())) == [256]
    assert hiding.head(name).columns == 512


@pytest.mark.parametrize(
    ("reads", "columns"), [(["chars", "patterns"], 512), (["one", "chars"], 257)]
)
def test_a_linear_head_that_reads_sparse_rows_and_more_is_refused(fast, reads, columns):
    both = Part.linear("both", reads, np.ones((columns, 1), "f4"))
    with pytest.raises(ValueError, match="both can read sparse rows only by themselves"):
        Pipeline(both.after(random_bundle(fast, 1)))


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("char_ngrams", {"reach": 2}, "takes bits, damping and sizes"),
        ("context", {}, "takes bits, damping and reach"),
        ("word_ngrams", {"sizes": [0]}, "from 1 to 7"),
        ("word_ngrams", {"sizes": [1] * 8}, "at most 7"),
        ("class_patterns", {"reach": 8}, "from 0 to 7"),
    ],
)
def test_a_featuriser_refuses_options_that_it_cannot_use(kind, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        featuriser(kind, SIZE | options, {})
