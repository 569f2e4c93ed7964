"""The steps that some outputs need, grouped so that a chunk takes few calls."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from tamiz.compiled import Doubles, Longs
from tamiz.detect.bundle import Step
from tamiz.detect.dense_heads import DenseHeads, Wired
from tamiz.detect.hashed_heads import HashedHeads, Lane
from tamiz.detect.heads import Linear
from tamiz.detect.steps import ONNX, READS_PASSAGES, is_gated
from tamiz.detect.trees import Trees
from tamiz.features.hashed import HASHED_KINDS
from tamiz.features.passages import passages_of
from tamiz.features.rows import Rows
from tamiz.text.tokens import Tokens
from tamiz.text.windows import Windows

SPARSE = (*HASHED_KINDS, *READS_PASSAGES)


class Results:
    """Each step's, by its name, with a row a window. The dense ones are columns of one board."""

    def __init__(self, plan: "Plan", tokens: Tokens, windows: Windows) -> None:
        self._plan, self.tokens, self.windows = plan, tokens, windows
        self.board = np.empty((len(windows.ranges), plan.width))
        self.rows: dict[str, Rows] = {}
        self.marks: Doubles | None = None  # a network's, for each token

    def __getitem__(self, name: str) -> Any:
        if name in self._plan.places:
            return self.board.take(self._plan.places[name], axis=1)
        if name not in self.rows:  # Hashed rows are not kept unless they are asked for.
            self.rows[name] = self._plan.parts[name](self.tokens, self.windows.ranges)
        return self.rows[name]

    def rows_of(self, name: str, windows: Longs) -> tuple[Rows, Longs] | None:
        """A sparse featuriser's rows for these windows, and where they are among any others."""
        if name in self._plan.places:
            return None
        if name in self.rows:
            return self.rows[name], windows
        rows = self._plan.parts[name](self.tokens, self.windows.ranges[windows])
        return rows, np.arange(len(windows))


class Plan:
    def __init__(
        self,
        steps: Sequence[Step],
        parts: Mapping[str, Any],
        last: Sequence[str],
        every_step: bool = False,
    ) -> None:
        needed = {step.name for step in steps} if every_step else set(last)
        for step in reversed(steps):
            needed.update(step.reads if step.name in needed else ())
        steps = [step for step in steps if step.name in needed]

        self.parts, self.places, self.width = parts, dict[str, Longs](), 0
        for step in (step for step in steps if step.kind not in SPARSE):
            first, self.width = self.width, self.width + width_of(step, parts[step.name])
            self.places[step.name] = np.arange(first, self.width)
        self.last = self._columns(last)
        self._fitted = [step.name for step in steps if step.kind in READS_PASSAGES]

        readers = {step.name: list[Lane]() for step in steps if step.kind in HASHED_KINDS}
        others = []
        for step in (step for step in steps if step.name in self.places):
            if isinstance(head := parts[step.name], Linear) and step.reads[0] in readers:
                readers[step.reads[0]] += map(
                    Lane, head.weights.T, head.bias, self.places[step.name]
                )
            else:
                others.append(step)
        self._hashed = HashedHeads([(parts[name], heads) for name, heads in readers.items()])
        self._stages: list[Callable[[Results], None]] = []
        for is_dense, group in groupby(others, self._is_plain_and_dense):
            if is_dense:
                wired = (
                    Wired(parts[s.name], self._columns(s.reads), self.places[s.name]) for s in group
                )
                self._stages.append(partial(_run_dense, DenseHeads(list(wired))))
            else:
                self._stages += [partial(self._run_alone, step) for step in group]

    def __call__(self, texts: Sequence[str], tokens: Tokens, windows: Windows) -> Results:
        results, ranges = Results(self, tokens, windows), windows.ranges
        if self._fitted:
            passages = passages_of(texts, tokens, ranges, windows.bounds)
            results.rows = {name: self.parts[name](passages, ranges[:, 0]) for name in self._fitted}
        self._hashed(tokens, ranges, results.board)
        for stage in self._stages:
            stage(results)
        return results

    def _columns(self, names: Sequence[str]) -> Longs:
        return np.concatenate([self.places[name] for name in names])

    def _is_plain_and_dense(self, step: Step) -> bool:
        return isinstance(self.parts[step.name], Linear | Trees) and step.reads[0] in self.places

    def _run_alone(self, step: Step, results: Results) -> None:
        part, tokens, windows = self.parts[step.name], results.tokens, results.windows
        inputs = [results[name] for name in step.reads]
        if not inputs:
            logits = part(tokens, windows.ranges)
        elif step.kind != ONNX:
            logits = part(inputs[0] if len(inputs) == 1 else np.hstack(inputs))
        elif is_gated(step):
            logits, results.marks = part(np.hstack(inputs), tokens, windows)
        else:
            logits, marks = part(inputs, len(tokens.table))
            results.marks = marks if results.marks is None else np.fmax(results.marks, marks)
        first = self.places[step.name][0]
        results.board[:, first : first + logits.shape[1]] = logits


def width_of(step: Step, part: Any) -> int:
    return int(part.outputs if step.reads else part.columns)


def _run_dense(heads: DenseHeads, results: Results) -> None:
    heads(results.board)
