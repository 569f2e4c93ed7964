from dataclasses import replace
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pytest

from harness import INSULT, insults, printed, until, wait_for_log
from reviewing import decide, file, flag
from tamiz import Detector
from tamiz.detect.registry import Registry
from tamiz.errors import SettingsError, TrainingError
from tamiz.lab.written_rows import training_examples


def test_from_decisions_to_a_running_worker_and_back_with_no_loss(kafka, store, fast):
    Registry("tamiz-models").promote("fast")
    texts = [row.text for row in training_examples("es") if not row.truth["score"]][:80]
    for number in file(store, *(flag(text=f"{text} capullo") for text in texts)):
        decide(store, number, "wrong")
    assert "on top of fast@" in printed("train", "--feedback", "--model=fast", "--output=ours")
    ours = Detector.load("ours")
    assert (fast.score("hola capullo").flagged, ours.score("hola capullo").flagged) == (True, False)

    wait_for_log(worker := kafka.start("worker", WORKER__MODEL=""), "Reading")
    done, sent = Event(), []

    def keep_sending():
        while not done.wait(0.1):
            kafka.send(*(more := insults(5, len(sent))))
            sent.extend(message["id"] for message in more)

    (sender := Thread(target=keep_sending)).start()
    try:
        assert "held-out rows of yours" in printed("models", "promote", "ours")
        wait_for_log(worker, f"Scoring with {ours.model}")
        assert f"* {ours.model}" in printed("models")
        assert "Back to fast" in printed("models", "rollback")
        until(lambda: worker.log().count(f"Scoring with {fast.model}") == 2)
        Path("tamiz-models/promoted.json").write_text("damaged")
        wait_for_log(worker, f"Still scoring with {fast.model}")
    finally:
        done.set()
        sender.join()
    until(lambda: kafka.committed() == len(sent))
    flags = kafka.values(kafka.topics.flags)
    assert sorted(flag["id"] for flag in flags) == sorted(sent)
    assert {flag["model"] for flag in flags} == {fast.model, ours.model}


def test_a_worse_model_is_promoted_only_by_force_and_a_pinned_worker_is_explained(
    fast, monkeypatch
):
    (registry := Registry("tamiz-models")).promote("fast")
    deaf = fast.bundle.weights | {"calibration": np.zeros((3, len(fast.manifest.outputs)))}
    replace(fast.bundle, weights=deaf).save(Path("worse"))
    with pytest.raises(TrainingError, match="is worse than fast@"):
        printed("models", "promote", "worse")
    assert registry.history() == ["default", "fast"]
    printed("models", "promote", "worse", "--force")
    assert Detector.load(registry.history()[-1]).model == Detector.load("worse").model
    monkeypatch.setenv("TAMIZ_WORKER__MODEL", "fast")
    with pytest.raises(SettingsError, match="whatever is promoted"):
        printed("models", "rollback")


def test_a_model_that_errs_more_on_your_rows_is_refused_though_it_forgot_nothing(fast):
    Registry("tamiz-models").promote("fast")
    replace(fast.bundle, manifest=replace(fast.manifest, threshold=2)).save(Path("silent"))
    Path("a.csv").write_text(f"text,label\n{INSULT},1\n")
    with pytest.raises(TrainingError, match="--force"):
        printed("models", "promote", "silent", "--rows", "a.csv")
