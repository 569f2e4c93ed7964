"""The queue of flags, or of a counsellor's alerts; its live updates; and its export."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from tamiz.dashboard import exports
from tamiz.dashboard.known import known_communities
from tamiz.dashboard.listing import listing_of
from tamiz.dashboard.rendering import page
from tamiz.dashboard.site import Visit, Visitor, only
from tamiz.dashboard.view import Number, View, Viewed, named
from tamiz.review import audit, views
from tamiz.review.cases import Case, load_cases
from tamiz.review.decisions import MOST_AT_ONCE
from tamiz.review.sessions import signed_in
from tamiz.review.store import StoreUnavailableError
from tamiz.review.tables import FLAG
from tamiz.review.words import plain
from tamiz.vocabulary import ADMIN, MODERATOR

router = APIRouter()

_LOOK_EVERY_S, _PING_EVERY_S = 0.3, 15
_MOST_CHATS_OFFERED = 300
_CASES_A_BATCH = 500


@router.get("/")
def queue(visit: Visitor, view: Viewed) -> Response:
    with visit.index() as contents:
        codes = views.chats(contents, visit.account, named(view.community))
        # Too many for a menu, until a community is chosen. A row still links to its chat.
        codes = codes if len(codes) <= _MOST_CHATS_OFFERED or view.community else []
        chats = {contents.chats.names[code][2]: contents.chats.shown[code] for code in codes}
    offered = sorted(chats.items(), key=lambda chat: plain(chat[1] or chat[0]))
    communities = known_communities(visit)
    return page(
        visit,
        "queue",
        view=view,
        listing=listing_of(visit, view),
        communities=communities,
        chats=offered,
    )


@router.get("/rows")
def rows(
    visit: Visitor,
    view: Viewed,
    shown: Annotated[list[Number] | None, Query(max_length=MOST_AT_ONCE)] = None,
) -> Response:
    """The view's page as it is now, and then any others that the browser is showing."""
    return page(visit, "rows", view=view, listing=listing_of(visit, view, shown or ()))


@router.get("/live")
async def live(visit: Visitor) -> Response:
    """Says only that something of this account's has changed. The page then asks for its rows."""
    unbuffered = {"x-accel-buffering": "no"}
    return StreamingResponse(_changes(visit), media_type="text/event-stream", headers=unbuffered)


@router.get("/export.csv")
def spreadsheet(visit: Visitor, view: Viewed) -> Response:
    lines = exports.spreadsheet(_exported(visit, view, "csv"), visit.zone)
    return StreamingResponse(lines, media_type="text/csv", headers=_saved_as("tamiz.csv"))


@router.get("/training.jsonl", dependencies=[only(ADMIN, MODERATOR)])
def training(visit: Visitor, view: Viewed) -> Response:
    view = view.model_copy(update={"state": "all"}) if view.state == "open" else view
    lines = exports.training_rows(_exported(visit, view, "training"))
    return StreamingResponse(
        lines, media_type="application/jsonl", headers=_saved_as("decisions.jsonl")
    )


async def _changes(visit: Visit) -> AsyncIterator[str]:
    site, account, told, said_at = visit.site, visit.account, -1, 0.0

    def last_change() -> int:
        with site.index.current() as contents:
            return views.last_change(contents, account)

    with suppress(StoreUnavailableError):  # The browser connects again.
        while not site.stop.is_set():
            change = await run_in_threadpool(last_change)
            if change != told or time.monotonic() > said_at + _PING_EVERY_S:
                if await run_in_threadpool(signed_in, site.store, visit.token) != account:
                    return
                yield "retry: 2000\ndata: changed\n\n" if change != told else ": still here\n\n"
                told, said_at = change, time.monotonic()
            await asyncio.sleep(_LOOK_EVERY_S)


def _exported(visit: Visit, view: View, kind: str) -> Iterator[list[Case]]:
    store, account, wanted = visit.site.store, visit.account, view.filter(visit)
    with visit.index() as contents:
        positions = view.fitting(visit, contents, wanted)
        if kind == "training":
            positions = views.decided(contents, positions)
        ids = views.in_order(contents, positions, view.sort, view.is_descending)
    # The log outlasts an erasure, so it has neither the search nor the author.
    asked = view.model_dump(mode="json", exclude_defaults=True, exclude={"q", "author", "after"})
    with store.writing() as writing:
        details = {"cases": len(ids), "view": asked} if account.kind == FLAG else {}
        audit.record(writing, account.name, "exported", format=kind, **details)

    def batches() -> Iterator[list[Case]]:
        for start in range(0, len(ids), _CASES_A_BATCH):
            with store.reading() as connection:
                cases = load_cases(connection, account, ids[start:][:_CASES_A_BATCH].tolist())
            yield cases

    return batches()


def _saved_as(name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{name}"'}
