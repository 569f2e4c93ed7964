"""The head of kind `onnx` with no gate: a network that judges every window."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tamiz.compiled import Doubles
from tamiz.detect.graph import Graph, Opinions
from tamiz.features.rows import Rows


class Network:
    """Reads at most one featuriser's sparse rows, as a sequence, and any dense columns."""

    def __init__(
        self, graph: Graph, columns: int, outputs: int, shortest: int, marks: bool
    ) -> None:
        self._graph, self._columns, self.outputs = graph, columns, outputs
        self._shortest, self._has_marks = shortest, marks

    def accepts(self, columns: int) -> bool:
        return columns == self._columns

    def __call__(self, inputs: Sequence[Rows | Doubles], tokens: int) -> Opinions:
        dense = [part for part in inputs if not isinstance(part, Rows)]
        rows = next((part for part in inputs if isinstance(part, Rows)), None)
        feeds: list[dict[str, Any]] = [{} for _ in (rows.values if rows else dense[0])]
        for feed, columns in zip(
            feeds, np.hstack(dense, dtype="f4") if dense else (), strict=False
        ):
            feed["dense"] = columns
        bounds = list(pairwise(rows.indptr.tolist())) if rows else []
        if rows:
            for at, (start, end) in enumerate(bounds):
                ids = rows.indices[start:end].astype("i8") if end > start else self._empty()
                feeds[at] |= {"ids": ids, "classes": ids * 0, "scale": rows.values[at : at + 1]}

        results, marks = self._graph(feeds), np.full(tokens, np.nan)
        if rows and self._has_marks:
            for (start, end), (_, found) in zip(bounds, results, strict=True):
                np.fmax.at(marks, rows.tokens[start:end], found[: end - start])
        logits = np.array([result[0] for result in results], np.float64)
        return Opinions(logits.reshape(len(feeds), self.outputs), marks)

    def _empty(self) -> Any:
        return np.zeros(self._shortest, np.int64)
