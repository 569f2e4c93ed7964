"""Messages to tokens: fold, split, look up, respell, write, classify."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tamiz.compiled import Codes, Ints, Longs, kernel
from tamiz.text.folding import fold
from tamiz.text.lexicon import Lexicon
from tamiz.text.lookup import classify, look_up
from tamiz.text.respelling import respell
from tamiz.text.splitting import split
from tamiz.text.tokens import Tokens
from tamiz.text.writing import ready_words, write


@dataclass(frozen=True)
class Normaliser:
    row_of: NDArray[np.uint16]
    readings: Ints
    lexicon: Lexicon
    classes: Mapping[str, str | None]  # each word class, in order, and its label if it offends

    @cached_property
    def _words(self) -> Longs:
        return ready_words(self.lexicon.entries, self.lexicon.spellings)

    def __call__(self, texts: Sequence[str]) -> Tokens:
        codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
        lengths = np.fromiter(map(len, texts), np.int32, len(texts))
        return Tokens(
            *_normalised(codes, lengths, self.row_of, self.readings, self._words, *self.lexicon)
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        lexicon = {name: np.asarray(part) for name, part in self.lexicon._asdict().items()}
        return {"row_of": self.row_of, "readings": self.readings, **lexicon}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, NDArray[Any]], classes: Mapping[str, str | None]
    ) -> "Normaliser":
        index, nodes, entries, spellings, growth = (arrays[name] for name in Lexicon._fields)
        lexicon = Lexicon(index, nodes, entries, spellings.astype(np.uint8), growth.item())
        return cls(arrays["row_of"], arrays["readings"], lexicon, classes)


@kernel
def _normalised(
    codes: Codes,
    lengths: Ints,
    row_of: NDArray[np.uint16],
    readings: Ints,
    words: Longs,
    index: Longs,
    nodes: Ints,
    entries: Ints,
    spellings: Codes,
    growth: int,
) -> tuple[Codes, Longs, Ints]:
    folded, origins, bounds = fold(codes, lengths, row_of, readings)
    pieces, bounds = split(folded, bounds)
    look_up(pieces, index)
    pieces, bounds = respell(folded, pieces, bounds, nodes, entries)
    chars, table, bounds = write(folded, origins, pieces, bounds, entries, spellings, words, growth)
    classify(table, bounds, index, entries)
    return chars, table, bounds
