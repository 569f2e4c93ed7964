"""Running a bundle's steps over a chunk of messages."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tamiz.compiled import Doubles, Floats, Ints, kernel
from tamiz.detect.bundle import Bundle, Step
from tamiz.detect.heads import Linear, Trees
from tamiz.errors import BundleError
from tamiz.features.featurisers import KINDS, Featuriser, featuriser
from tamiz.text.normaliser import Normaliser
from tamiz.text.tokens import Tokens
from tamiz.text.windows import WindowCutter, Windows

_CHUNK_CHARACTERS = 32_000  # so that a chunk's arrays stay in the processor's cache
_MESSAGE_OVERHEAD = 30  # what a message costs beyond its text, in characters
_HEADS = {"linear": Linear, "trees": Trees}


class Pass(NamedTuple):
    tokens: Tokens
    windows: Windows
    results: dict[str, Any]  # of each step, one row a window
    logits: Doubles  # the last step's


class Pipeline:
    def __init__(self, bundle: Bundle, name: str | None = None) -> None:
        """Raises KeyError, TypeError or ValueError if the steps and the arrays do not fit."""
        self.manifest = manifest = bundle.manifest
        self.checksum = bundle.checksum
        self.model = f"{name or manifest.name}@{bundle.checksum[:6]}"
        self.normaliser = Normaliser.from_arrays(bundle.lexicon, manifest.classes)
        self._cut = WindowCutter(manifest.window, manifest.classes)
        self.calibration: Doubles = bundle.weights["calibration"]
        self._featurisers: dict[str, Featuriser] = {}
        self._heads: list[tuple[Step, Any]] = []
        widths: dict[str, int] = {}
        for step in manifest.steps:
            if step.kind in KINDS:
                self._featurisers[step.name] = featuriser(step.kind, step.options, manifest.classes)
                widths[step.name] = self._featurisers[step.name].columns
            elif step.kind in _HEADS:
                head = _HEADS[step.kind](**bundle.arrays_of(step))
                if not head.accepts(sum(widths[read] for read in step.reads)):
                    raise ValueError(f"the step {step.name} does not fit what it reads")
                self._heads.append((step, head))
                widths[step.name] = len(manifest.outputs)
            else:
                raise BundleError(
                    f"The model {manifest.name} has a step of kind {step.kind!r}, which this "
                    "tamiz lacks. Upgrade tamiz."
                )

    def run(self, texts: Sequence[str]) -> Pass:
        tokens = self.normaliser(texts)
        windows = self._cut(tokens)
        results: dict[str, Any] = {
            name: featurise(tokens, windows.ranges) for name, featurise in self._featurisers.items()
        }
        for step, head in self._heads:
            read = [results[name] for name in step.reads]
            logits = results[step.name] = head(read[0] if len(read) == 1 else np.hstack(read))
        return Pass(tokens, windows, results, logits)

    def probabilities(self, texts: Sequence[str]) -> Doubles:
        """One row a message, one column an output."""
        _, windows, _, logits = self.run(texts)
        return calibrate(logits, windows.bounds, windows.rivals, self.calibration)

    @cached_property
    def evidence(self) -> dict[str, Floats]:
        """For each sparse featuriser, what each column adds to the score through linear heads."""
        outputs = len(self.manifest.outputs)
        gains = {self.manifest.steps[-1].name: np.eye(outputs, dtype=np.float32)[0]}
        for step, head in reversed(self._heads):
            gain = gains.pop(step.name, np.zeros(outputs, np.float32))
            if isinstance(head, Linear):
                gain = np.einsum("ij,j", head.weights[:, :outputs], gain)
            for name in step.reads:
                width = self._featurisers[name].columns if name in self._featurisers else outputs
                if len(gain):
                    gains[name], gain = gains.get(name, 0) + gain[:width], gain[width:]
        return gains


def chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + _MESSAGE_OVERHEAD)
    cuts = np.flatnonzero(np.diff(ends // _CHUNK_CHARACTERS)) + 1
    return (texts[start:end] for start, end in pairwise([0, *cuts.tolist(), len(texts)]))


@kernel
def calibrate(logits: Doubles, bounds: Ints, rivals: Ints, calibration: Doubles) -> Doubles:
    """For each group of windows, the highest probability of each output, to six decimals.

    `calibration` has three rows: the weight of the logit, the weight of log(rivals), and the bias.
    """
    probabilities = np.full((len(bounds) - 1, logits.shape[1]), -np.inf)
    for group in range(len(probabilities)):
        for window in range(bounds[group], bounds[group + 1]):
            length = np.log(rivals[window])
            for output in range(logits.shape[1]):
                logit = calibration[0, output] * logits[window, output]
                logit += calibration[1, output] * length + calibration[2, output]
                probabilities[group, output] = max(probabilities[group, output], logit)
        for output in range(logits.shape[1]):
            millionths = np.rint(1e6 / (1 + np.exp(-probabilities[group, output])))
            probabilities[group, output] = millionths / 1e6
    return probabilities
