"""One model of the experiment: trained and measured once, and then read back from its file."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tamiz.detect.detector import Detector
from tamiz.errors import TrainingError
from tamiz.lab import evaluation
from tamiz.lab.composed.fitting import compose
from tamiz.lab.composed.material import Shelf
from tamiz.lab.composed.saving import save_composed
from tamiz.lab.composed.schema import Composition
from tamiz.lab.dataset import sample
from tamiz.lab.examples import Corpora, Example, Split
from tamiz.lab.output_folder import drafted
from tamiz.lab.recipe_files import Table, merged, read_recipe, validated
from tamiz.text.normaliser import Normaliser

_MOST_TO_MEASURE = 2_000  # validation rows


@dataclass(frozen=True)
class Setup:
    model: str  # a recipe of the thesis, whose features and weights these replace
    terms: tuple[str, ...]
    weighting: str = "counts"
    vectors: str | None = None
    class_weight: float = 1
    keep_stop_words: bool = True
    rows: int | None = None

    def table(self, epochs: int | None) -> Table:
        shipped = read_recipe(f"urrutia/{self.model}")
        names = "terms", "weighting", "vectors", "keep_stop_words"
        head: Table = {"class_weight": self.class_weight}
        if epochs and shipped["heads"]["model"]["learner"] == "network":
            head["epochs"] = epochs
        features = {name: getattr(self, name) for name in names}
        own = {"about": self.described(), "features": {"terms": features}, "heads": {"model": head}}
        return merged(shipped, own, {"most": self.rows} if self.rows else {})

    def described(self) -> str:
        details = [
            " + ".join(self.terms),
            self.vectors or self.weighting,
            f"class weight {self.class_weight:g}" * (self.class_weight != 1),
            "no stop words" * (not self.keep_stop_words),
            f"{self.rows or 0:,} rows" * bool(self.rows),
        ]
        return f"{self.model}: {', '.join(filter(None, details))}"


class Result(NamedTuple):
    phase: int
    name: str
    rows: int  # that it learned from
    precision: float
    recall: float
    f1: float
    auc: float
    seconds: float


class Bench:
    """`shared` goes into every recipe."""

    def __init__(
        self,
        corpora: Corpora,
        normaliser: Normaliser,
        shared: Table,
        folder: Path,
        on_result: Callable[[Result], None],
    ) -> None:
        self._shelf, self._folder, self._on_result = Shelf(corpora, normaliser), folder, on_result
        # As in the thesis, no threshold is tuned, or class weights would have nothing to show.
        self._shared = {"outputs": [], "threshold": "own", **shared}
        every = [row for rows in corpora.values() for row in evaluation.judged(rows)]
        self._rows: dict[Split, list[Example]] = {
            "validation": sample((r for r in every if r.split == "validation"), _MOST_TO_MEASURE),
            "test": [row for row in every if row.split == "test"],
        }
        for split, rows in self._rows.items():
            if len({row.truth["score"] for row in rows}) < 2:
                raise TrainingError(
                    f"The {split} rows lack offensive or harmless messages. Give more rows, or a "
                    "corpus that has a test split."
                )
        lexicon = [np.ascontiguousarray(array).data for array in normaliser.arrays().values()]
        self._digest = sha256(b"".join([json.dumps(corpora).encode(), *lexicon])).hexdigest()
        (folder / "trials").mkdir(parents=True, exist_ok=True)

    def run(self, phase: int, table: Table, keep_as: str | None = None) -> Result:
        """One that is kept is saved as a model, and measured on the test rows."""
        recipe = validated(
            merged(table, self._shared, {"most": table.get("most") or self._shared["most"]}),
            table["about"],
        )
        assert isinstance(recipe, Composition)
        plan = json.dumps([self._digest, recipe.model_dump(mode="json"), keep_as])
        path = self._folder / "trials" / f"{sha256(plan.encode()).hexdigest()[:16]}.json"
        if keep_as:  # Beside its model, which a run with other options replaces.
            path = self._folder / "models" / keep_as / f"trial-{path.name}"
        if not path.exists():
            (draft := self._folder / "trial.part").write_text(
                json.dumps(self._measure(recipe, keep_as))
            )
            draft.replace(path)
        self._on_result(result := Result(phase, recipe.about, **json.loads(path.read_bytes())))
        return result

    def _measure(self, recipe: Composition, keep_as: str | None) -> dict[str, float]:
        started, material = time.monotonic(), self._shelf.material(recipe)
        bundle, _ = compose(keep_as or "trial", recipe, material)
        found = {"rows": len(material.training.truth), "seconds": time.monotonic() - started}
        if keep_as:
            for stale in (folder := self._folder / "models" / keep_as).glob("trial-*.json"):
                stale.unlink()
            with drafted(folder) as draft:
                save_composed(draft, bundle, recipe, material)
        rows = self._rows["test" if keep_as else "validation"]
        figures = evaluation.score(Detector(bundle), rows).figures()
        return found | {name: figures[name] or 0 for name in ("precision", "recall", "f1", "auc")}
