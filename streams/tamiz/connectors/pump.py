"""The pump, which holds the delivery guarantee of every service."""

from collections.abc import Callable, Mapping, Sequence
from threading import Event
from typing import Protocol, TypeVar

from tamiz.telemetry.health import health
from tamiz.telemetry.metrics import Tally

Read = TypeVar("Read")
Read_co = TypeVar("Read_co", covariant=True)
Written = TypeVar("Written")
Written_contra = TypeVar("Written_contra", contravariant=True)

Partition = tuple[str, int]
# For each partition that has moved on, the first offset that is not durable. None for "all of it".
Durable = Mapping[Partition, int] | None
Hold = Callable[[], None]


class Source(Protocol[Read_co]):
    def read(self) -> Sequence[Read_co]:
        """The next batch, which may be empty. Returns soon."""

    def hold(self) -> None:
        """Stay alive, without reading on, while the sink is slow."""

    def commit(self, durable: Durable) -> None:
        """What is durable need not be read again."""


class Sink(Protocol[Written_contra]):
    def write(self, items: Sequence[Written_contra], while_waiting: Hold) -> Durable:
        """Take these, which may be none, or raise."""

    def flush(self, while_waiting: Hold) -> Durable:
        """Make all that was taken durable, or raise."""


def pump(
    source: Source[Read],
    convert: Callable[[Sequence[Read]], Sequence[Written]],
    sink: Sink[Written],
    tally: Tally,
    stop: Event,
) -> None:
    """Run until stopped, finishing the batch in hand."""

    def hold() -> None:
        health.beat()
        source.hold()

    health.idle_because = None
    try:
        while not stop.is_set():
            health.beat()
            batch = source.read()
            # In this order: a crash before the commit repeats work, but loses none.
            source.commit(sink.write(convert(batch) if batch else (), hold))
            tally.report_if_due()
        source.commit(sink.flush(hold))
    finally:
        health.idle_because = "stopping"
        tally.report()
