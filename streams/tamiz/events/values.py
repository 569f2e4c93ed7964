"""Ids and times, however a producer writes them: plain, as BSON or as extended JSON."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson
from bson import UUID_SUBTYPE, ObjectId, Timestamp, json_util
from bson.errors import BSONError

from tamiz.tables.encoding import to_json

LONGEST_FIELD = 1_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NEXT_UNIT_FROM = 1e11  # as seconds this is the year 5138; as milliseconds, 1973
_EXACT_FLOATS = 2**53
_STEPS_A_SECOND, _LAST_STEP = 1_000_000, 999_999
# What libraries raise on a value of a shape that they do not expect.
MALFORMED = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    BSONError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def from_extended(value: Any) -> Any:
    """What a wrapper such as {"$oid": …} stands for. Any other value stays as it is."""
    if type(value) is dict and value and next(iter(value)).startswith("$"):
        with suppress(*MALFORMED):
            return json_util.loads(to_json(value))
    return value


def read_id(value: Any) -> str | None:
    """Of a string, a number, an ObjectId or a UUID."""
    if type(value) is dict and type(value.get("$oid")) is str:
        value = value["$oid"]
    value = from_extended(value)
    if isinstance(value, float) and abs(value) < _EXACT_FLOATS:
        value = int(value) if value.is_integer() else repr(value)  # The shell stores 7 as 7.0.
    elif getattr(value, "subtype", None) == UUID_SUBTYPE and len(value) == 16:
        value = str(value.as_uuid())
    if isinstance(value, bool) or not isinstance(value, str | int | ObjectId):
        return None
    return text if 0 < len(text := str(value)) <= LONGEST_FIELD else None


def as_string(value: Any) -> str:
    """Of any value, as MongoDB takes any for an id."""
    if type(value) is str:
        return value
    if type(value) is ObjectId:
        return value.binary.hex()
    try:
        return read_id(value) or json_util.dumps(value, ensure_ascii=False)
    except MALFORMED:
        return ""


def field_text(value: Any) -> str:
    """A descriptive field, as a flag has it."""
    return (value if type(value) is str else as_string(value))[:LONGEST_FIELD]


def optional_text(value: Any) -> str | None:
    if type(value) is str and len(value) <= LONGEST_FIELD:  # as nearly all are
        return value
    return None if value is None else field_text(value)


def read_time(value: Any) -> datetime | None:
    """In UTC, which a time with no zone is taken to be in. None if it cannot be read."""
    try:
        if type(value) is str:
            is_count = len(value) > len("YYYYMMDD") and value.replace(".", "", 1).isdigit()
            value = float(value) if is_count else datetime.fromisoformat(value.strip().upper())
        elif type(value) is dict:
            value = read_time(value["$date"]) if _has_odd_date(value) else from_extended(value)
        if isinstance(value, datetime):
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
        if isinstance(value, Timestamp):
            return value.as_datetime().astimezone(UTC)
        if isinstance(value, int | float) and not isinstance(value, bool):
            for _ in ("milliseconds", "microseconds", "nanoseconds"):
                value = value / 1_000 if value > _NEXT_UNIT_FROM else value
            return datetime.fromtimestamp(value, UTC)
    except (OverflowError, OSError, ValueError):
        pass
    return None


def milliseconds_of(value: Any) -> int | None:
    return round(moment.timestamp() * 1_000) if (moment := read_time(value)) else None


def _has_odd_date(wrapper: dict[str, Any]) -> bool:
    """Producers put any ISO text in `$date`, where bson reads only its own spelling."""
    return type(wrapper.get("$date")) is str


def iso_time(moment: datetime) -> str:
    """Of a time in UTC."""
    precision = "milliseconds" if moment.microsecond else "seconds"
    return moment.isoformat("T", precision).replace("+00:00", "Z")


def time_text(value: Any) -> str | None:
    if type(value) is datetime and value.tzinfo is None:  # as pymongo gives each
        written = orjson.dumps(value).decode()  # in quotes, and much sooner than `isoformat`
        return written[1 : 24 if value.microsecond else 20] + "Z"
    return iso_time(moment) if (moment := read_time(value)) else None


def revision_at(cluster_time: Timestamp) -> int:
    """Ordered as cluster times are, and small enough for a JavaScript number."""
    step = cluster_time.inc
    return cluster_time.time * _STEPS_A_SECOND + (step if step < _LAST_STEP else _LAST_STEP)


def cluster_time_of(revision: int) -> Timestamp:
    return Timestamp(*divmod(revision, _STEPS_A_SECOND))


def revision_of_edit(edited_at: Any) -> int | None:
    """On the same scale as a cluster time's."""
    moment = read_time(edited_at)
    return (moment - _EPOCH) // _MICROSECOND if moment else None
