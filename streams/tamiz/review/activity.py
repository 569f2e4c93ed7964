"""How many messages were checked and skipped, by the hour."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, func, select

from tamiz.events.activity import CHECKED, Count
from tamiz.review.statements import Writing
from tamiz.review.store import HOUR, storable
from tamiz.review.tables import activity, last_checked
from tamiz.vocabulary import LONGEST_COMMUNITY


def file_counts(writing: Writing, counts: Iterable[Count]) -> None:
    sums, latest = Counter[tuple[int, str, str]](), dict[str, int]()
    for what, community, number, at in counts:
        what, community = (storable(name)[:LONGEST_COMMUNITY] for name in (what, community))
        sums[at // HOUR, community, what] += number
        if what == CHECKED:
            latest[community] = min(at, writing.now)
    names = "hour", "community", "what", "number"
    rows = [dict(zip(names, (*key, number), strict=True)) for key, number in sums.items()]
    writing.put(activity, rows, adding="number")
    writing.put(last_checked, [{"community": name, "at": at} for name, at in latest.items()])


def totals(
    connection: Connection, communities: Sequence[str] | None, since: int, until: int
) -> Counter[str]:
    """Of the hours that the period touches. None stands for every community."""
    query = select(activity.c.what, func.sum(activity.c.number)).group_by(activity.c.what)
    query = query.where(activity.c.hour.between(since // HOUR, (until - 1) // HOUR))
    if communities is not None:
        query = query.where(activity.c.community.in_(communities))
    return Counter({what: int(number) for what, number in connection.execute(query)})


def last_seen(connection: Connection) -> dict[str, int]:
    """When each community's last message was checked."""
    return {row.community: row.at for row in connection.execute(select(last_checked))}
