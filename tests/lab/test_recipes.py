"""Every shipped recipe, on rows so easy that a model which fails them is broken."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from harness import printed
from labelled import TELLING, tiny_transformer, write_easy_rows
from tamiz import Detector
from tamiz.errors import FileError, TrainingError
from tamiz.lab.composed.fitting import compose
from tamiz.lab.composed.schema import Layered, Pretrained
from tamiz.lab.recipe_files import load_recipe, shipped_recipes

COMPOSED = [name for name in shipped_recipes() if name != "fast"]
AWKWARD = ["", " ", "😀", "a", "\ud800 <pad> [SEP]", "!" * 3_000, "hoy zopomo. " * 150]


@pytest.fixture(scope="session")
def bases(tmp_path_factory):
    return {
        kind: tiny_transformer(tmp_path_factory.mktemp(kind), kind) for kind in ("bert", "roberta")
    }


def small(name, bases=None, *more):
    recipe, changes = load_recipe(name), ["language=es"]
    for step, head in recipe.heads.items():
        if isinstance(head, Pretrained):
            base = bases["roberta" if "roberta" in head.base else "bert"]
            changes += [
                f"heads.{step}.{c}" for c in (f"base={base}", "rate=3e-3", "epochs=3", "batch=16")
            ]
        elif isinstance(head, Layered) and head.reads[0] in recipe.features:
            changes += [f"heads.{step}.{c}" for c in ("epochs=3", "batch=16", "rate=0.02")]
        elif head.learner == "forest":
            changes += [
                f"heads.{step}.options.{c}" for c in ("n_estimators=10", "max_features=0.5")
            ]
    for step, features in recipe.features.items():
        changes += [f"features.{step}.width=16"]
        if features.search:
            changes += [f"features.{step}.search.{c}" for c in ("random=1", "most=3")]
    return load_recipe(name, [*changes, *more])


def trained(recipe, shelf):
    compose("trained", recipe, shelf.material(recipe))[0].save(Path("trained"))
    return Detector.load("trained")


@pytest.mark.parametrize("name", COMPOSED)
def test_a_recipe_trains_saves_loads_and_scores(name, shelf, bases, tagger):
    detector = trained(small(name, bases), shelf)
    rows = [row for row in shelf.corpora["easy"] if row.split == "validation"]
    verdicts = detector.score_many([row.text for row in rows] + AWKWARD)
    for output in detector.manifest.outputs:
        chances = verdicts.chances_of(output)
        assert ((chances >= 0) & (chances <= 1)).all()
        assert roc_auc_score([row.truth[output] for row in rows], chances[: len(rows)]) > 0.8, (
            output
        )
    for at in (0, 1, *range(len(rows), len(verdicts))):
        assert detector.score(verdicts.texts[at]) == verdicts[at]
    assert ("distress" in detector.manifest.topics) == name.startswith("costa-jussa")


@pytest.mark.parametrize("name", ["urrutia/regression", "ait-ali-braham/rationales"])
def test_the_telling_word_is_the_reason_that_is_given(name, shelf):
    more = (
        ['heads.model.layers=["rationale 8 0.2", "max"]', "heads.model.epochs=8"]
        if "rationales" in name
        else []
    )
    text = f"mañana clase libro {TELLING['insult']} patio casa"
    verdict = trained(small(name, None, *more), shelf).score(text)
    assert verdict.flagged
    marked = " ".join(text[span.start : span.end] for span in verdict.spans).split()
    assert TELLING["insult"] in marked
    assert len(marked) <= (3 if more else 1)


def test_a_topic_alone_flags_nothing_and_one_class_is_chosen(shelf):
    detector = trained(small("costa-jussa/svm-classes"), shelf)
    verdict = detector.score(f"hoy {TELLING['distress']} en casa")
    assert not verdict.flagged
    assert {topic for topic, chance in verdict.topics.items() if chance > 0.5} == {
        "distress",
        "concern",
    }
    both = detector.score(f"{TELLING['distress']} {TELLING['substances']} hoy").topics
    assert min(both["distress"], both["substances"]) < 0.5


def test_the_same_seed_gives_the_same_model(shelf):
    recipes = (
        small("scanner/chain", None, f"seed={n}", "most=200", "outputs=['insult']")
        for n in (1, 1, 2)
    )
    first, again, other = (trained(recipe, shelf) for recipe in recipes)
    assert first.checksum == again.checksum != other.checksum
    assert first.manifest.steps[-4].reads == ["terms", "model_0"]


def test_the_commands_train_a_recipe_on_a_file_and_use_it():
    file = write_easy_rows(Path("rows.csv"))
    printed("train", file, "--recipe", "costa-jussa/svm", "--set", "seed=3", "-o", "ours")
    card = Path("ours/card.md").read_text("utf-8")
    assert all(part in card for part in ("| own rows |", "## Bias", '"seed": 3'))
    assert np.array_equal(
        Detector.load("ours").score_many(["zopomo hoy", "bien hoy"]).flagged, [1, 0]
    )
    said = printed("evaluate", file, "--model", "ours")
    assert "left out" in said
    assert all(f"{topic} 1.000" in said for topic in ("distress", "concern"))
    assert "Suite, `concern`" in printed("scorecard", "--model", "ours")
    with pytest.raises(TrainingError, match="does not judge insult, threat"):
        printed("models", "promote", "ours")
    assert all(name in printed("recipes") for name in ("fast", "urrutia/cnn-gru"))


def test_a_stacker_is_not_measured_on_the_rows_that_it_learned_from():
    file, top = write_easy_rows(Path("rows.csv")), "heads.top={learner='tree',reads=['model']}"
    printed("train", file, "--recipe", "urrutia/regression", "--set", top, "-o", "ours")
    with pytest.raises(FileError, match="No row is left"):
        printed("evaluate", file, "--model", "ours")


def test_only_training_a_network_needs_the_lab_extra(shelf):
    trained(small("urrutia/cnn"), shelf)
    without = """
import sys
class Missing:
    def find_spec(self, name, *_):
        if name in ("torch", "gensim", "transformers", "onnx"):
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Missing())
from tamiz import Detector
from tamiz.cli.main import main
print(Detector.load("trained").score("hoy zopomo casa").flagged)
main()
"""
    arguments = ["train", write_easy_rows(Path("rows.csv")), "--recipe", "urrutia/cnn", "-o", "out"]
    said = subprocess.run(
        [sys.executable, "-c", without, *arguments], capture_output=True, text=True
    )
    assert said.stdout == "True\n"
    assert "A network needs torch. Install tamiz with its `lab` extra" in said.stderr
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("urrutia/regresion", "seed=1", "Did you mean 'urrutia/regression'"),
        ("urrutia/cnn", "seed", "KEY=VALUE"),
        ("urrutia/cnn", "epochs=3", "epochs: Extra inputs"),
        ("urrutia/cnn", 'features.terms.terms=["char:3"]', "Did you mean 'chars:2'"),
        ("urrutia/cnn", 'heads.model.reads=["words"]', "reads 'words'"),
        ("urrutia/cnn", 'heads.model.layers=["conv 3", "max"]', "conv FILTERS SIZE"),
        ("urrutia/cnn", 'heads.model.layers=["max", "gru 4"]', "has pooled it"),
        ("urrutia/cnn", 'heads.model.layers=["gru 4"]', "a layer that pools it"),
        ("urrutia/cnn", "features.terms.fewest=9999", "found no term"),
        ("urrutia/cnn", 'outputs=["severe"]', "10 'severe' and 10 other"),
        ("urrutia/cnn", "most=12", "10 offensive and 10 harmless"),
        ("urrutia/regression", "heads.model.options.depth=2", "scikit-learn refuses"),
        ("argota/svm", "heads.svm.options.depth=2", "scikit-learn refuses"),
        ("argota/svm", "features.terms.search.choices.fewest=[]", "at least 1"),
        ("urrutia/cnn", "heads.model.rate=1e30", "Lower its `rate`"),
        ("hate-speech", "features.context.options.reach=x", "whole numbers"),
        ("ait-ali-braham/rationales", 'outputs=["distress"]', "words of a topic"),
        ("costa-jussa/bert", "heads.model.base=./nowhere", "Cannot load the transformer"),
    ],
)
def test_a_wrong_recipe_is_told_what_is_wrong(name, change, cause, shelf, tagger):
    with pytest.raises(TrainingError, match=cause):
        trained(load_recipe(name, [change]), shelf)


def test_a_recipe_of_ones_own_builds_on_others_but_not_on_itself():
    Path("mine").mkdir()
    Path("mine/base.toml").write_text('based_on = "urrutia/cnn"\nheads.model.epochs = 9')
    Path("mine/both.toml").write_text(
        'members = { a = "base.toml", b = "urrutia/regression" }\n'
        'heads.both = { learner = "mean", reads = ["a", "b"] }'
    )
    recipe = load_recipe("mine/both.toml")
    assert [head.reads for head in recipe.heads.values()] == [["a-terms"], ["b-terms"], ["a", "b"]]
    assert recipe.heads["a"].epochs == 9
    Path("mine/base.toml").write_text('based_on = "ait-ali-braham/cnn"')
    with pytest.raises(TrainingError, match="differ in language"):
        load_recipe("mine/both.toml")
    Path("mine/base.toml").write_text('based_on = "both.toml"')
    with pytest.raises(TrainingError, match="includes itself"):
        load_recipe("mine/both.toml")
