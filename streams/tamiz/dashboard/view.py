"""The view that a URL holds."""

from datetime import date, datetime, time, timedelta, tzinfo
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import numpy as np
from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from tamiz.compiled import Ints
from tamiz.dashboard.site import Visit
from tamiz.review import views
from tamiz.review.index import Contents
from tamiz.review.labels import BIT
from tamiz.review.store import DAY, now, storable
from tamiz.review.views import END_OF_TIME, Cursor, Filter, Sort
from tamiz.review.words import found_by

NAMELESS = "∅"  # stands in a URL for no community or chat, where an empty value means any
LARGEST_NUMBER = 2**63 - 1

_DAYS = {"day": 1, "week": 7, "month": 30}
_ASCENDING: tuple[Sort, ...] = ("community", "chat", "author", "text", "state")


def _check_label(label: str) -> str:
    if label not in BIT:
        raise ValueError
    return label


Name = Annotated[str, Field(max_length=1_000), AfterValidator(storable)]
Day = Annotated[date, Field(ge=date(1970, 1, 1), le=date(2100, 1, 1))]
Number = Annotated[int, Field(ge=0, le=LARGEST_NUMBER)]


class View(BaseModel):
    state: Literal["open", "confirmed", "wrong", "all"] = "open"
    q: Name = ""
    community: Name | None = None
    chat: Name | None = None
    author: Name | None = None
    label: Annotated[str, AfterValidator(_check_label)] | None = None
    period: Literal["day", "week", "month", "all"] | None = None
    first: Day | None = None  # These two win over `period`.
    last: Day | None = None
    incident: Number | None = None  # any of its cases
    sort: Sort = "priority"
    order: Literal["asc", "desc"] | None = None
    after: Annotated[str, Field(pattern=r"^[0-9]{1,18}\.[0-9]{1,19}\.[0-9]{1,18}$")] | None = None

    @property
    def is_descending(self) -> bool:
        return self.order == "desc" if self.order else self.sort not in _ASCENDING

    @property
    def cursor(self) -> Cursor | None:
        parts = (self.after or "").split(".")
        return Cursor(*(min(int(p), LARGEST_NUMBER - 1) for p in parts)) if self.after else None

    @property
    def is_narrowed(self) -> bool:
        return bool(
            self.model_dump(exclude_defaults=True, exclude={"state", "sort", "order", "after"})
        )

    def url(self, path: str = "/", **changes: Any) -> str:
        """Of its first page, unless `after` is among the changes."""
        values = self.model_copy(update={"after": None, **changes}).model_dump(
            exclude_defaults=True
        )
        return f"{path}?{urlencode(values)}" if values else path

    def span(self, zone: tzinfo) -> tuple[int, int]:
        if self.first or self.last:
            first, last = (
                sorted([self.first, self.last])
                if self.first and self.last
                else (self.first, self.last)
            )
            return (
                start_of(first, zone) if first else 0,
                start_of(last + timedelta(days=1), zone) if last else END_OF_TIME,
            )
        days = _DAYS.get(self.period or "all")
        return now() - days * DAY if days else 0, END_OF_TIME

    def filter(self, visit: Visit) -> Filter:
        """It searches the store, so call it before taking the index."""
        found = None
        if self.q.strip():
            with visit.site.store.reading() as connection:
                found = np.fromstring(found_by(connection, self.q), np.int64, sep=",")
        state = None if self.state == "all" else self.state
        place = named(self.community), named(self.chat)
        authors = None if self.author is None else [self.author]
        return Filter(*place, authors, self.label, state, *self.span(visit.zone), found)

    def fitting(self, visit: Visit, contents: Contents, wanted: Filter) -> Ints:
        if self.incident is not None:
            wanted = views.within_incident(contents, visit.account, wanted, self.incident)
        return views.fitting(contents, visit.account, wanted)


def named(value: str | None) -> str | None:
    return "" if value == NAMELESS else value


def start_of(day: date, zone: tzinfo) -> int:
    return round(datetime.combine(day, time(), zone).timestamp() * 1_000)


async def _view_of(request: Request) -> View:
    """A form sends its empty fields too."""
    try:
        return View.model_validate({name: v for name, v in request.query_params.items() if v})
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


Viewed = Annotated[View, Depends(_view_of)]
