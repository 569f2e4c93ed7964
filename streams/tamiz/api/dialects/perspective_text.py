"""What Perspective says of a text beside its scores: its sentences and its language."""

import asyncio
import re
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tamiz.detect.detector import Detector
from tamiz.text.tokens import CLASS, ENDS_SENTENCE, EXCLAMATION, FLAGS, ORIGIN_END, QUESTION, STOP

SUPPORTED = ("es", "ca", "en")

_CLOSING = [STOP, EXCLAMATION, QUESTION]
_VISIBLE = re.compile(r"\S")
_MOST_SENTENCES = 500  # Past this, neighbours share a span.
_SAMPLE = 1_000  # characters
# Chat is short and badly spelled, so a text is foreign only if ours are this unlikely together.
_RULED_OUT = 0.001
_NO_LANGUAGE = "zxx"  # as for emoji and figures


class Sentence(NamedTuple):
    text: str
    begin: int  # in UTF-16 code units
    end: int


def sentences(detector: Detector, text: str) -> list[Sentence]:
    """As the model cuts them. They cover the whole text, each with the space that follows it."""
    table = detector.pipeline.normaliser([text]).table
    is_last = (table[:-1, FLAGS] & ENDS_SENTENCE != 0) & ~np.isin(table[1:, CLASS], _CLOSING)
    ends = table[:-1, ORIGIN_END][is_last].tolist()
    ends = ends[:: len(ends) // _MOST_SENTENCES + 1]
    cuts = sorted({word.start() for end in ends if (word := _VISIBLE.search(text, end))} - {0})
    found, begin = [], 0
    for start, past in pairwise([0, *cuts, len(text)]):
        end = begin + len(text[start:past].encode("utf-16-le")) // 2
        found.append(Sentence(text[start:past], begin, begin := end))
    return found


async def detected(text: str, *, is_understood: bool = False) -> str:
    """The likeliest supported language, unless the text is plainly in another."""
    loading = _identifier()
    if not loading.done():
        await asyncio.shield(asyncio.wrap_future(loading))
    identifier, sample = loading.result(), text[:_SAMPLE]
    if (likeliest := str(identifier.classify(sample)[0])) in SUPPORTED:
        return likeliest
    chances: dict[str, float] = dict(identifier.rank(sample))
    is_foreign = sum(chances[name] for name in SUPPORTED) < _RULED_OUT and likeliest != _NO_LANGUAGE
    return (
        likeliest if is_foreign and not is_understood else max(SUPPORTED, key=chances.__getitem__)
    )


@cache
def _identifier() -> Future[Any]:
    """It takes half a second and 80 MB, which a server with no Perspective client is spared."""

    def load() -> Any:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

        return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)

    loading = (thread := ThreadPoolExecutor(1, "languages")).submit(load)
    thread.shutdown(wait=False)
    return loading
