"""The featurisers that hold a vocabulary, and read passages: `terms` and `pieces`."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import count, repeat
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tamiz.compiled import Doubles, Ints
from tamiz.features import spacy_words
from tamiz.features.passages import Passage
from tamiz.features.rows import Rows
from tamiz.features.term_kinds import Reading, needs_tags, terms_of

if TYPE_CHECKING:
    from tokenizers import Tokenizer

TERMS, PIECES = "terms", "pieces"
VOCABULARY_FILE = "vocabulary.json"
PADDING, UNKNOWN, FIRST_TERM = range(3)
MOST_PIECES = 512

# «labels» is for networks: each term's number, in order, those that are unknown too.
Weighting = Literal["counts", "binary", "tfidf", "binary_tfidf", "labels"]

_MENTION_OR_LINK = re.compile(r"(?P<mention>@\w+)|https?://\S+")


class Terms:
    """With TF-IDF, rows are divided by their length, and the head holds each term's `idf`."""

    def __init__(
        self,
        vocabulary: bytes,
        weighting: Weighting,
        reading: Mapping[str, Any],
        idf: Doubles | None = None,
    ) -> None:
        numbers, listed = count(FIRST_TERM), json.loads(vocabulary)
        self.known: dict[str, dict[str, int]] = {
            kind: dict(zip(terms, numbers, strict=False)) for kind, terms in listed.items()
        }
        self.columns, self.idf = next(numbers), idf
        self._weighting, self._reading = weighting, Reading(**reading)
        if idf is not None and len(idf) != self.columns:
            raise ValueError("the vocabulary and its weights differ in size")
        if any(map(needs_tags, listed)):
            spacy_words.pipeline(self._reading.language, True)  # to fail now, if it is missing

    def __call__(self, passages: Sequence[Passage], firsts: Ints) -> Rows:
        columns, owners, counts = list[int](), list[int](), []
        for passage in passages:
            before, found = len(columns), terms_of(passage, self.known, self._reading)
            for known, (terms, tokens) in zip(self.known.values(), found, strict=True):
                columns += map(known.get, terms, repeat(UNKNOWN))
                owners += tokens
            counts.append(len(columns) - before)
        rows, indices = np.repeat(np.arange(len(passages)), counts), np.array(columns, np.int32)
        kept, values = np.arange(len(rows)), np.ones(len(passages))
        if self._weighting != "labels":
            kept = np.flatnonzero(indices != UNKNOWN)
        if self._weighting not in ("labels", "counts"):
            cells = rows[kept] * self.columns + indices[kept]
            _, places, repeats = np.unique(cells, return_index=True, return_counts=True)
            once = kept[places]
            if self._weighting.startswith("binary"):
                kept, repeats = np.sort(once), np.ones_like(repeats)
            if self.idf is not None:
                squares = (repeats * self.idf[indices[once]]) ** 2
                values = np.maximum(np.bincount(rows[once], squares, len(passages)), 1) ** -0.5
        return _rows(rows[kept], indices[kept], np.array(owners, np.int32)[kept], firsts, values)


class Pieces:
    """A pretrained transformer's own tokenizer, with a short symbol for each mention and link."""

    def __init__(self, vocabulary: bytes) -> None:
        self._tokenizer = read_tokenizer(vocabulary)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_PIECES)
        self.columns: int = self._tokenizer.get_vocab_size()

    def __call__(self, passages: Sequence[Passage], firsts: Ints) -> Rows:
        ids = [self._tokenizer.encode(_plain(p.text)).ids if p.text else [] for p in passages]
        rows = np.repeat(np.arange(len(ids)), list(map(len, ids)))
        indices = np.array([piece for pieces in ids for piece in pieces], np.int32)
        return _rows(rows, indices, np.zeros_like(indices), firsts, np.ones(len(ids)))


def read_tokenizer(vocabulary: bytes) -> "Tokenizer":
    """Raises ValueError if it is not one."""
    from tokenizers import Tokenizer  # which the ensemble does without

    try:
        return Tokenizer.from_buffer(vocabulary)
    except Exception as error:  # It has no narrower one.
        raise ValueError(str(error)) from error


def _plain(text: str) -> str:
    return " ".join(_MENTION_OR_LINK.sub(lambda m: "@" if m["mention"] else "http", text).split())


def _rows(rows: Any, indices: Ints, owners: Ints, firsts: Ints, values: Doubles) -> Rows:
    indptr = np.searchsorted(rows, np.arange(len(values) + 1)).astype(np.int32)
    return Rows(indptr, indices, owners + firsts[rows], values.astype(np.float32))
