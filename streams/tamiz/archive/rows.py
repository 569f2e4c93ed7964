"""Messages and flags as the archive's rows, with a pseudonym for each person."""

import hmac
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from confluent_kafka import Message as KafkaRecord

from tamiz.events.message import MENDS, Message
from tamiz.events.values import field_text, read_time
from tamiz.tables.encoding import well_formed

PARTITION, OFFSET, PRODUCED_AT = "kafka_partition", "kafka_offset", "produced_at"
PSEUDONYMISED = "pseudonymised"  # marks a flag that was replayed from the archive

_TIME = pa.timestamp("ms", "UTC")
_PEOPLE = ("author", "edited_by")  # `author_name` is left out
_DESCRIBING = ("community", "chat", "chat_name", "thread")
_POSITION = [(PARTITION, pa.int32()), (OFFSET, pa.int64()), (PRODUCED_AT, _TIME)]
_OF_A_MESSAGE = [
    *((name, pa.string()) for name in ("id", "text", *_DESCRIBING, *_PEOPLE, "visibility")),
    ("sent_at", _TIME),
    ("edited_at", _TIME),
    ("revision", pa.int64()),
    *((name, pa.bool_()) for name in ("edited", "historical")),
]
_SPAN = pa.struct([("start", pa.int32()), ("end", pa.int32()), ("label", pa.string())])

MESSAGES = pa.schema([*_POSITION, *_OF_A_MESSAGE, ("deleted", pa.bool_())])
FLAGS = pa.schema(
    [
        *_POSITION,
        ("event_id", pa.string()),
        *_OF_A_MESSAGE,
        ("replayed", pa.bool_()),
        ("score", pa.float64()),
        ("labels", pa.map_(pa.string(), pa.float64())),
        ("spans", pa.list_(_SPAN)),
        ("model", pa.string()),
        ("scored_at", _TIME),
        ("policy", pa.int64()),
        ("reason", pa.string()),
    ]
)
_LAST_MILLISECOND = 253_370_764_800_000  # in the year 9999, where Python's times end


class Pseudonyms:
    def __init__(self, key: str) -> None:
        self._key = key.encode("utf-8", "surrogateescape")
        self.of = lru_cache(100_000)(self._of)
        self.fingerprint = hmac.digest(self._key, b"\xff", "sha256")[:4].hex()

    def _of(self, person: str) -> str:
        return hmac.digest(self._key, well_formed(person).encode(), "sha256")[:16].hex()


def table_of(
    schema: pa.Schema,
    records: Sequence[KafkaRecord],
    values: Sequence[dict[str, Any]],
    pseudonyms: Pseudonyms,
) -> pa.Table:
    """Of records from one partition, and what each was read as."""
    stamps = np.array([record.timestamp()[1] for record in records]).clip(0, _LAST_MILLISECOND)
    offsets = list(map(KafkaRecord.offset, records))
    position = np.full(len(records), records[0].partition()), offsets, stamps
    arrays = [pa.array(column, kind) for column, (_, kind) in zip(position, _POSITION, strict=True)]
    pseudonymised = [schema is FLAGS and value.get(PSEUDONYMISED) is True for value in values]
    present = set[str]().union(*values)
    for name, kind in list(zip(schema.names, schema.types, strict=True))[len(_POSITION) :]:
        if name not in present:
            arrays.append(pa.repeat(_array(name, kind, [None])[0], len(values)))
            continue
        column = [value.get(name) for value in values]
        if name in _PEOPLE:
            column = [
                who if who is None or ready else pseudonyms.of(field_text(who))
                for who, ready in zip(column, pseudonymised, strict=True)
            ]
        arrays.append(_array(name, kind, column))
    return pa.Table.from_arrays(arrays, schema=schema)


def _array(name: str, kind: pa.DataType, column: list[Any]) -> pa.Array:
    if kind == pa.bool_():
        return pa.array([value is True for value in column], kind)
    if kind == _TIME:
        return _times(name, column)
    if name in MENDS:
        column = list(map(MENDS[name], column))
    try:
        return pa.array(column, kind)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return pa.array([_fitting(value, kind) for value in column], kind)


def _times(name: str, column: list[Any]) -> pa.Array:
    with suppress(pa.ArrowException, TypeError, ValueError):  # Most are ISO text with a zone.
        times = pa.array(column, pa.string()).cast(_TIME)
        counts = times.cast(pa.int64()).fill_null(0).to_numpy()
        if counts.min() >= 0 and counts.max() <= _LAST_MILLISECOND:
            return times
    mend = MENDS.get(name, MENDS["sent_at"])  # which says whether 0 is a time
    return pa.array([read_time(time or mend(time)) for time in column], _TIME)


def _fitting(value: Any, kind: pa.DataType) -> Any:
    """An odd field is left out, and its record is not."""
    value = well_formed(value) if type(value) is str else value
    try:
        pa.array([value], kind)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return None
    return value


def messages_of(rows: pa.Table) -> Iterator[Message]:
    """Those with a text, as the worker read them but for the pseudonyms."""
    for row in rows.select([n for n, _ in _OF_A_MESSAGE if n in rows.column_names]).to_pylist():
        if row["text"] is not None:
            yield row
