"""Work that is too slow for the event loop, on threads with a bounded queue."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from tamiz.api.refusals import overloaded

Result = TypeVar("Result")


class Lane:
    """For the event loop's thread alone."""

    def __init__(self, name: str, threads: int, capacity: int) -> None:
        self._pool, self._room = ThreadPoolExecutor(threads, name), capacity

    @contextmanager
    def holding(self, weight: int) -> Iterator[None]:
        """Refuses at once when it is full. Any weight fits while it is not."""
        if self._room <= 0:
            raise overloaded()
        self._room -= weight
        try:
            yield
        finally:
            self._room += weight

    def run(self, work: Callable[..., Result], *arguments: Any) -> asyncio.Future[Result]:
        return asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
