"""What a policy would have done with a community's latest flags."""

from collections import Counter
from datetime import UTC, datetime
from itertools import accumulate
from typing import NamedTuple

from tamiz.dashboard.site import Visit
from tamiz.events.activity import CHECKED, REACHING
from tamiz.events.policy import Policy
from tamiz.review import activity, policies, views
from tamiz.review.cases import Case, load_cases
from tamiz.review.store import DAY, now
from tamiz.review.tables import REPORTED

DAYS = 30

_MOST_FLAGS, _MOST_CHARACTERS = 500, 100_000  # about a second's scoring
_EXAMPLES = 5


class Preview(NamedTuple):
    flags: int
    dropped: Counter[str]  # by state
    examples: list[Case]  # of those, any that were confirmed first
    reported: int
    caught: int  # of those that were reported as missed
    checked: int  # messages in the last DAYS
    more: int  # of them, that the new sensitivity would add


def preview(visit: Visit, draft: Policy) -> Preview:
    from tamiz.events.flag import decide  # which brings in the scoring code

    site, account = visit.site, visit.account
    with site.index.current() as contents:
        own = views.fitting(contents, account, views.Filter(draft.community))
        ids, _ = views.page(contents, own, "time", True, None, _MOST_FLAGS)
    with site.store.reading() as connection:
        cases = [case for case in load_cases(connection, account, ids) if not case.is_suggested]
        current = policies.policy_of(connection, draft.community)
        counts = activity.totals(connection, [draft.community], now() - DAYS * DAY, now())
    sizes = accumulate(len(case.texts[0].text) for case in cases)
    cases = [case for case, size in zip(cases, sizes, strict=True) if size <= _MOST_CHARACTERS]
    messages = [
        {"id": str(c.row.id), "text": c.texts[0].text, "community": draft.community, "revision": 0}
        for c in cases
    ]
    with site.scoring:
        site.served.refresh()
        verdicts = (detector := site.served.detector).score_many(
            message["text"] for message in messages
        )
        in_force = {draft.community: draft.model_copy(update={"topics": ()})}
        flags, _alerts = decide(messages, verdicts, in_force, detector, datetime.now(UTC))
    kept = {int(flag["id"]) for flag in flags}
    reported = {case.row.id for case in cases if case.texts[0].reason == REPORTED}
    dropped = [case for case in cases if case.row.id not in kept and case.row.id not in reported]
    return Preview(
        len(cases) - len(reported),
        Counter(case.row.state for case in dropped),
        sorted(dropped, key=lambda case: case.row.state)[:_EXAMPLES],
        len(reported),
        len(reported & kept),
        counts[CHECKED],
        max(counts[REACHING + draft.sensitivity] - counts[REACHING + current.sensitivity], 0),
    )
