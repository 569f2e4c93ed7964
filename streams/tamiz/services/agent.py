"""The Faust agent, which is fed whole batches.

Faust's own consumer is slow, and commits offsets for events that were never delivered. So the pump
does the reading, writing and committing, and hands each batch to the agent through a channel.
"""

import asyncio
import logging
from collections.abc import AsyncIterable, Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Thread
from typing import Any, TypeVar

import faust
from faust.app.base import BootStrategy
from mode import ServiceT

from tamiz.errors import ServiceError

Batch = TypeVar("Batch")
Result = TypeVar("Result")

BATCH_TIMEOUT_S = 120.0  # under max.poll.interval.ms, so the worker leaves its group in order
_STOP_S = 5

logging.getLogger(__name__).setLevel(logging.WARNING)  # Faust logs its every step under this name.


class _AgentsOnly(BootStrategy):
    enable_kafka = False

    def server(self) -> Iterable[ServiceT]:
        return self.agents()


class _App(faust.App):
    BootStrategy = _AgentsOnly

    async def on_first_start(self) -> None:
        """No tables, so no data folders."""

    async def on_started(self) -> None:
        """No recovery to wait for, and no web server."""
        self.flow_control.resume()


@contextmanager
def faust_agent(process: Callable[[Batch], Result]) -> Iterator[Callable[[Batch], Result]]:
    """Yields a function that has the agent process a batch, and raises whatever that raised."""
    loop = asyncio.new_event_loop()
    # A daemon, so that a batch that never returns cannot keep the process alive.
    thread = Thread(target=loop.run_forever, name="faust", daemon=True)
    thread.start()

    async def start() -> tuple[faust.App, Any]:
        app = _App("tamiz", web_enabled=False, store="memory://", loop=loop)
        batches = app.channel()

        @app.agent(batches)
        async def moderate(stream: AsyncIterable[tuple[Batch, Future[Result]]]) -> None:
            async for batch, outcome in stream:
                try:
                    outcome.set_result(process(batch))
                except Exception as error:
                    outcome.set_exception(error)

        await app.start()
        return app, batches

    app, channel = asyncio.run_coroutine_threadsafe(start(), loop).result()

    def ask(batch: Batch) -> Result:
        outcome = Future[Result]()
        asyncio.run_coroutine_threadsafe(channel.put((batch, outcome)), loop)
        try:
            return outcome.result(BATCH_TIMEOUT_S)
        except TimeoutError:
            raise ServiceError(
                f"Scoring a batch took over {BATCH_TIMEOUT_S:g} s. Nothing is lost: the next start "
                "repeats it."
            ) from None

    try:
        yield ask
    finally:
        stopping = asyncio.run_coroutine_threadsafe(app.stop(), loop)
        stopping.add_done_callback(lambda _: loop.call_soon_threadsafe(loop.stop))
        thread.join(_STOP_S)
