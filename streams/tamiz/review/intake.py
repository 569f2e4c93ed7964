"""Filing each of Kafka's records once.

The store keeps its own place in each partition, in the transaction that files the records. So a
new store reads all that Kafka has, and one restored from a backup reads what it has missed.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from tamiz.connectors.pump import Partition
from tamiz.events.activity import Count
from tamiz.events.message import ERASED, UNREADABLE
from tamiz.review.activity import file_counts
from tamiz.review.arrivals import Arrival, Change
from tamiz.review.filing import file_arrivals, file_changes
from tamiz.review.forgetting import stored_erasures
from tamiz.review.labels import bits_of
from tamiz.review.policies import policy_of
from tamiz.review.statements import Writing
from tamiz.review.tables import ALERT, positions
from tamiz.telemetry.logs import log

Content = Arrival | Change | list[Count] | None  # None if it could not be read


class Read(NamedTuple):
    partition: Partition
    offset: int
    stamp: int
    content: Content
    telling: Mapping[str, Any]  # of an arrival, what shows whether an erasure covers it


class Filed(NamedTuple):
    arrivals: int
    skipped: Counter[str]  # by reason
    started_over: list[Partition]


def last_filed(connection: Connection) -> dict[Partition, tuple[int, int]]:
    """The offset and the timestamp of each one's last record."""
    rows = connection.execute(select(positions))
    return {(row.topic, row.partition): (row.offset, row.stamp) for row in rows}


def start_over(writing: Writing, partition: Partition) -> None:
    log.warning("%s, partition %d, has been created again since it was last read.", *partition)
    topic, number = partition
    is_it = (positions.c.topic == topic) & (positions.c.partition == number)
    writing.connection.execute(positions.delete().where(is_it))


def file_reads(
    writing: Writing, reads: Sequence[Read], oldest: int, on_indexing: Callable[[], None]
) -> Filed:
    """Those past the store's places. A partition with another record at its place starts over."""
    places, new, strange = last_filed(writing.connection), [], []
    for read in reads:
        offset, stamp = places.get(read.partition, (-1, 0))
        if read.offset > offset:
            new.append(read)
        elif read.offset == offset and read.stamp != stamp:
            strange.append(read.partition)
    lasts = {read.partition: read for read in new}.values()
    rows = ((*read.partition, read.offset, read.stamp) for read in lasts)
    writing.put(positions, [dict(zip(positions.c.keys(), row, strict=True)) for row in rows])
    for partition in strange:
        start_over(writing, partition)

    file_changes(writing, (read.content for read in new if type(read.content) is Change))
    file_counts(writing, (c for read in new if type(read.content) is list for c in read.content))
    arrivals, skipped = _wanted(writing.connection, new, oldest)
    file_arrivals(writing, arrivals, on_indexing)
    return Filed(len(arrivals), skipped, strange)


def _wanted(
    connection: Connection, reads: list[Read], oldest: int
) -> tuple[list[Arrival], Counter[str]]:
    erasures, arrivals, skipped = stored_erasures(connection) or None, [], Counter[str]()
    watched = cache(lambda community: bits_of(policy_of(connection, community).watched_topics))
    for _, _, stamp, content, telling in reads:
        if content is None:
            skipped[UNREADABLE] += 1
        elif type(content) is Arrival:
            message, found = content
            if erasures is not None and erasures.cover(telling, stamp or None):
                skipped[ERASED] += 1
            elif message["at"] < oldest:
                skipped["past the retention"] += 1
            elif message["kind"] == ALERT and not watched(message["community"]) & found["labels"]:
                skipped["topic turned off"] += 1
            else:
                arrivals.append(content)
    return arrivals, skipped
