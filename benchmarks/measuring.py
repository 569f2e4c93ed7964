"""What the benchmarks share: their messages, timing, and pinning to a core."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import median

from tamiz import Detector
from tamiz.lab.corpora import read_corpus

CORES = sorted(os.sched_getaffinity(0))
_ROUNDS = 5
_CHAT, _CHAT_ROWS = ("offendes", "goemotions", "tatoeba-es", "tatoeba-ca"), 1_500


def seconds(*actions: Callable[[], object], rounds: int = _ROUNDS) -> list[float]:
    """The median time of each action, taken in turns so that all meet the same noise."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds + 1):
        for taken, action in zip(times, actions, strict=True):
            start = time.perf_counter()
            action()
            taken.append(time.perf_counter() - start)
    return [median(taken[1:]) for taken in times]


@contextmanager
def one_core(core: int = CORES[-1]) -> Iterator[None]:
    """For this thread, and for the threads and processes that it starts."""
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES)


def compare(what: str, ours: float, peer_name: str, peer: float) -> None:
    print(f"{what}: {ours:,.0f}/s; {peer_name}: {peer:,.0f}/s; ratio {ours / peer:.2f}")


def chat(corpora: Path) -> list[str]:
    """Distinct test messages of 40 to 80 characters, of which 2% are offensive."""
    rows = [
        row
        for name in _CHAT
        for row in [
            e for e in read_corpus(name, corpora) if e.split == "test" and 40 <= len(e.text) <= 80
        ][:_CHAT_ROWS]
    ]
    harmless = sorted({row.text for row in rows if row.truth.get("score") == 0})
    offensive = sorted({row.text for row in rows if row.truth.get("score") == 1})
    texts = harmless + Random(0).sample(offensive, len(harmless) // 49)
    return Random(0).sample(texts, len(texts))


def heated_chat(corpora: Path, detector: Detector) -> list[str]:
    """The same, with flagged ones repeated until they are 5%."""
    texts = chat(corpora)
    verdicts = list(zip(texts, detector.score_many(texts).flagged, strict=True))
    calm, flagged = ([text for text, is_ in verdicts if is_ == kind] for kind in (False, True))
    texts = calm + Random(0).choices(flagged, k=len(calm) // 19)
    return Random(0).sample(texts, len(texts))
