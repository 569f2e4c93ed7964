"""Reading a period back from the archive, and finding what is not there."""

from collections.abc import Generator, Iterator
from itertools import groupby

import pyarrow as pa

from tamiz.archive.files import Footer, Place, footer_of, opened, places
from tamiz.archive.folders import Folders, trouble
from tamiz.archive.rows import PRODUCED_AT
from tamiz.connectors.topic_range import Missing, Period, moment_at
from tamiz.errors import ServiceError

_ROWS_A_BATCH = 2_000


class ArchiveReader:
    def __init__(self, folders: Folders, topic: str) -> None:
        self._folders, self._topic = folders, topic
        self.missing: list[Missing] = []
        self.share_read = 0.0
        self.is_empty = False

    def batches(self, period: Period) -> Iterator[pa.Table]:
        """The rows of the records stamped in the period."""
        try:
            everything = sorted(places(self._folders, self._topic))
            self.is_empty = not everything
            # No row is filed under a day before its own, but a late one may be under any later.
            first_day = moment_at(period.milliseconds.start).date()
            total, done = sum(place.day >= first_day for place in everything), 0
            for _, chain in groupby(everything, lambda place: place.partition):
                before: Place | Footer | None = None
                for place in chain:
                    if place.day < first_day:
                        before = place
                        continue
                    if isinstance(before, Place):
                        before = footer_of(self._folders, before)
                    before = yield from self._rows(place, before, period.milliseconds)
                    done += 1
                    self.share_read = done / total
        except OSError as error:
            raise ServiceError(f"Cannot read on: {trouble(error)}.") from error

    def _rows(
        self, place: Place, before: Footer | None, stamps: range
    ) -> Generator[pa.Table, None, Footer]:
        with opened(self._folders, place) as (file, footer):
            is_whole = footer.follows == (before.last if before else -1)
            after = before.last_at if before else stamps.start
            if not is_whole and footer.earliest_at > stamps.start and after < stamps.stop:
                gap = before and moment_at(before.last_at), moment_at(footer.earliest_at)
                self.missing.append(Missing(self._topic, place.partition, *gap))
            if footer.latest_at >= stamps.start and footer.earliest_at < stamps.stop:
                for batch in file.iter_batches(_ROWS_A_BATCH):
                    times = batch[PRODUCED_AT].cast(pa.int64()).to_numpy()
                    within = (times >= stamps.start) & (times < stamps.stop)
                    yield pa.Table.from_batches([batch]).filter(within)
            return footer
