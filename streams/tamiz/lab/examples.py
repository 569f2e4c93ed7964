"""A labelled message."""

import string
import unicodedata
from collections.abc import Mapping
from hashlib import blake2b
from typing import Literal, NamedTuple

Split = Literal["train", "validation", "test"]
_VALIDATION_SHARE = 10  # one in
_SEPARATORS = (string.punctuation + string.whitespace).encode()


class Example(NamedTuple):
    text: str
    # `score` (should a moderator look?) and labels. What the source did not judge is absent.
    truth: Mapping[str, bool]
    split: Split = "train"


def fingerprint(text: str) -> bytes:
    """The same for texts that differ only in case, accents, spacing or punctuation."""
    letters = unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore")
    return letters.translate(None, _SEPARATORS) or text.encode("utf-8", "replace")


def bucket(text: str, buckets: int, purpose: str) -> int:
    """A stable draw, which keeps a text and its near copies on one side of any split."""
    key = purpose.encode() + fingerprint(text)
    return int.from_bytes(blake2b(key, digest_size=8).digest()) % buckets


def sliced(text: str, truth: Mapping[str, bool]) -> Example:
    """A row of a training split, a tenth of which is held out to calibrate and set thresholds."""
    held_out = bucket(text, _VALIDATION_SHARE, "validation") == 0
    return Example(text, truth, "validation" if held_out else "train")
