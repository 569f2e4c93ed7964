"""The table itself."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import NamedTuple

from interfaces import commands, services
from interfaces.loads import Cost, Interface, Load, loads, usual_count
from tamiz import Detector

Opener = Callable[[], AbstractContextManager[Interface]]

_MODELS = "fast", "default"
_PEER, _BARE_LOOP = "alt-profanity-check", "a bare Kafka loop"
_FEWEST_TO_TRAIN_ON = 40
_TICKS_S, _NOISE_OF_START = 0.04, 0.15  # A shorter time gives only a bound on the rate.


class Line(NamedTuple):
    name: str
    model: str
    opened: Opener
    baseline: str
    count: Callable[[int], int] = int  # of messages, from the usual one for its model


def _command(cost: Callable[..., Cost], *arguments: str) -> Opener:
    return lambda: nullcontext(partial(cost, *arguments))


_BASELINES: dict[str, Opener] = {
    _PEER: _command(commands.one_off, "peer", ""),
    f"{_PEER}, served": partial(services.api, None),
    _BARE_LOOP: partial(services.consumer, "bare"),
    "a bare pymongo loop": partial(services.capture, is_bare=True),
    "the thesis's recipe": _command(commands.one_off, "thesis", ""),
}


def _lines() -> Iterator[Line]:
    for model in _MODELS:
        fewer = 10 if model == "fast" else 1
        yield Line("Python", model, _command(commands.one_off, "tamiz", model), _PEER)
        yield Line("check", model, _command(commands.check, model), _PEER, lambda _: 1)
        # How a file is read does not depend on the model.
        for suffix in ("jsonl", "csv", "tsv", "txt", "parquet", "xlsx")[:fewer]:
            yield Line(f"score .{suffix}", model, _command(commands.score, suffix, model), _PEER)
        yield Line("worker", model, partial(services.consumer, model), _BARE_LOOP)
        yield Line("replay", model, _command(commands.replay, model), _BARE_LOOP)
        served = partial(services.api, model)
        yield Line("API", model, served, f"{_PEER}, served", lambda n, by=fewer: n // by)
        yield Line(
            "train",
            model,
            _command(commands.train, model),
            "the thesis's recipe",
            lambda n, by=fewer: max(n // by, _FEWEST_TO_TRAIN_ON),
        )
    yield Line("capture", "", partial(services.capture, is_bare=False), "a bare pymongo loop")
    yield Line("archive", "", partial(services.consumer, "archive"), _BARE_LOOP)
    yield Line("dashboard", "", services.dashboard, _BARE_LOOP, lambda n: n // 4)


def interfaces(_: Detector, corpora: Path) -> None:
    """TAMIZ_BENCHMARK_INTERFACES chooses some, as in `score*fast`."""
    every, baselines = loads(corpora), dict[str, list[str]]()
    print("| interface | messages | count | s | s at 10× | MB | messages/s | beside | its rate |")
    print("|---|---|--:|--:|--:|--:|--:|---|--:|")
    for line in _lines():
        name = f"{line.name}, {line.model}".removesuffix(", ")
        if not fnmatch(name, os.environ.get("TAMIZ_BENCHMARK_INTERFACES", "*")):
            continue
        counts = [line.count(usual_count(load, line.model or "fast")) for load in every.values()]
        is_single = line.name == "check"
        if (key := f"{line.baseline} {is_single}") not in baselines:
            found = _measured(_BASELINES[line.baseline], every, counts, is_single, (10,))
            baselines[key] = [rate for _, rate in found]
        found = _measured(line.opened, every, counts, is_single, (1, 10))
        for kind, count, (costs, rate), theirs in zip(
            every, counts, found, baselines[key], strict=True
        ):
            seconds = [f"{cost.seconds:.2f}" for cost in costs] + [""] * is_single
            cells = [name, kind, f"{count:,}", *seconds, f"{costs[-1].megabytes:.0f}"]
            print(
                "|",
                " | ".join([*cells, rate, line.baseline, theirs]),
                "|",
                flush=True,
            )


def _measured(
    opened: Opener,
    every: dict[str, Load],
    counts: list[int],
    is_single: bool,
    times: tuple[int, ...],
) -> list[tuple[list[Cost], str]]:
    """For each load, its cost at each size, and its rate at the largest with start-up left out."""
    with opened() as cost:
        for _ in range(2):  # The first may compile, or join a group.
            start = 0 if is_single else cost(every["ordinary"](_FEWEST_TO_TRAIN_ON)).seconds
        found = []
        for load, count in zip(every.values(), counts, strict=True):
            sizes = [1] if is_single else [count * factor for factor in times]
            costs = [cost(load(size)) for size in sizes]
            spent, noise = costs[-1].seconds - start, _TICKS_S + _NOISE_OF_START * start
            rate = float(f"{sizes[-1] / max(spent, noise):.2g}")
            found.append((costs, "over " * (spent < noise) + f"{rate:,g}"))
        return found
