"""The cases that an account asks for: filtered, sorted, and grouped into incidents."""

from collections.abc import Collection, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from tamiz.compiled import Bools, Ints, Longs
from tamiz.review import sifting
from tamiz.review.accounts import Account
from tamiz.review.index import GONE, TIME_BITS, Chat, Codes, Contents
from tamiz.review.labels import BIT, COMBINATIONS, URGENT
from tamiz.review.sifting import AT, AUTHOR, CHAT, ID, LABELS, SCORE, STATE, TEXT_ORDER
from tamiz.review.tables import CONFIRMED, OPEN, STATES
from tamiz.review.words import plain
from tamiz.vocabulary import FLAG_LABELS, INCIDENT_GAP, TOPICS

Sort = Literal["priority", "time", "community", "chat", "author", "text", "label", "score", "state"]

END_OF_TIME = 2**TIME_BITS

_NEIGHBOURS = 200  # An incident reaches so many flags to each side.
_NO_RANKS = np.zeros(0, np.int64)
_BITS = np.arange(COMBINATIONS)
_URGENCY = (_BITS & URGENT != 0).astype(np.int64)
_GRAVITY = np.max(
    [(_BITS & BIT[name] != 0) * rank for rank, name in enumerate([*FLAG_LABELS, *TOPICS][::-1], 1)],
    0,
)
_RANKS: dict[Sort, Longs] = {"priority": _URGENCY, "label": _GRAVITY}
_FIELDS: dict[Sort, int] = {
    "priority": LABELS,
    "time": AT,
    "community": CHAT,
    "chat": CHAT,
    "author": AUTHOR,
    "text": TEXT_ORDER,
    "label": LABELS,
    "score": SCORE,
    "state": STATE,
}


class Filter(NamedTuple):
    """None stands for any."""

    community: str | None = None
    chat: str | None = None
    authors: Collection[str] | None = None
    label: str | None = None
    state: str | None = None
    since: int = 0
    until: int = END_OF_TIME
    found: Longs | None = None  # the ids that a search gave


class Cursor(NamedTuple):
    """The last case of the page before, as it was then."""

    id: int
    value: int
    at: int


class Incident(NamedTuple):
    id: int  # of its first case
    flags: int
    authors: int
    since: int
    until: int  # exclusive


def communities(contents: Contents, account: Account) -> list[str]:
    return [name for kind, name in contents.chats_of if account.may_see(kind, name)]


def chats(contents: Contents, account: Account, community: str | None) -> list[int]:
    """Their codes."""
    names = [name for name in communities(contents, account) if community in (None, name)]
    return [code for name in names for code in contents.chats_of[account.kind, name]]


def last_change(contents: Contents, account: Account) -> int:
    return max((at for place, at in contents.changed.items() if account.may_see(*place)), default=0)


def fitting(contents: Contents, account: Account, wanted: Filter) -> Ints:
    """Positions in the index. Every list and count of cases starts here.

    The filters that leave the fewest go first, as each reads only what the last one left.
    """
    cases, positions = contents.cases, np.arange(contents.size, dtype=np.int32)
    if wanted.found is not None:
        positions = np.sort(contents.positions(wanted.found).astype(np.int32))
    if wanted.authors is not None:
        codes = [contents.authors.of[name] for name in contents.authors.of.keys() & wanted.authors]
        positions = sifting.allowed(positions, cases[AUTHOR], _marked(codes, contents.authors))
    if wanted.label:
        positions = sifting.allowed(positions, cases[LABELS], _BITS & BIT[wanted.label] != 0)
    if (wanted.since, wanted.until) != (0, END_OF_TIME):
        positions = sifting.between(positions, cases[AT], wanted.since, wanted.until)
    codes = chats(contents, account, wanted.community)
    if wanted.chat is not None:
        codes = [code for code in codes if contents.chats.names[code][2] == wanted.chat]
    if len(codes) < len(contents.chats.names):
        positions = sifting.allowed(positions, cases[CHAT], _marked(codes, contents.chats))
    states = np.array([wanted.state in (None, state) for state in STATES] + [False])  # and GONE
    return sifting.allowed(positions, cases[STATE], states)


def decided(contents: Contents, positions: Ints) -> Ints:
    chosen: Ints = positions[contents.cases[STATE, positions] != STATES.index(OPEN)]
    return chosen


def earliest(contents: Contents, account: Account, community: str | None) -> int:
    """The time of the first case that there has been."""
    starts = np.array(chats(contents, account, community), np.int64) << TIME_BITS
    firsts = contents.timeline_keys[np.searchsorted(contents.timeline_keys, starts)]
    return int((firsts - starts).min(initial=END_OF_TIME))


def within_incident(contents: Contents, account: Account, wanted: Filter, case: int) -> Filter:
    for position in contents.positions([case]).tolist():
        kind, community, chat = contents.chats.names[contents.cases[CHAT, position]]
        if account.may_see(kind, community):
            at = int(contents.cases[AT, position])
            *_, since, until = incidents(contents, [case]).get(case) or (at, at + 1)
            return wanted._replace(community=community, chat=chat, since=since, until=until)
    return wanted._replace(until=0)


def page(
    contents: Contents,
    positions: Ints,
    sort: Sort,
    descending: bool,
    after: Cursor | None,
    size: int,
) -> tuple[list[int], Cursor | None]:
    """Ids, and where the next page starts if there is one."""
    cases, field, ranks = contents.cases, _FIELDS[sort], _ranks(contents, sort)
    sign, tie_sign = _signs(sort, descending)
    bound = 2**63 - 1, 0, 0
    if after:
        value = after.value
        if field in (CHAT, AUTHOR):  # Their codes are not the same in every process.
            value = next(iter(cases[field, contents.positions([after.id])].tolist()), 0)
        value = int(ranks[value % len(ranks)]) if len(ranks) else value
        bound = sign * value, tie_sign * after.at, tie_sign * after.id
    chosen = sifting.foremost(cases, positions, field, ranks, sign, tie_sign, bound, size + 1)
    last = (
        Cursor(*cases[[ID, field, AT], chosen[size - 1]].tolist()) if len(chosen) > size else None
    )
    return cases[ID, chosen[:size]].tolist(), last


def in_order(contents: Contents, positions: Ints, sort: Sort, descending: bool) -> Longs:
    """The ids of all, in the order of the pages."""
    values, at, ids = (contents.cases[field, positions] for field in (_FIELDS[sort], AT, ID))
    ranks, (sign, tie_sign) = _ranks(contents, sort), _signs(sort, descending)
    keys = tie_sign * ids, tie_sign * at, sign * (ranks[values] if len(ranks) else values)
    ordered: Longs = ids[np.lexsort(keys)[::-1]]
    return ordered


def incidents(contents: Contents, ids: Iterable[int]) -> dict[int, Incident]:
    """Of those that are not alone. They are worked out here, as flags arrive in any order."""
    cases, found = contents.cases, dict[int, Incident]()
    for position in contents.positions(list(ids)).tolist():
        if int(cases[ID, position]) in found:
            continue
        key = contents.timeline_key(position)
        first, past = np.searchsorted(
            contents.timeline_keys, [key - INCIDENT_GAP, key + INCIDENT_GAP + 1]
        )
        if past - first < 2:
            continue
        middle = int(np.searchsorted(contents.timeline_keys, key))
        around = slice(max(middle - _NEIGHBOURS, 0), middle + _NEIGHBOURS)
        keys, near = contents.timeline_keys[around], contents.timeline[around]
        is_there = (contents.timeline_key(near) == keys) & (cases[STATE, near] != GONE)
        keys, near = keys[is_there], near[is_there]
        chains = np.cumsum(np.diff(keys, prepend=0) > INCIDENT_GAP)
        own = chains[keys == key]
        if len(own) and len(chain := near[chains == own[0]]) > 1:
            members, times = cases[ID, chain].tolist(), cases[AT, chain[[0, -1]]].tolist()
            people = len(set(cases[AUTHOR, chain].tolist()))
            incident = Incident(members[0], len(chain), people, times[0], times[1] + 1)
            found = dict.fromkeys(members, incident) | found
    return found


def confirmed_counts(
    contents: Contents, account: Account, authors: Collection[str]
) -> dict[str, int]:
    """How many confirmed cases of each the account may see, if any."""
    confirmed = fitting(contents, account, Filter(authors=authors, state=CONFIRMED))
    counts = np.bincount(contents.cases[AUTHOR][confirmed])
    return {contents.authors.names[code]: int(counts[code]) for code in np.flatnonzero(counts)}


def _marked(codes: list[int], among: Codes[Any]) -> Bools:
    is_marked = np.zeros(len(among.names), bool)
    is_marked[codes] = True
    return is_marked


def _signs(sort: Sort, descending: bool) -> tuple[int, int]:
    """Equals are in the order of time, the newest first."""
    sign = 1 if descending else -1
    return sign, sign if sort in ("time", "priority") else 1


def _ranks(contents: Contents, sort: Sort) -> Longs:
    if sort == "author":
        return contents.authors.ranks(_by_person)
    if sort in ("community", "chat"):
        return contents.chats.ranks(_by_community if sort == "community" else _by_chat)
    return _RANKS.get(sort, _NO_RANKS)


def _by_person(author: str, name: str) -> tuple[str, str]:
    return plain(name or author), author


def _by_community(chat: Chat, _: str) -> tuple[str, str]:
    return plain(chat[1]), chat[1]


def _by_chat(chat: Chat, name: str) -> tuple[str, Chat]:
    return plain(name or chat[2]), chat
