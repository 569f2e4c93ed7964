"""A window as it was written, for the featurisers that read words as strings."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from tamiz.compiled import Ints
from tamiz.features import spacy_words
from tamiz.text.tokens import (
    CHARGED,
    CLASS,
    FLAGS,
    ORIGIN_END,
    ORIGIN_START,
    PUNCTUATION,
    STOP,
    WORD,
    Tokens,
)

Splitter = Literal["spacy", "normaliser"]

# spaCy's tokenizer takes quadratic time over a run with no space.
_OVERLONG_RUN = re.compile(r"(\S{199})\S")
_HASHTAG = re.compile(r"#\w+")


class Word(NamedTuple):
    text: str  # in lower case
    token: int  # the normaliser's, counted from the passage's first
    shape: int  # WORD, MENTION, LINK, NUMBER, EMOJI or PUNCTUATION
    tag: str = ""  # its part of speech


@dataclass
class Passage:
    text: str
    # These have an item for each of the normaliser's tokens.
    normalised: list[str]
    classes: list[int]
    is_charged: list[bool]
    starts: list[int]  # in `text`
    _split: dict[tuple[str, bool], list[Word]] = field(default_factory=dict)

    def words(self, splitter: Splitter, language: str, *, tagged: bool = False) -> list[Word]:
        if splitter == "normaliser" and not tagged:
            shapes = map(_shape_of_class, self.classes)
            return list(map(Word, self.normalised, range(len(self.classes)), shapes))
        if (language, tagged) not in self._split:
            self._split[language, tagged] = [
                Word(text, self.token_at(start), shape, tag)
                for text, start, shape, tag in spacy_words.split(self.text, language, tagged)
            ]
        return self._split[language, tagged]

    def token_at(self, offset: int) -> int:
        return max(bisect_right(self.starts, offset) - 1, 0)

    def in_hashtags(self) -> set[int]:
        return {
            token
            for tag in _HASHTAG.finditer(self.text)
            for token in range(
                bisect_right(self.starts, tag.start() - 1), bisect_right(self.starts, tag.end() - 1)
            )
        }


def passages_of(texts: Sequence[str], tokens: Tokens, ranges: Ints, bounds: Ints) -> list[Passage]:
    """Message i has the ranges of tokens bounds[i]:bounds[i + 1]."""
    passages = []
    messages = np.repeat(np.arange(len(texts)), np.diff(bounds)).tolist()
    for message, (first, past) in zip(messages, ranges.tolist(), strict=True):
        table, text = tokens.table[first:past], texts[message]
        start = table[0, ORIGIN_START] if tokens.bounds[message] < first < past else 0
        end = table[-1, ORIGIN_END] if first < past < tokens.bounds[message + 1] else len(text)
        # Neither spaCy nor a transformer's tokenizer takes half of a surrogate pair.
        text = text[start:end].encode("utf-8", "replace").decode() if first < past else ""
        passages.append(
            Passage(
                _OVERLONG_RUN.sub(r"\1 ", text),
                tokens.between(first, past),
                table[:, CLASS].tolist(),
                (table[:, FLAGS] & CHARGED != 0).tolist(),
                (table[:, ORIGIN_START] - start).tolist(),
            )
        )
    return passages


def _shape_of_class(word_class: int) -> int:
    return WORD if word_class > PUNCTUATION else PUNCTUATION if word_class >= STOP else word_class
