"""A table's rows with their verdicts added."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tamiz.detect.detector import Detector
from tamiz.tables.table import Row
from tamiz.tables.writing import Packed, packed
from tamiz.text.limits import too_long


class ScoredRows(NamedTuple):
    packed: Packed
    problems: list[str]
    flagged: int


class TableScorer:
    """With `flat`, each label and topic gets a column, as a spreadsheet needs."""

    def __init__(self, detector: Detector, flat: bool) -> None:
        self._detector, self._flat = detector, flat
        self._added = list(self._verdicts([""])[0])
        self._taken = frozenset([*self._added, "error"])

    def columns(self, of_input: Sequence[str]) -> list[str]:
        return [*self._renamed(of_input), *self._added] if of_input else []

    def __call__(self, rows: Sequence[Row]) -> ScoredRows:
        problems = [row.problem or too_long(row.text) for row in rows]
        texts = [row.text for row, problem in zip(rows, problems, strict=True) if not problem]
        verdicts = self._verdicts(texts)
        scored, reported, remaining = [], [], iter(verdicts)
        for row, problem in zip(rows, problems, strict=True):
            cells = row.cells
            if not self._taken.isdisjoint(cells):
                cells = dict(zip(self._renamed(cells), cells.values(), strict=True))
            if problem:
                reported.append(f"line {row.line}: {problem}")
            scored.append(cells | ({"error": reported[-1]} if problem else next(remaining)))
        flagged = sum(verdict["flagged"] for verdict in verdicts)
        return ScoredRows(packed(scored, self._flat), reported, flagged)

    def _verdicts(self, texts: list[str]) -> list[dict[str, Any]]:
        verdicts = self._detector.score_many(texts, explain=True).to_dicts()
        if self._flat:
            for verdict in verdicts:
                last = {name: verdict.pop(name) for name in ("spans", "topic_spans", "model")}
                verdict.update(**verdict.pop("labels"), **verdict.pop("topics"), **last)
        return verdicts

    def _renamed(self, names: Iterable[str]) -> list[str]:
        """An input column that is named like one of the verdict's becomes «input_score»."""
        renamed = list(names)
        for at, name in enumerate(renamed):
            if name in self._taken:
                while name in self._taken or name in renamed:
                    name = f"input_{name}"
                renamed[at] = name
        return renamed
