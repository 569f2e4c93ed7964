"""What the gate costs: the true flags that the transformer alone would raise, and never sees."""

from collections.abc import Iterator

from tamiz.detect.bundle import SCORE
from tamiz.lab.distillation import opinions
from tamiz.lab.examples import Example
from tamiz.lab.passes import of_first_windows
from tamiz.lab.scorecard.figure import Basis, Figure, Trial, share
from tamiz.lab.stacking import GATE, SECOND
from tamiz.lab.written_rows import suite


def gate_on_the_suite(trial: Trial) -> Iterator[Figure]:
    return _kept(trial, "Suite", [case.example for case in suite(trial.split)], "model")


def gate_on_offendes(trial: Trial) -> Iterator[Figure]:
    return _kept(trial, "OffendES", trial.rows("offendes"), "people")


def _kept(trial: Trial, name: str, examples: list[Example], labels: Basis) -> Iterator[Figure]:
    if any(step.name == SECOND for step in trial.detector.manifest.steps):
        pipeline, texts = trial.detector.pipeline, [e.text for e in examples if e.truth[SCORE]]
        head, gates = pipeline.head(SECOND), of_first_windows(pipeline, [GATE], texts)
        logits = opinions(head.transformer, pipeline.normaliser, texts, pipeline.manifest.window)
        kept = gates[logits[:, 0] >= head.flags_alone_from].max(axis=1) > 0
        yield share(f"{name}, the transformer's true flags that pass the gate", kept, labels)
