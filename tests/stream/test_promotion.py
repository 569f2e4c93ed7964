from dataclasses import replace
from pathlib import Path
from threading import Event, Thread

import numpy as np

from harness import insults, until, wait_for_log
from reviewing import decide, file, flag
from tamiz import Detector
from tamiz.detect.registry import Registry
from tamiz.lab.written_rows import training_examples

UNPINNED = {"WORKER__MODEL": ""}


def test_from_decisions_to_a_running_worker_and_back_with_no_loss(kafka, store, fast):
    Registry("tamiz-models").promote("fast")
    texts = [row.text for row in training_examples("es") if not row.truth["score"]][:80]
    for number in file(store, *(flag(text=f"{text} capullo") for text in texts)):
        decide(store, number, "wrong")
    trained = kafka.run("train", "--feedback", "--model", "fast", "--output", "ours")
    assert "on top of fast@" in trained.stdout, trained.stderr
    ours = Detector.load("ours")
    assert (fast.score("hola capullo").flagged, ours.score("hola capullo").flagged) == (True, False)

    wait_for_log(worker := kafka.start("worker", **UNPINNED), "Reading")
    done, sent = Event(), []

    def keep_sending():
        while not done.wait(0.1):
            kafka.send(*(more := insults(5, len(sent))))
            sent.extend(message["id"] for message in more)

    (sender := Thread(target=keep_sending)).start()
    try:
        promoted = kafka.run("models", "promote", "ours", **UNPINNED)
        assert "of your rows that were held out" in promoted.stdout, promoted.stderr
        wait_for_log(worker, f"Scoring with {ours.model}")
        assert f"* {ours.model}" in kafka.run("models", **UNPINNED).stdout
        assert "Back to fast" in kafka.run("models", "rollback", **UNPINNED).stdout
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


def test_a_worse_model_is_promoted_only_by_force_and_a_pinned_worker_is_explained(kafka, fast):
    (registry := Registry("tamiz-models")).promote("fast")
    deaf = fast.bundle.weights | {"calibration": np.zeros((3, len(fast.manifest.outputs)))}
    replace(fast.bundle, weights=deaf).save(Path("worse"))
    assert "whatever is promoted" in kafka.run("models", "promote", "worse").stderr
    assert "is worse than fast@" in kafka.run("models", "promote", "worse", **UNPINNED).stderr
    assert registry.history() == ["default", "fast"]
    kafka.run("models", "promote", "worse", "--force", **UNPINNED)
    assert Detector.load(registry.history()[-1]).model == Detector.load("worse").model
