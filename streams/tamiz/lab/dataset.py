"""Examples as arrays: the rows that heads are fitted on and those that calibrate them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tamiz.compiled import Bools, Doubles
from tamiz.lab.examples import Corpora, Example, Marks, bucket, fingerprint
from tamiz.lab.recipe import Source
from tamiz.text.tokens import ORIGIN_END, ORIGIN_START, Tokens

UNJUDGED = -1.0


@dataclass(frozen=True)
class Dataset:
    texts: list[str]
    truth: Doubles  # a column an output: from 0 to 1, or UNJUDGED
    weights: Doubles
    sources: list[str]
    marks: list[Marks | None]
    passages: list[str]

    def of_sources(self, names: Iterable[str]) -> Bools:
        return np.isin(self.sources, list(names))

    @classmethod
    def of(
        cls, parts: Mapping[str, tuple[Sequence[Example], float]], outputs: Sequence[str]
    ) -> "Dataset":
        """From each source's examples and the weight of each of them."""
        rows = [(e, weight, name) for name, (examples, weight) in parts.items() for e in examples]
        truth = [[e.truth.get(output, UNJUDGED) for output in outputs] for e, _, _ in rows]
        return cls(
            [example.text for example, _, _ in rows],
            np.array(truth, np.float64).reshape(len(rows), len(outputs)),
            np.array([weight for _, weight, _ in rows], np.float64),
            [name for _, _, name in rows],
            [example.marks for example, _, _ in rows],
            [example.passage or example.text for example, _, _ in rows],
        )


def training_rows(
    corpora: Corpora, sources: Mapping[str, Source]
) -> dict[str, tuple[Sequence[Example], float]]:
    """The training examples, less any whose text is held out in some corpus."""
    held_out = {fingerprint(e.text) for c in corpora.values() for e in c if e.split != "train"}
    parts: dict[str, tuple[Sequence[Example], float]] = {}
    for name, examples in corpora.items():
        kept = [e for e in examples if e.split == "train" and fingerprint(e.text) not in held_out]
        parts[name] = sample(kept, sources[name].most), sources[name].weight
    return parts


def sample(examples: Iterable[Example], most: int | None) -> list[Example]:
    """In a shuffled order that is always the same."""
    return sorted(examples, key=lambda example: bucket(example.text, 1 << 32, "sample"))[:most]


def validation_rows(
    corpora: Corpora, sources: Mapping[str, Source]
) -> dict[str, tuple[Sequence[Example], float]]:
    """The validation examples, weighted so that each source has its share."""
    parts = {name: [e for e in c if e.split == "validation"] for name, c in corpora.items()}
    return {
        name: (examples, sources[name].share / len(examples))
        for name, examples in parts.items()
        if examples and sources[name].share
    }


def marked_tokens(marks: Sequence[Marks | None], tokens: Tokens) -> Doubles:
    """For each token, whether its message's marks touch it, or UNJUDGED."""
    marked = np.full(len(tokens.table), UNJUDGED)
    for spans, first, past in zip(marks, tokens.bounds[:-1], tokens.bounds[1:], strict=True):
        if spans is not None:
            rows, found = tokens.table[first:past], marked[first:past]
            found[:] = 0
            for start, end in spans:
                found[(rows[:, ORIGIN_START] < end) & (rows[:, ORIGIN_END] > start)] = 1
    return marked
