"""Each phase varies one thing, and the best by F1 on the validation rows go on to the next."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from tamiz.errors import TrainingError
from tamiz.features.term_kinds import SUBWORDS
from tamiz.lab.composed.featurising import NoTermsError
from tamiz.lab.composed.schema import FASTTEXT, WORD2VEC
from tamiz.lab.experiment.trials import Bench, Setup
from tamiz.lab.recipe_files import merged, read_recipe, with_members

TITLES = {
    1: "Models, features and encodings",
    2: "Word vectors",
    3: "TF-IDF",
    4: "Class weights",
    5: "Learning curves",
    6: "Forward selection of features",
    7: "Stacking, on the test rows",
}
CURVES = 5

_GROWING = ("words:1", "special", "chars:3", "tags:3")
_CANDIDATES = ("chars:1", "chars:3", "chars:5", "words:1", "words:2", "words:3", "special")
_SEQUENTIAL = ("cnn", "lstm", "cnn-lstm", "cnn-gru")
_WORTH_A_FEATURE = 0.002  # of F1
_CLASS_WEIGHT = 4


class Phases:
    def __init__(self, bench: Bench, epochs: int | None) -> None:
        self._bench, self._epochs = bench, epochs

    def run(self) -> None:
        classic = self._first(["regression", "forest"], "counts")
        feed_forward = self._first(["feed-forward"], "counts")
        encoded = self._first(_SEQUENTIAL, "labels")
        vectors = {WORD2VEC: "words:1", FASTTEXT: SUBWORDS}
        embedded, _ = self._best(
            2, (Setup(m, (vectors[kind],), "labels", kind) for m in _SEQUENTIAL for kind in vectors)
        )
        bags = [
            self._best(3, [s, replace(s, weighting="tfidf")])[0] for s in (classic, feed_forward)
        ]
        finalists = [
            self._best(4, [setup, replace(setup, class_weight=_CLASS_WEIGHT)])[0]
            for setup in (*bags, encoded, embedded)
        ]
        for setup in finalists:
            self._curve(setup)
        finalists[:2] = map(self._selected, finalists[:2])
        self._stack(
            dict(zip(["classic", "feed-forward", "encoded", "embedded"], finalists, strict=True))
        )

    def _best(self, phase: int, setups: Iterable[Setup]) -> tuple[Setup, float]:
        f1s = dict.fromkeys(setups, -1.0)
        for setup in f1s:
            with suppress(NoTermsError):
                f1s[setup] = self._bench.run(phase, setup.table(self._epochs)).f1
        return max(f1s.items(), key=lambda item: item[1])

    def _first(self, models: Iterable[str], weighting: str) -> Setup:
        sizes = range(1, len(_GROWING) + 1)
        best, f1 = self._best(1, (Setup(m, _GROWING[:n], weighting) for m in models for n in sizes))
        without, its_f1 = self._best(1, [replace(best, keep_stop_words=False)])
        return without if its_f1 > f1 else best

    def _curve(self, setup: Setup) -> None:
        rows = self._bench.run(CURVES, setup.table(self._epochs)).rows
        for part in (2, 4, 8):
            with suppress(TrainingError):  # So few rows may have too little abuse.
                self._bench.run(CURVES, replace(setup, rows=rows // part).table(self._epochs))

    def _selected(self, setup: Setup) -> Setup:
        chosen, so_far = replace(setup, terms=()), -1.0
        while others := [term for term in _CANDIDATES if term not in chosen.terms]:
            best, f1 = self._best(6, (replace(chosen, terms=(*chosen.terms, t)) for t in others))
            if f1 < so_far + _WORTH_A_FEATURE:
                break
            chosen, so_far = best, f1
        return chosen

    def _stack(self, finalists: dict[str, Setup]) -> None:
        tables = {name: setup.table(self._epochs) for name, setup in finalists.items()}
        for name, table in tables.items():
            self._bench.run(7, table, name)
        for name in ("tree-stack", "network-stack"):
            stacker = read_recipe(f"urrutia/{name}")["heads"]["stacker"]
            heads = {"stacker": merged(stacker, {"reads": list(tables)})}
            self._bench.run(7, with_members({"about": name, "heads": heads}, tables), name)
