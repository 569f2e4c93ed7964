"""The urgent cases that nobody has reviewed, chat by chat, and who is to be told of each."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from tamiz.notices.destination import Told
from tamiz.review.accounts import Account
from tamiz.review.store import DAY, key_of
from tamiz.review.tables import FLAG, IS_ALARMING, cases
from tamiz.vocabulary import ADMIN, INCIDENT_GAP

_ALARMS = (
    select(
        *cases.c["kind", "community", "chat"],
        func.max(cases.c.chat_name),
        func.count(),
        func.min(cases.c.alarm_at),
        func.max(cases.c.alarm_at),
        func.max(cases.c.evidence_id),
    )
    .where(IS_ALARMING)
    .group_by(cases.c.kind, cases.c.community, cases.c.chat)
)


class Alarm(NamedTuple):
    kind: str
    community: str
    chat: str
    chat_name: str
    cases: int
    first_at: int
    last_at: int
    evidence_id: int  # of the newest

    @property
    def key(self) -> bytes:
        return key_of(self.kind, self.community, self.chat)


class Due(NamedTuple):
    new: list[Alarm]
    reminders: list[Alarm]
    afterwards: dict[bytes, Told]  # once those are sent


def alarms(connection: Connection) -> list[Alarm]:
    return list(map(Alarm._make, connection.execute(_ALARMS)))


def by_recipient(found: Sequence[Alarm], accounts: Sequence[Account]) -> dict[Account, list[Alarm]]:
    """Admins are told of the flags that no moderator would be."""
    reachable = [account for account in accounts if account.email]
    admins = [account for account in reachable if account.role == ADMIN]
    named: dict[tuple[str, str], list[Account]] = {}
    for account in reachable:
        for community in account.communities:
            named.setdefault((account.kind, community), []).append(account)
    theirs: dict[Account, list[Alarm]] = {account: [] for account in reachable}
    for alarm in found:
        for account in named.get(alarm[:2], admins if alarm.kind == FLAG else ()):
            theirs[account].append(alarm)
    return theirs


def due(found: Sequence[Alarm], told: dict[bytes, Told], now: int, gather: int, remind: int) -> Due:
    """A flag that follows closely on one that was told, and is still open, is the same story."""
    result = Due([], [], {})
    for alarm in found:
        last = told.get(key := alarm.key)
        if last and (
            alarm.first_at > last.covered_to or alarm.last_at > last.covered_to + INCIDENT_GAP
        ):
            last = None
        if last is None:
            if now >= alarm.first_at + gather:
                result.new.append(alarm)
                result.afterwards[key] = Told(alarm.last_at, now, 1)
        elif now >= last.told_at + min(remind << min(last.times - 1, 20), DAY):
            result.reminders.append(alarm)
            result.afterwards[key] = Told(alarm.last_at, now, last.times + 1)
        else:
            result.afterwards[key] = last._replace(covered_to=alarm.last_at)
    return result
