"""The overview: how much is flagged, where, and what moderators make of it."""

from fastapi import APIRouter, Response

from tamiz.dashboard.known import known_communities
from tamiz.dashboard.periods import bars
from tamiz.dashboard.rendering import page
from tamiz.dashboard.site import Visitor
from tamiz.dashboard.view import View, Viewed, named
from tamiz.events.activity import CHECKED, SKIPPED
from tamiz.review import activity, views
from tamiz.review.overview import count
from tamiz.review.store import DAY, HOUR, now
from tamiz.vocabulary import ADMIN

router = APIRouter()


@router.get("/overview")
def overview(visit: Visitor, asked: Viewed) -> Response:
    kept = asked.model_dump(include={"community", "period", "first", "last"})
    view = View.model_validate(kept | {"state": "all", "period": asked.period or "month"})
    account, wanted, communities = visit.account, view.filter(visit), known_communities(visit)
    with visit.index() as contents:
        until = max(min(wanted.until, now() + 1), HOUR)
        since = wanted.since or min(
            views.earliest(contents, account, wanted.community), until - 7 * DAY
        )
        periods = bars(max(min(since, until - HOUR), 0), until, visit.zone)
        counts = count(contents, views.fitting(contents, account, wanted), periods.starts, until)

    own = [name for name in communities if named(view.community) in (None, name)]
    # What is skipped has no community, so only who sees them all is told of it.
    is_everything = account.role == ADMIN and view.community is None
    with visit.site.store.reading() as connection:
        totals = activity.totals(connection, None if is_everything else own, wanted.since, until)
        last_seen = activity.last_seen(connection)
    skipped = {w.removeprefix(SKIPPED): n for w, n in totals.most_common() if w.startswith(SKIPPED)}
    return page(
        visit,
        "overview",
        view=view,
        communities=communities,
        bars=periods,
        counts=counts,
        states=[sum(column) for column in zip(*counts.over_time, strict=True)],
        checked=totals[CHECKED],
        skipped=skipped if is_everything else None,
        last_at=max((last_seen[name] for name in own if name in last_seen), default=None),
    )
