"""Putting a bundle together."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tamiz.detect.bundle import Arrays, Bundle, Manifest, Step
from tamiz.detect.steps import LINEAR
from tamiz.lab.examples import LABELS
from tamiz.text.normaliser import Normaliser


def owned(owner: str, things: dict[str, Any]) -> dict[str, Any]:
    """Arrays or files, under the names that a bundle has for them."""
    return {f"{owner}.{name}": thing for name, thing in things.items()}


@dataclass(frozen=True)
class Part:
    """Some steps of a bundle, with what they own."""

    steps: list[Step] = field(default_factory=list)
    arrays: Arrays = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, step: Step, files: dict[str, bytes] | None = None, **arrays: Any) -> "Part":
        return cls([step], owned(step.name, arrays), owned(step.name, files or {}))

    @classmethod
    def linear(cls, name: str, reads: Iterable[str], weights: Any, bias: Any = None) -> "Part":
        """`weights` has a row for each column that it reads, and a column for each output."""
        bias = np.zeros(weights.shape[1]) if bias is None else bias
        return cls.of(Step(name, LINEAR, list(reads)), weights=weights, bias=bias)

    def __add__(self, other: "Part") -> "Part":
        return Part(self.steps + other.steps, self.arrays | other.arrays, self.files | other.files)

    def alone(self, normaliser: Normaliser, outputs: list[str], **manifest: Any) -> Bundle:
        """A bundle that is yet to be calibrated."""
        described = Manifest(
            labels=[output for output in outputs if output in LABELS],
            topics=[output for output in outputs[1:] if output not in LABELS],
            threshold=0.5,
            classes=dict(normaliser.classes),
            steps=self.steps,
            **manifest,
        )
        arrays = self.arrays | {"calibration": np.zeros((3, len(outputs)))}
        return Bundle(described, normaliser.arrays(), arrays, self.files)

    def after(self, base: Bundle, **changes: Any) -> Bundle:
        """The base's steps and then these, with those changes to its manifest."""
        manifest = replace(base.manifest, steps=base.manifest.steps + self.steps, **changes)
        return Bundle(manifest, base.lexicon, base.weights | self.arrays, base.files | self.files)
