"""The messages, and what it costs a process to get through them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import psutil

from tamiz.lab.corpora import read_corpus

_LONG = 10_000
_RUNS = "a", " ", "\u0301", "😂"
_OF_ANY_MESSAGE = 100  # characters that it costs as much as
_USUAL = {"fast": 1_200_000, "default": 24_000}  # characters


class Cost(NamedTuple):
    seconds: float  # of processor time
    megabytes: float  # at the peak


Load = Callable[[int], list[str]]  # so many messages, all different
Interface = Callable[[list[str]], Cost]


def loads(corpora: Path) -> dict[str, Load]:
    """From test rows, which nothing was tuned on, and a few of them offensive."""
    tests = (read_corpus(name, corpora) for name in ("goemotions", "offendes", "tatoeba-ca"))
    texts = [row.text for rows in tests for row in [r for r in rows if r.split == "test"][:3_000]]
    Random(0).shuffle(texts)

    def numbered(make: Callable[[int], str], most: int | None = None) -> Load:
        return lambda count: [f"{at} {make(at)}"[:most] for at in range(count)]

    def long(at: int) -> str:
        return " ".join(islice(cycle(texts), start := at * 97 % len(texts), start + 400))

    return {
        "20 characters": numbered(lambda at: texts[at % len(texts)], 20),
        "ordinary": numbered(lambda at: texts[at % len(texts)]),
        "10,000 characters": numbered(long, _LONG),
        "10,000, of one run": numbered(lambda at: _RUNS[at % len(_RUNS)] * _LONG, _LONG),
    }


def usual_count(load: Load, model: str) -> int:
    """So that each load is about as much work."""
    mean = sum(map(len, load(200))) / 200
    return max(int(float(f"{_USUAL[model] / (mean + _OF_ANY_MESSAGE):.1g}")), len(_RUNS))


def peak_of(pid: int) -> float:
    with suppress(OSError, TypeError):  # It has just ended.
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1e3
    return 0


@contextmanager
def metered(pid: int) -> Iterator[list[Cost]]:
    """What a running process and its children spend meanwhile, as the list's one item."""
    processes, found = [parent := psutil.Process(pid), *parent.children(recursive=True)], []

    def spent() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    for process in processes:
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # which resets its peak
    before = spent()
    yield found
    found.append(Cost(spent() - before, sum(peak_of(process.pid) for process in processes)))
