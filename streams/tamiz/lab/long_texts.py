"""Long texts made of short ones, for setting and testing what length does to a verdict."""

from collections.abc import Sequence
from random import Random

LONG = 5_000  # characters


def long_text(sentences: Sequence[str], random: Random, hidden: str = "") -> str:
    """Sentences drawn at random, with `hidden` among them."""
    parts: list[str] = []
    size = len(hidden)
    while size < LONG:
        parts.append(random.choice(sentences))
        size += len(parts[-1]) + 1
    if hidden:
        parts.insert(random.randrange(len(parts) + 1), hidden + "." * hidden[-1].isalnum())
    return " ".join(parts)
