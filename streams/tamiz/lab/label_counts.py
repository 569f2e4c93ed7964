"""Which outputs some rows are enough to learn."""

from collections import Counter
from collections.abc import Iterable

from tamiz.detect.bundle import SCORE
from tamiz.errors import TrainingError
from tamiz.lab.examples import Example


class LabelCounts:
    """An output needs `fewest` rows each way. A chance within `doubt` of 0 or 1 counts for it."""

    def __init__(self, examples: Iterable[Example], fewest: int, doubt: float = 0) -> None:
        self._fewest, self._rows = fewest, Counter[tuple[str, int]]()
        answers = Counter(answer for example in examples for answer in example.truth.items())
        for (output, chance), rows in answers.items():
            if abs(chance - round(chance)) <= doubt:
                self._rows[output, round(chance)] += rows

    def of(self, output: str) -> tuple[int, int]:
        """Of the rows that have it, and of those that do not."""
        return self._rows[output, 1], self._rows[output, 0]

    def learnable(self, outputs: Iterable[str]) -> list[str]:
        return [output for output in outputs if min(self.of(output)) >= self._fewest]

    def require(self, output: str, remedy: str = "") -> None:
        """`remedy` is what else the user could do than label more."""
        if not self.learnable([output]):
            kinds = ("offensive", "harmless") if output == SCORE else (repr(output), "other")
            yes, no = self.of(output)
            raise TrainingError(
                f"Training needs at least {self._fewest} {kinds[0]} and {self._fewest} {kinds[1]} "
                f"messages besides those held out, and there are {yes} and {no}. "
                f"Label more{remedy and ', or '}{remedy}."
            )
