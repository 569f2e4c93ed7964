"""The pump, which holds the delivery guarantee of every service."""

from collections.abc import Callable, Sequence
from threading import Event
from typing import Protocol, TypeVar

from tamiz.events.records import Record
from tamiz.telemetry import Tally

Item = TypeVar("Item")
Item_co = TypeVar("Item_co", covariant=True)


class Source(Protocol[Item_co]):
    def read(self) -> Sequence[Item_co]:
        """The next batch, which may be empty. Returns soon."""

    def hold(self) -> None:
        """Stay alive, without reading on, while the sink is slow."""

    def commit(self) -> None:
        """All that has been read is durable, and need not be read again."""


class Sink(Protocol):
    def write(self, records: Sequence[Record], while_waiting: Callable[[], None]) -> None:
        """Return once every record is durable, or raise."""


def pump(
    source: Source[Item],
    convert: Callable[[Sequence[Item]], Sequence[Record]],
    sink: Sink,
    tally: Tally,
    stop: Event,
) -> None:
    """Run until stopped, finishing the batch in hand."""
    try:
        while not stop.is_set():
            if batch := source.read():
                sink.write(convert(batch), source.hold)
            # Only now: a crash before this line repeats work, but loses none.
            source.commit()
            tally.report_if_due()
        source.commit()  # A source that saves its position only now and then does so once stopped.
    finally:
        tally.report()
