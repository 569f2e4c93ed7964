"""Cutting a period into the bars of a chart, by the viewer's clock and calendar."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta, tzinfo
from itertools import takewhile
from typing import NamedTuple

from tamiz.dashboard.view import start_of
from tamiz.review.store import DAY, HOUR

_BY_HOUR, _BY_DAY, _BY_WEEK, _AT_MOST = (days * DAY for days in (2, 62, 430, 3_650))


class Bars(NamedTuple):
    starts: list[int]
    unit: str  # hour, day, week or month


def bars(since: int, until: int, zone: tzinfo) -> Bars:
    """What is over ten years before the end falls in the first."""
    since = max(since, until - _AT_MOST)
    moment = datetime.fromtimestamp(since / 1_000, zone)
    if (length := until - since) <= _BY_HOUR:
        first = round(moment.replace(minute=0, second=0, microsecond=0).timestamp() * 1_000)
        return Bars(list(range(first, until, HOUR)), "hour")
    unit = "day" if length <= _BY_DAY else "week" if length <= _BY_WEEK else "month"
    starts = (start_of(day, zone) for day in _days(moment.date(), unit))
    return Bars(list(takewhile(lambda start: start < until, starts)), unit)


def _days(day: date, unit: str) -> Iterator[date]:
    day -= timedelta(days={"day": 0, "week": day.weekday(), "month": day.day - 1}[unit])
    while True:
        yield day
        day += timedelta(days={"day": 1, "week": 7, "month": 31}[unit])
        day = day.replace(day=1) if unit == "month" else day
