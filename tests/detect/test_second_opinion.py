import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from harness import HARMLESS, INSULT
from tamiz import Detector
from tamiz.detect.bundle import Bundle
from tamiz.detect.detector import SHIPPED_MODELS
from tamiz.detect.graph import Graph
from tamiz.features.pieces import NO_TOKEN, pieces_of
from tamiz.lab.written_rows import suite

DEFAULT = SHIPPED_MODELS / "default"


@pytest.fixture
def read(monkeypatch):
    """The pieces of each window that reaches the transformer."""
    calls, run = [], Graph._run
    monkeypatch.setattr(Graph, "_run", lambda self, f: calls.append(f["ids"]) or run(self, f))
    return calls


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer.from_buffer(Bundle.load(DEFAULT).files["second_opinion.vocabulary.json"])


def test_it_is_under_45_megabytes():
    assert 0 < sum(path.stat().st_size for path in DEFAULT.glob("second_opinion.*")) < 45e6


def test_the_gate_lets_abuse_through_and_not_small_talk(detector, read):
    detector.score_many([HARMLESS, "el tren va amb retard", "", "thanks!"])
    assert read == []
    detector.score(INSULT)
    assert len(read) == 1


def test_it_reads_normalised_text_and_each_wording_once(detector, read):
    verdicts = detector.score_many(["eres un inútil", "ERES UN 1NUT1L", "eres un і\u200bnútіl"])
    assert len(read) == 1
    assert verdicts.flagged.all()


def test_one_message_cannot_keep_it_busy_or_hide_behind_its_limit(detector, read):
    words = sorted({w for c in suite("test") for w in c.example.text.split() if w.isalpha()})
    decoys = " ".join(f"Nadie dice que seas {word}." for word in words[:1_000])
    verdict = detector.score(f"{decoys} Eres un gilipollas de mierda.")
    assert 0 < len(read) <= 24
    assert verdict.flagged


def test_threads_and_batch_mates_change_no_verdict():
    texts = [case.example.text for case in suite("validation")][::7]
    alone, threaded = Detector.load(threads=1), Detector.load(threads=4)
    assert threaded.score_many(texts).to_dicts() == [alone.score(t).to_dict() for t in texts]


@given(st.lists(st.text(st.characters(), max_size=80) | st.just("zx" * 200), max_size=96))
def test_any_window_fits_and_every_word_is_in_it(normaliser, tokenizer, words):
    tokens = normaliser([" ".join(words)])
    size = min(len(tokens.table), 96)
    ids, classes, owners = pieces_of(tokenizer, tokens, 0, size)
    assert len(ids) == len(classes) == len(owners) <= 512
    assert np.unique(owners).tolist() == [NO_TOKEN, *range(size)]


def test_onnx_runtime_is_told_to_report_nothing_before_it_is_imported():
    check = "import os, sys, tamiz; print(os.environ[sys.argv[1]], 'onnxruntime' in sys.modules)"
    bare = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    command = [sys.executable, "-c", check, "ORT_DISABLE_TELEMETRY"]
    assert subprocess.check_output(command, env=bare).split() == [b"1", b"False"]


def test_abuse_with_no_rude_word_is_found_among_other_sentences(detector):
    veiled = "Nadie te quiere en esta clase, no vuelvas."
    around = "Mañana hay examen de mates. El autobús sale a las ocho. Trae la calculadora."
    assert detector.score_many([veiled, f"{around} {veiled} {around}"]).flagged.all()
