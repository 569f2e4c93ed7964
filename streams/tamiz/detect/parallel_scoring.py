"""Scoring a table's batches on every core, in order."""

import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from threading import Thread

from tamiz.detect.detector import Detector
from tamiz.detect.table_scoring import ScoredRows, TableScorer
from tamiz.errors import FileError
from tamiz.tables.table import Row

# Forked workers start at once, and share the model's memory.
_START = "fork" if sys.platform == "linux" else "spawn"


@cache
def table_scorer(model: str, flat: bool) -> TableScorer:
    return TableScorer(Detector.load(model, threads=1), flat)


def score_batches(
    model: str, flat: bool, batches: Iterable[list[Row]], is_silent: Callable[[], bool]
) -> Iterator[ScoredRows]:
    """While the input `is_silent`, nothing is held back. One batch alone starts no process."""
    remaining = iter(batches)
    for batch in remaining:
        yield _score(model, flat, batch)
        if not is_silent():
            break
    pool, pending, cores = None, deque[tuple[Future[ScoredRows], list[Row]]](), 0

    def oldest() -> ScoredRows:
        future, rows = pending.popleft()
        try:
            return future.result()
        except RecursionError:  # A row is nested too deeply to be sent to another process.
            return _score(model, flat, rows)

    try:
        for batch in remaining:
            cores = cores or _cores()
            if cores == 1:
                yield _score(model, flat, batch)
                continue
            pool = pool or ProcessPoolExecutor(cores, multiprocessing.get_context(_START), _serve)
            pending.append((pool.submit(_score, model, flat, batch), batch))
            while pending and (len(pending) > 2 * cores or is_silent()):
                yield oldest()
        while pending:
            yield oldest()
    except BrokenProcessPool as error:
        raise FileError("A scoring process was killed, perhaps for lack of memory.") from error
    except FileError:  # The rows before a fault in the input still get their verdicts.
        while pending:
            yield oldest()
        raise
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)


def _cores() -> int:
    from joblib import cpu_count  # which heeds a container's quota, and is slow to import

    return int(cpu_count())


def _score(model: str, flat: bool, rows: list[Row]) -> ScoredRows:
    return table_scorer(model, flat)(rows)


def _serve() -> None:
    """Leave Ctrl+C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    Thread(target=leave_with_parent, daemon=True).start()
