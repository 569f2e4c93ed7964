"""A window as a transformer reads it: subword pieces, each with its word's class."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from tamiz.compiled import Longs
from tamiz.text.tokens import CLASS, Tokens

OPENING, CLOSING, UNKNOWN = range(3)  # the first pieces of every vocabulary
NO_TOKEN = -1

_PIECES_A_WORD = 5  # so that no word crowds out the others, and a window always fits
_LETTERS_A_WORD = 40
_WORDS_KEPT = 20_000
MOST_TOKENS = 510 // _PIECES_A_WORD  # of a window, as BERT has 512 places


class Pieces(NamedTuple):
    ids: Longs
    classes: Longs
    owners: Longs  # the token that each piece comes from, counted from the window's first


def pieces_of(tokenizer: Tokenizer, tokens: Tokens, first: int, past: int) -> Pieces:
    pieces, classes = [(OPENING, 0, NO_TOKEN)], tokens.table[first:past, CLASS].tolist()
    for at, word in enumerate(tokens.between(first, past)):
        pieces += [(piece, classes[at], at) for piece in _cut(tokenizer, word[:_LETTERS_A_WORD])]
    return Pieces(*np.array([*pieces, (CLOSING, 0, NO_TOKEN)], np.int64).T.copy())


@lru_cache(_WORDS_KEPT)
def _cut(tokenizer: Tokenizer, word: str) -> tuple[int, ...]:
    return tuple(tokenizer.encode([word], is_pretokenized=True).ids[:_PIECES_A_WORD])
