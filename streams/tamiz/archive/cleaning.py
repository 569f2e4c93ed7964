"""Taking text out of the archive: an erased author's, and what is past its retention.

A row stays when its text goes, and so does a partition's last file when its rows go. They hold the
chain together, and without them the archive would take the same records from Kafka again.
"""

from collections.abc import Callable, Iterable
from itertools import groupby
from threading import Event
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tamiz.archive.files import Place, content_of, opened, places
from tamiz.archive.folders import Folders
from tamiz.archive.rows import PRODUCED_AT
from tamiz.connectors.topic_range import moment_at
from tamiz.events.erasure import TELLING, Erasures

_PERSONAL = ("text", "spans", "author", "edited_by")
_TELLING = (*TELLING, PRODUCED_AT)


class Cleaned(NamedTuple):
    rows: int
    files: int  # that had them
    read: int
    foreign: int  # files whose pseudonyms were made with another key


def without_erased(rows: pa.Table, erasures: Erasures) -> pa.Table:
    if not erasures or not (erased := _erased(rows, erasures)).any():
        return rows
    kept = pa.array(np.arange(len(rows)), mask=erased)  # Taking a null gives a null.
    for name in set(_PERSONAL).intersection(rows.column_names):
        rows = rows.set_column(rows.column_names.index(name), name, rows[name].take(kept))
    return rows


def erase(
    folders: Folders,
    topics: Iterable[str],
    erasures: Erasures,
    fingerprint: str | None,
    report: Callable[[float], None],
) -> Cleaned:
    """Rewrite each file that has erased text, under its own name. Raises OSError."""
    everything = [place for topic in topics for place in places(folders, topic)]
    rows = files = foreign = 0
    for done, place in enumerate(everything):
        report(done / len(everything))
        try:
            with opened(folders, place) as (file, footer):
                foreign += footer.pseudonyms != fingerprint and file.metadata.num_rows > 0
                telling = file.read([n for n in _TELLING if n in file.schema_arrow.names])
                if not (count := int(_erased(telling, erasures).sum())):
                    continue
                content = content_of(without_erased(file.read(), erasures), footer)
        except FileNotFoundError:  # It has just expired.
            continue
        folders.publish(place.path, content, replacing=True)
        rows, files = rows + count, files + 1
    return Cleaned(rows, files, len(everything), foreign)


def expire(folders: Folders, topic: str, before: int, stop: Event) -> int:
    """Remove the files whose newest record is older. Returns their rows, or raises OSError."""
    rows = 0
    for _, of_partition in groupby(sorted(places(folders, topic)), lambda place: place.partition):
        chain = list(of_partition)
        for place in chain:
            if place.day <= moment_at(before).date() and not stop.is_set():
                rows += _expire(folders, place, before, is_last=place == chain[-1])
    return rows


def _expire(folders: Folders, place: Place, before: int, *, is_last: bool) -> int:
    try:
        with opened(folders, place) as (file, footer):
            count, empty = int(file.metadata.num_rows), file.schema_arrow.empty_table()
        if footer.latest_at >= before:
            return 0
        if not is_last:
            folders.remove(place.path)
        elif count:
            emptied = footer._replace(follows=footer.last, earliest_at=footer.latest_at + 1)
            folders.publish(place.path, content_of(empty, emptied), replacing=True)
    except FileNotFoundError:  # Another archive process came first.
        return 0
    return count


def _erased(rows: pa.Table, erasures: Erasures) -> NDArray[np.bool_]:
    erased = np.zeros(len(rows), bool)
    authors = rows["author"].combine_chunks().dictionary_encode()
    is_named = np.array([bool(erasures.until(a)) for a in authors.dictionary.to_pylist()] + [False])
    theirs = np.flatnonzero(is_named[authors.indices.fill_null(-1).to_numpy()])
    telling = rows.select([name for name in _TELLING if name in rows.column_names]).take(theirs)
    stamps = telling[PRODUCED_AT].cast(pa.int64()).to_pylist()
    erased[theirs] = list(map(erasures.cover, telling.to_pylist(), stamps))
    return erased
