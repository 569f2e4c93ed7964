"""Running a bundle's steps over a chunk of messages."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tamiz.compiled import Doubles, Floats
from tamiz.detect.bundle import Bundle, Step
from tamiz.detect.heads import Linear, Trees
from tamiz.detect.pooling import calibrate, discounts
from tamiz.errors import BundleError
from tamiz.features.featurisers import KINDS, featuriser
from tamiz.text.normaliser import Normaliser
from tamiz.text.tokens import Tokens
from tamiz.text.windows import WindowCutter, Windows

ONNX = "onnx"

_CHUNK_CHARACTERS = 64_000  # so that a chunk's arrays stay in the processor's cache
_MESSAGE_OVERHEAD = 30  # what a message costs beyond its text, in characters
_HEADS: dict[str, Any] = {"linear": Linear, "trees": Trees}


class Pass(NamedTuple):
    tokens: Tokens
    windows: Windows
    results: dict[str, Any]  # of each step, one row a window
    # These have a row a window, and a column for the score and for any labels and topics.
    logits: Doubles
    discounts: Doubles
    chances: Doubles
    marks: Doubles | None  # the second opinion's, for each token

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
        self.has_second_opinion = any(step.kind == ONNX for step in manifest.steps)
        self._cut = WindowCutter(manifest.window, manifest.classes, self.has_second_opinion)
        self._widths: dict[str, int] = {}
        self._steps = [(step, self._build(step, bundle, threads)) for step in manifest.steps]
        self._evidence: dict[int, dict[str, Floats]] = {}
        self._last_steps = [step for step in (manifest.score_step, manifest.label_step) if step]
        outputs = sum(self._widths[step] for step in self._last_steps)
        if self._calibration.shape != (3, outputs) or outputs != len(manifest.outputs):
            raise ValueError("the heads do not give the outputs that it declares")

        needed = {manifest.score_step}
        for step in reversed(manifest.steps):
            needed.update(step.reads if step.name in needed else ())
        self._score_steps = [(step, run) for step, run in self._steps if step.name in needed]

    def _build(self, step: Step, bundle: Bundle, threads: int | None) -> Any:
        if step.kind in KINDS:
            built = featuriser(step.kind, step.options, self.manifest.classes)
            self._widths[step.name] = built.columns
            return built
        if step.kind == ONNX:
            from tamiz.detect.second_opinion import load_second_opinion  # which is slow to import

            head = load_second_opinion(step, bundle, threads)
        elif step.kind in _HEADS:
            head = _HEADS[step.kind](**bundle.arrays_of(step.name))
        else:
            raise BundleError(
                f"The model {self.manifest.name} has a step of kind {step.kind!r}, which this "
                "tamiz lacks. Upgrade tamiz."
            )
        if not head.accepts(sum(self._widths[read] for read in step.reads)):
            raise ValueError(f"the step {step.name} does not fit what it reads")
        self._widths[step.name] = head.outputs
        return head

    def head(self, name: str) -> Any:
        return next(head for step, head in self._steps if step.name == name)

    def cut(self, texts: Sequence[str]) -> tuple[Tokens, Windows]:
        tokens = self.normaliser(texts)
        return tokens, self._cut(tokens)

    def run(self, texts: Sequence[str], *, labels: bool) -> Pass:
        """Without `labels`, only the steps that the score needs: their weights fit in the cache."""
        tokens, windows = self.cut(texts)
        results: dict[str, Any] = {}
        marks = None
        for step, run in self._steps if labels else self._score_steps:
            if not step.reads:
                results[step.name] = run(tokens, windows.ranges)
            elif step.kind == ONNX:
                results[step.name], marks = run(_joined(results, step.reads), tokens, windows)
            else:
                results[step.name] = run(_joined(results, step.reads))
        last = self._last_steps if labels else self._last_steps[:1]
        logits = _joined(results, last)
        discounted_by = discounts(logits, windows.bounds, windows.rivals)
        chances = calibrate(logits, discounted_by, self._calibration)
        return Pass(tokens, windows, results, logits, discounted_by, chances, marks)

    def evidence(self, output: int) -> dict[str, Floats]:
        """For each featuriser, what each of its columns adds to an output through linear heads.

        Any other head is taken to hand on the first columns that it reads.
        """
        if output not in self._evidence:
            gains: dict[str, Any] = {}
            wanted = np.eye(len(self.manifest.outputs), dtype=np.float32)[output]
            self._share(wanted, self._last_steps, gains)
            for step, head in reversed(self._steps):
                if step.reads and step.name in gains:
                    gain = gains.pop(step.name)
                    if isinstance(head, Linear):
                        used = np.flatnonzero(gain)
                        gain = np.einsum("ij,j", head.weights[:, used].astype("f4"), gain[used])
                    self._share(gain, step.reads, gains)
            self._evidence[output] = gains
        return self._evidence[output]

    def _share(self, gain: Floats, steps: Sequence[str], gains: dict[str, Any]) -> None:
        for step in steps:
            own, gain = np.split(gain, [self._widths[step]])
            if own.any():
                gains[step] = gains.get(step, 0) + own


def _joined(results: dict[str, Any], names: Sequence[str]) -> Any:
    if len(names) == 1:
        return results[names[0]]
    return np.concatenate([results[name] for name in names], axis=1)


def chunks(texts: Sequence[str]) -> list[Sequence[str]]:
    """At least one, in order."""
    if len(texts) < 2:
        return [texts]
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + _MESSAGE_OVERHEAD)
    cuts = np.flatnonzero(np.diff(ends // _CHUNK_CHARACTERS)) + 1
    return [texts[start:end] for start, end in pairwise([0, *cuts.tolist(), len(texts)])]
