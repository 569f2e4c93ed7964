"""What training text says about words, for the lexicon's sake."""

import re
from collections import Counter
from collections.abc import Iterable

from tamiz.detect.bundle import SCORE
from tamiz.lab.examples import Example

_WORD = re.compile(r"[^\W\d_]+(?:·[^\W\d_]+)*")
_COMMON_WORDS = 30_000
_HARMLESS_USES = 3


def _count(texts: Iterable[str]) -> Counter[str]:
    return Counter(word for text in texts for word in _WORD.findall(text.lower()))


def common_words(texts: Iterable[str]) -> set[str]:
    """Less those that only drag out a far commoner one, as «youu» does."""
    uses = _count(texts)
    return {
        word
        for word, count in uses.most_common(_COMMON_WORDS)
        if not (word[-2:] == word[-1] * 2 and uses[word.rstrip(word[-1]) + word[-1]] > 100 * count)
    }


def innocent_words(labelled: Iterable[Example], clean: Iterable[str]) -> set[str]:
    """The words of clean text, and those that turn up repeatedly and only in harmless messages."""
    by_verdict: dict[bool, list[str]] = {True: [], False: []}
    for text, truth, *_ in labelled:
        by_verdict[bool(truth.get(SCORE, True) or truth.get("obscene"))].append(text)
    rude, harmless = _count(by_verdict[True]), _count(by_verdict[False])
    repeated = {word for word, uses in harmless.items() if uses >= _HARMLESS_USES}
    return repeated.difference(rude).union(_count(clean))
