"""A window as a transformer reads it: subword pieces, each with its word's class."""

from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from tamiz.compiled import Longs
from tamiz.text.tokens import CLASS, Tokens

OPENING, CLOSING, UNKNOWN = range(3)  # the first pieces of every vocabulary
NO_TOKEN = -1

_PIECES_A_WORD = 5  # so that no word crowds out the others, and a window always fits
_LETTERS_A_WORD = 40
MOST_TOKENS = 510 // _PIECES_A_WORD  # of a window, as BERT has 512 places


class Pieces(NamedTuple):
    ids: Longs
    classes: Longs
    owners: Longs  # the token that each piece comes from, counted from the window's first


def pieces_of(tokenizer: Tokenizer, tokens: Tokens, first: int, past: int) -> Pieces:
    words = [word[:_LETTERS_A_WORD] for word in tokens.between(first, past)]
    encoding = tokenizer.encode(words, is_pretokenized=True)
    ids, owners = np.array(encoding.ids, np.int64), np.array(encoding.word_ids, np.int64)
    kept = np.arange(len(owners)) - np.searchsorted(owners, owners) < _PIECES_A_WORD
    ids, owners = ids[kept], owners[kept]
    return Pieces(
        np.concatenate(([OPENING], ids, [CLOSING])),
        np.concatenate(([0], tokens.table[first + owners, CLASS], [0])),
        np.concatenate(([NO_TOKEN], owners, [NO_TOKEN])),
    )
