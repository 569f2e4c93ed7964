"""A page of cases, with all that its rows show."""

from collections.abc import Sequence
from dataclasses import dataclass

from tamiz.dashboard.site import Visit
from tamiz.dashboard.view import View
from tamiz.review import views
from tamiz.review.cases import Case, load_cases
from tamiz.review.views import Incident

PAGE = 50


@dataclass
class Listing:
    cases: list[Case]
    incidents: dict[int, Incident]  # by case
    confirmed: dict[str, int]  # by author
    on_page: frozenset[int] = frozenset()  # The others are there because the browser has them.
    total: int = 0
    next_page: str | None = None


def listing_of(visit: Visit, view: View, also: Sequence[int] = ()) -> Listing:
    wanted = view.filter(visit)
    with visit.index() as contents:
        positions = view.fitting(visit, contents, wanted)
        ids, last = views.page(
            contents, positions, view.sort, view.is_descending, view.cursor, PAGE
        )
    listing = described(visit, list(dict.fromkeys([*ids, *also])))
    listing.on_page, listing.total = frozenset(ids), len(positions)
    listing.next_page = view.url(after=".".join(map(str, last))) if last else None
    if view.sort == "priority":
        _group(listing)
    return listing


def described(visit: Visit, ids: Sequence[int]) -> Listing:
    with visit.site.store.reading() as connection:
        cases = load_cases(connection, visit.account, ids)
    with visit.index() as contents:
        incidents = views.incidents(contents, [case.row.id for case in cases])
        authors = {case.row.author for case in cases} - {""}
        return Listing(cases, incidents, views.confirmed_counts(contents, visit.account, authors))


def _group(listing: Listing) -> None:
    """An incident's flags come together, where its foremost one was, in the order of the story."""
    groups: dict[tuple[bool, int], list[Case]] = {}
    for case in listing.cases:
        incident = listing.incidents.get(number := case.row.id)
        key = number in listing.on_page, incident.id if incident else number
        groups.setdefault(key, []).append(case)
    stories = (sorted(group, key=lambda c: (c.row.at, c.row.id)) for group in groups.values())
    listing.cases = [case for story in stories for case in story]
