"""The base model's subword vocabulary, respelled as the normaliser writes, and pruned."""

import json
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from tokenizers import Tokenizer, models, pre_tokenizers

from tamiz.features.pieces import UNKNOWN
from tamiz.text.lexicon import ALPHABET

_WORD_START = "▁"
_SPECIAL = ("<s>", "</s>", "<unk>")
_LETTERS = frozenset(ALPHABET)
_SIGNS = frozenset("@/0.,!?\"'")


class Piece(NamedTuple):
    text: str
    log_chance: float
    row: int  # of the embeddings that it reads


def respelled(base: Tokenizer) -> list[Piece]:
    """«▁También» becomes «▁tambien», so that unaccented text keeps what the base model knows."""
    known = json.loads(base.to_str())["model"]["vocab"]
    pieces = {text: Piece(text, 0, base.token_to_id(text) or 0) for text in _SPECIAL}
    for row, (text, log_chance) in sorted(enumerate(known), key=lambda item: -item[1][1]):
        bare = text.removeprefix(_WORD_START)
        folded = "".join(map(_fold, bare.lower()))
        if bare in _SIGNS or (len(bare) == 1 and unicodedata.category(bare) == "So"):
            text = _WORD_START + bare  # A sign or an emoji is always a token of its own.
        elif _LETTERS.issuperset(folded):
            text = text.removesuffix(bare) + folded
        else:
            continue
        pieces.setdefault(text, Piece(text, log_chance, row))
    return list(pieces.values())


def most_used(pieces: list[Piece], uses: Iterable[int], size: int) -> list[int]:
    """Which pieces to keep: those that any word can be spelled with, then the most used."""
    needed = [len(p.text.removeprefix(_WORD_START)) < 2 or p.text in _SPECIAL for p in pieces]
    worth = list(zip(needed, uses, (piece.log_chance for piece in pieces), strict=True))
    return sorted(sorted(range(len(pieces)), key=worth.__getitem__, reverse=True)[:size])


def tokenizer_of(pieces: Iterable[Piece]) -> Tokenizer:
    tokenizer = Tokenizer(models.Unigram([(p.text, p.log_chance) for p in pieces], UNKNOWN))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(_WORD_START)
    return tokenizer


def _fold(letter: str) -> str:
    return letter if letter in _LETTERS else unicodedata.normalize("NFD", letter)[0]
