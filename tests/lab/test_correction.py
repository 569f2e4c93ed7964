from dataclasses import replace
from random import Random

import numpy as np
import pytest

from community import Community, errors
from tamiz import Detector
from tamiz.errors import TrainingError
from tamiz.lab.correction import Correction, corrected
from tamiz.lab.evaluation import score
from tamiz.lab.examples import Example
from tamiz.lab.written_rows import suite, training_examples

HELD_OUT = [row for row in training_examples("es") if row.split == "validation"]
HARMLESS, ABUSE = ([r.text for r in HELD_OUT if r.truth["score"] == kind] for kind in (0, 1))


def suite_auc(detector):
    return score(detector, [case.example for case in suite("validation")]).figures()["auc"]


def with_words(count, **words):
    """Harmless messages, a third of them with each word and what that makes them."""
    random, choices = Random(0), [("", {"score": 0, "threat": 0}), *words.items()]
    return [
        Example(f"{random.choice(HARMLESS)} {word}", truth)
        for word, truth in (choices[n % len(choices)] for n in range(count))
    ]


def test_200_decisions_halve_a_communitys_errors_and_cost_little_elsewhere(fast):
    # The written harmless rows are meant to be hard, and far more are flagged than in a chat.
    calm = [
        text
        for text, verdict in zip(HARMLESS, fast.score_many(HARMLESS), strict=True)
        if not verdict.flagged
    ]
    community = Community(seed=7)
    decisions = community.decisions(200, fast, calm[::2], ABUSE[::2])
    taught = Detector(corrected(fast.bundle, decisions, is_feedback=True))
    later = community.messages(8_000, calm[1::2], ABUSE[1::2])
    assert errors(taught, later) <= errors(fast, later) / 2
    assert suite_auc(taught) > suite_auc(fast) - 0.01


def test_it_corrects_labels_marks_the_word_and_can_be_corrected_again(detector):
    rows = with_words(120, zorblax={"score": 1, "threat": 1})
    fits = (correction := Correction(detector.bundle, rows)).fits()
    assert list(fits) == ["score", "threat"]
    more = with_words(120, plimfu={"score": 1})
    taught = Detector(corrected(correction.bundle("one", fits), more, is_feedback=False))
    for word in ("zorblax", "plimfu"):
        verdict = taught.score(text := f"mañana en el patio {word}")
        assert verdict.flagged
        assert word in [text[span.start : span.end] for span in verdict.spans]
    assert taught.score("mañana en el patio zorblax").labels["threat"] > 0.5
    plain = "mañana en el patio", "ya no quiero vivir"
    assert [v.topics for v in taught.score_many(plain)] == [
        v.topics for v in detector.score_many(plain)
    ]
    assert not taught.score(plain[0]).flagged


def test_a_file_that_is_half_abuse_does_not_raise_false_flags(fast):
    rows = [Example(t, {"score": 1}) for t in ABUSE[:150]] + [
        Example(t, {"score": 0}) for t in HARMLESS[:150]
    ]
    taught = Detector(corrected(fast.bundle, rows, is_feedback=False))
    before, after = (np.mean(d.score_many(HARMLESS[150:]).flagged) for d in (fast, taught))
    assert after < before + 0.02


def test_a_model_with_no_ngrams_can_be_corrected(fast):
    kept = [step for step in fast.manifest.steps if step.name in ("style", "score_style")]
    manifest = replace(
        fast.manifest, steps=kept, score_step="score_style", label_step=None, labels=[], topics=[]
    )
    weights = {name: array for name, array in fast.bundle.weights.items() if "score_style" in name}
    weights["calibration"] = np.array([[0.5], [0], [-4]])
    base = replace(fast.bundle, manifest=manifest, weights=weights)
    taught = Detector(corrected(base, with_words(120, zorblax={"score": 1}), is_feedback=False))
    assert taught.score_many(["hola zorblax", "hola"]).flagged.tolist() == [True, False]


def test_a_pasted_message_counts_once(fast):
    pasted = Example("nos vemos en la puerta del cole, que es donde siempre", {"score": 1})
    few, flood = (
        Detector(corrected(fast.bundle, [*with_words(60), *[pasted] * n], is_feedback=True))
        for n in (2, 200)
    )
    assert flood.score(pasted.text).score == pytest.approx(few.score(pasted.text).score, abs=0.05)
    assert not flood.score("nos vemos en la puerta").flagged


def test_a_queue_of_wrong_flags_lowers_their_word_and_silences_nothing_else(fast):
    decisions = [Example(f"{text} capullo", {"score": 0}) for text in HARMLESS[:100]]
    taught = Detector(corrected(fast.bundle, decisions, is_feedback=True))
    assert [d.score("hola capullo").flagged for d in (fast, taught)] == [True, False]
    before, after = (d.score_many(ABUSE).flagged.mean() for d in (fast, taught))
    assert after > before - 0.01


@pytest.mark.parametrize(
    ("count", "is_feedback", "fix"), [(90, False, "Label more"), (5, True, "more flags")]
)
def test_too_few_rows_or_one_class_is_explained(fast, count, is_feedback, fix):
    with pytest.raises(TrainingError, match=fix):
        corrected(fast.bundle, with_words(count), is_feedback=is_feedback)


def test_a_few_reports_carry_a_word_further_than_a_few_rows_of_a_file(fast):
    rows = with_words(60, plimfu={"score": 1})
    rows += [Example(f"{text} zorblax", {"score": 1}) for text in HARMLESS[:4]]
    later = [f"{text} zorblax" for text in HARMLESS[4:200]]
    by_file, by_reports = (
        Detector(corrected(fast.bundle, rows, is_feedback=kind)).score_many(later).flagged.mean()
        for kind in (False, True)
    )
    assert by_reports > by_file
