"""A labelled message."""

import string
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Literal, NamedTuple

import numpy as np

from tamiz.compiled import Longs
from tamiz.detect.spans import ABUSE
from tamiz.vocabulary import TOPICS

LABELS = (*ABUSE, "severe", "obscene", "targeted", "aggressive")
CONCERN = "concern"  # any of the topics, for the recipes that ask only that

Marks = Sequence[tuple[int, int]]  # code points, the end exclusive
Split = Literal["train", "validation", "test"]
_VALIDATION_SHARE = 10  # one in
_SEPARATORS = (string.punctuation + string.whitespace).encode()


class Example(NamedTuple):
    text: str
    # `score` (should a moderator look?), labels and topics. What the source did not judge is
    # absent, and what its label only makes likely is a chance between 0 and 1.
    truth: Mapping[str, float]
    split: Split = "train"
    marks: Marks | None = None  # the offending words, if the source says which they are
    passage: str = ""  # what it shares with its near twins, which must stay on its side of a split


Corpora = Mapping[str, Sequence[Example]]  # by name


def fingerprint(text: str) -> bytes:
    """The same for texts that differ only in case, accents, spacing or punctuation."""
    letters = unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore")
    return letters.translate(None, _SEPARATORS) or text.encode("utf-8", "replace")


def bucket(text: str, buckets: int, purpose: str) -> int:
    """A stable draw, which keeps a text and its near copies on one side of any split."""
    key = purpose.encode() + fingerprint(text)
    return int.from_bytes(blake2b(key, digest_size=8).digest()) % buckets


def folds_of(passages: Iterable[str], count: int, purpose: str = "fold") -> Longs:
    return np.array([bucket(passage, count, purpose) for passage in passages])


def is_held_out(key: str) -> bool:
    """A tenth of a training split is held out, to calibrate and set thresholds."""
    return bucket(key, _VALIDATION_SHARE, "validation") == 0


def is_for_testing(text: str) -> bool:
    """A tenth of a source that has no test split of its own."""
    return bucket(text, 10, "test") == 0


def with_concern(example: Example) -> Example:
    if not all(topic in example.truth for topic in TOPICS):
        return example
    return example._replace(truth={**example.truth, CONCERN: max(example.truth[t] for t in TOPICS)})


def sliced(text: str, truth: Mapping[str, float]) -> Example:
    return Example(text, truth, "validation" if is_held_out(text) else "train")
