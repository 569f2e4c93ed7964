"""`--since` and `--until`."""

import re
from datetime import UTC, datetime, timedelta

from tamiz.connectors.topic_range import Period
from tamiz.errors import SettingsError
from tamiz.events.values import iso_time, read_time

_AGO = re.compile(r"(\d{1,4})\s*([smhdw])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def period(since: str | None, until: str | None) -> Period:
    first, past = _moment("--since", since), _moment("--until", until)
    if first and past and first >= past:
        raise SettingsError(
            f"--until ({iso_time(past)}) must be after --since ({iso_time(first)}). A date alone "
            "means the start of that day."
        )
    return Period(first, past)


def _moment(option: str, text: str | None) -> datetime | None:
    if text is None:
        return None
    now = datetime.now(UTC)
    if ago := _AGO.fullmatch(text.strip().lower()):
        return now - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    if moment := now if text.strip().lower() == "now" else read_time(text):
        return max(moment, datetime.fromtimestamp(0, UTC))
    raise SettingsError(
        f"{option} {text!r} is not a time. Write 2027-01-31 or 2027-01-31T09:30 (in UTC, unless "
        "you add +01:00), or how long ago: 90m, 12h, 7d."
    )
