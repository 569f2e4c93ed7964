"""An archive file: its name, and what its footer says of its place in the partition."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tamiz.archive.folders import Folders
from tamiz.archive.rows import OFFSET, PRODUCED_AT
from tamiz.connectors.topic_range import moment_at
from tamiz.errors import ServiceError

_FORMAT = 1
_FOOTER_KEY = b"tamiz"
_DAY, _NAME = re.compile(r"date=\d{4}-\d\d-\d\d"), re.compile(r"p(\d+)-(\d+)\.parquet")


class Place(NamedTuple):
    """A name has the first offset alone, so two writers who start at one record collide."""

    partition: int
    first: int
    day: date
    topic: str

    @property
    def path(self) -> str:
        return f"{self.topic}/date={self.day}/p{self.partition:03}-{self.first:020}.parquet"


class Footer(NamedTuple):
    follows: int  # the last offset before it that should be in the archive, or -1
    last: int
    last_at: int  # that record's timestamp, which tells a topic from a later one of the same name
    earliest_at: int
    latest_at: int
    pseudonyms: str  # tells which key made them


def encoded(
    topic: str, partition: int, rows: pa.Table, follows: int, pseudonyms: str
) -> tuple[Place, Footer, bytes]:
    offsets, times = rows[OFFSET].to_numpy(), rows[PRODUCED_AT].cast(pa.int64()).to_numpy()
    place = Place(partition, int(offsets[0]), moment_at(int(times[0])).date(), topic)
    numbers = offsets[-1], times[-1], times.min(), times.max()
    footer = Footer._make([follows, *map(int, numbers), pseudonyms])
    return place, footer, content_of(rows, footer)


def content_of(rows: pa.Table, footer: Footer) -> bytes:
    metadata = {_FOOTER_KEY: json.dumps({"format": _FORMAT, **footer._asdict()})}
    pq.write_table(
        rows.replace_schema_metadata(metadata), out := pa.BufferOutputStream(), compression="zstd"
    )
    return bytes(out.getvalue().to_pybytes())


def places(folders: Folders, topic: str) -> Iterator[Place]:
    for folder in filter(_DAY.fullmatch, folders.names_in(topic)):
        day = date.fromisoformat(folder.removeprefix("date="))
        for found in filter(None, map(_NAME.fullmatch, folders.names_in(f"{topic}/{folder}"))):
            yield Place(int(found[1]), int(found[2]), day, topic)


@contextmanager
def opened(folders: Folders, place: Place) -> Iterator[tuple[pq.ParquetFile, Footer]]:
    with folders.reading(place.path) as content:
        try:
            file = pq.ParquetFile(content)
            said = json.loads(file.metadata.metadata[_FOOTER_KEY])
            if said.pop("format") > _FORMAT:
                raise ServiceError(f"{place.path} was archived by a newer tamiz. Upgrade this one.")
            footer = Footer(**said)
        except (ValueError, KeyError, TypeError) as error:
            raise ServiceError(
                f"The archive's file {place.path} is damaged, or was rewritten by another program. "
                "Restore it, or move it out of the archive."
            ) from error
        yield file, footer


def footer_of(folders: Folders, place: Place) -> Footer:
    with opened(folders, place) as (_, footer):
        return footer
