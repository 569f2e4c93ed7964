"""Running a bundle's steps over a chunk of messages."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tamiz.compiled import Doubles, Floats
from tamiz.detect.bundle import Bundle, Step
from tamiz.detect.heads import Linear
from tamiz.detect.plan import SPARSE, Plan, Results, width_of
from tamiz.detect.pooling import calibrate, discounts
from tamiz.detect.steps import ONNX, built, is_gated
from tamiz.detect.trees import Trees
from tamiz.features.vocabularies import PIECES, TERMS
from tamiz.text.normaliser import Normaliser
from tamiz.text.tokens import Tokens
from tamiz.text.windows import WindowCutter, Windows, without_excerpts

_CHUNK_CHARACTERS = 48_000  # so that a chunk's arrays stay in the processor's cache
# Roughly how many times longer than the ensemble a model takes, if it has a step of this kind.
_SLOWNESS = {TERMS: 20, ONNX: 20, PIECES: 400}
_MESSAGE_OVERHEAD = 30  # what a message costs beyond its text, in characters


class Pass(NamedTuple):
    tokens: Tokens
    windows: Windows
    results: Results
    # These have a row a window, and a column for the score and for any labels and topics.
    logits: Doubles
    discounts: Doubles
    chances: Doubles

    def probabilities(self) -> Doubles:
        """A message's are the highest of its windows'."""
        if len(self.chances) == len(self.windows.bounds) - 1:
            return self.chances
        return np.maximum.reduceat(self.chances, self.windows.bounds[:-1])


class Pipeline:
    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        """Raises KeyError, TypeError or ValueError if the steps and the arrays do not fit."""
        self.manifest = manifest = bundle.manifest
        self.normaliser = Normaliser.from_arrays(bundle.lexicon, manifest.classes)
        self._calibration: Doubles = bundle.weights["calibration"]
        self.has_second_opinion = any(map(is_gated, manifest.steps))
        self.slowness = max(_SLOWNESS.get(step.kind, 1) for step in manifest.steps)
        self._cut = WindowCutter(manifest.window, manifest.classes, self.has_second_opinion)
        self._widths: dict[str, int] = {}
        self._steps = _told_apart(manifest.steps)
        self._parts = {
            step.name: self._fitting(step, built(as_saved, bundle, threads))
            for step, as_saved in zip(self._steps, manifest.steps, strict=True)
        }
        self._evidence: dict[int, dict[str, Floats]] = {}
        self._last_steps = [step for step in (manifest.score_step, manifest.label_step) if step]
        outputs = sum(self._widths[step] for step in self._last_steps)
        if self._calibration.shape != (3, outputs) or outputs != len(manifest.outputs):
            raise ValueError("the heads do not give the outputs that it declares")

    def _fitting(self, step: Step, part: Any) -> Any:
        reads_sparse = any(s.kind in SPARSE and s.name in step.reads for s in self._steps)
        if reads_sparse and len(step.reads) > 1 and step.kind != ONNX:
            raise ValueError(f"the step {step.name} can read sparse rows only by themselves")
        if step.reads and not part.accepts(sum(self._widths[read] for read in step.reads)):
            raise ValueError(f"the step {step.name} does not fit what it reads")
        self._widths[step.name] = width_of(step, part)
        return part

    @cached_property
    def _for_the_score(self) -> Plan:
        return Plan(self._steps, self._parts, self._last_steps[:1])

    @cached_property
    def _for_all(self) -> Plan:
        return Plan(self._steps, self._parts, self._last_steps, every_step=True)

    def head(self, name: str) -> Any:
        return self._parts[name]

    def cut(self, texts: Sequence[str]) -> tuple[Tokens, Windows]:
        tokens = self.normaliser(texts)
        windows = self._cut(tokens)
        if not self.manifest.excerpts:
            windows = without_excerpts(windows, tokens, self.manifest.window)
        return tokens, windows

    def run(self, texts: Sequence[str], *, labels: bool) -> Pass:
        """Without `labels`, only the steps that the score needs: their weights fit in the cache."""
        tokens, windows = self.cut(texts)
        plan = self._for_all if labels else self._for_the_score
        results = plan(texts, tokens, windows)
        logits = results.board.take(plan.last, axis=1)
        discounted_by = discounts(logits, windows.bounds, windows.rivals)
        chances = calibrate(logits, discounted_by, self._calibration)
        return Pass(tokens, windows, results, logits, discounted_by, chances)

    def evidence(self, output: int) -> dict[str, Floats]:
        """For each featuriser, what each of its columns adds to an output through linear heads.

        A head that corrects the first columns that it reads hands them on. Others explain nothing.
        """
        if output not in self._evidence:
            gains: dict[str, Any] = {}
            wanted = np.eye(len(self.manifest.outputs), dtype=np.float32)[output]
            self._share(wanted, self._last_steps, gains)
            for step in reversed(self._steps):
                if step.reads and step.name in gains:
                    head, gain = self._parts[step.name], gains.pop(step.name)
                    if isinstance(head, Linear):
                        used = np.flatnonzero(gain)
                        gain = np.einsum("ij,j", head.weights[:, used].astype("f4"), gain[used])
                    elif not (isinstance(head, Trees) or is_gated(step)):
                        continue
                    self._share(gain, step.reads, gains)
            self._evidence[output] = gains
        return self._evidence[output]

    def _share(self, gain: Floats, steps: Sequence[str], gains: dict[str, Any]) -> None:
        for step in steps:
            own, gain = np.split(gain, [self._widths[step]])
            if own.any():
                gains[step] = gains.get(step, 0) + own


def _told_apart(steps: Sequence[Step]) -> list[Step]:
    """With no name twice. A step reads the latest before it, and the last of all keeps the name."""
    lasts, names, apart = {step.name: at for at, step in enumerate(steps)}, dict[str, str](), []
    for at, step in enumerate(steps):
        reads = [names[read] for read in step.reads]
        names[step.name] = step.name if at == lasts[step.name] else f"{step.name} (step {at})"
        apart.append(replace(step, name=names[step.name], reads=reads))
    return apart


def chunks(texts: Sequence[str]) -> list[Sequence[str]]:
    """At least one, in order."""
    if len(texts) < 2:
        return [texts]
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + _MESSAGE_OVERHEAD)
    cuts = np.flatnonzero(np.diff(ends // _CHUNK_CHARACTERS)) + 1
    return [texts[start:end] for start, end in pairwise([0, *cuts.tolist(), len(texts)])]
