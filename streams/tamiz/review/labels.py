"""A case's labels or topics, as the bits of one number."""

from collections.abc import Iterable
from functools import cache

from tamiz.vocabulary import FLAG_LABELS, TOPICS

# Stored, so a new name goes at the end.
_IN_STORED_ORDER = (
    *("insult", "threat", "identity_hate", "sexual_harassment", "severe", "obscene", "targeted"),
    *("aggressive", "listed_word", "distress", "violence", "sexual", "substances"),
)
BIT = {name: 1 << place for place, name in enumerate(_IN_STORED_ORDER)}
COMBINATIONS = 1 << len(BIT)


def bits_of(names: Iterable[str]) -> int:
    return sum({BIT.get(name, 0) for name in names})


@cache
def names_of(bits: int) -> tuple[str, ...]:
    """The gravest first."""
    return tuple(name for name in (*FLAG_LABELS, *TOPICS) if bits & BIT[name])


URGENT = bits_of(["severe", "threat", "distress"])
