"""Cases in full, as a person is shown them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import BigInteger, Connection, Row, bindparam, select

from tamiz.review.accounts import Account
from tamiz.review.arrivals import change_key
from tamiz.review.labels import URGENT, names_of
from tamiz.review.outgoing import SUGGESTED_MESSAGE
from tamiz.review.tables import REOPEN, cases, changes, decisions, evidence

_IDS = bindparam("ids", type_=BigInteger, expanding=True)
_CASES = select(cases).where(cases.c.id.in_(_IDS))
_CHANGES = select(changes).where(changes.c.message_key.in_(bindparam("keys", expanding=True)))
_TEXTS = (
    select(evidence)
    .where(evidence.c.case_id.in_(_IDS))
    .order_by(evidence.c.revision.desc(), evidence.c.id.desc())
)
_HISTORY = select(decisions).where(decisions.c.case_id.in_(_IDS)).order_by(decisions.c.id)


@dataclass
class Case:
    row: Row[Any]  # of `cases`
    texts: list[Row[Any]]  # of `evidence`, the latest first
    history: list[Row[Any]]  # of `decisions`, the earliest first
    changes: list[Row[Any]]  # of its message: in its own community, and in all

    @property
    def labels(self) -> tuple[str, ...]:
        return names_of(self.row.labels)

    @property
    def is_urgent(self) -> bool:
        return bool(self.row.labels & URGENT)

    @property
    def is_suggested(self) -> bool:
        return bool(self.row.message_id.startswith(SUGGESTED_MESSAGE))

    @property
    def is_deleted(self) -> bool:
        return any(change.deleted for change in self.changes)

    @property
    def is_edited(self) -> bool:
        """Whether the chat has a later text than any here."""
        shown = self.texts[0].revision
        return any(change.revision > shown for change in self.changes) and not self.is_deleted

    @property
    def standing(self) -> list[Row[Any]]:
        """The decisions that have not been undone. The last is the one that holds."""
        stack: list[Row[Any]] = []
        for decision in self.history:
            if decision.action == "undo":
                stack.pop()
            elif decision.action == REOPEN:
                stack.clear()
            elif decision.action != "note":
                stack.append(decision)
        return stack


def load_cases(connection: Connection, account: Account, ids: Sequence[int]) -> list[Case]:
    """In the order asked for, without those that are gone or that the account may not see."""
    asked = {"ids": list(ids)}
    rows = connection.execute(_CASES, asked).all()
    keys = {row.id: {row.message_key, change_key(row.message_key, row.community)} for row in rows}
    every_key = {"keys": [key for own in keys.values() for key in own]}
    known = {change.message_key: change for change in connection.execute(_CHANGES, every_key)}
    found = {
        row.id: Case(row, [], [], [known[key] for key in keys[row.id] if key in known])
        for row in rows
        if account.may_see(row.kind, row.community)
    }
    asked = {"ids": list(found)}
    for text in connection.execute(_TEXTS, asked).all():
        found[text.case_id].texts.append(text)
    for decision in connection.execute(_HISTORY, asked).all():
        found[decision.case_id].history.append(decision)
    return [case for number in ids if (case := found.get(number)) and case.texts]


def pieces(text: Row[Any]) -> list[tuple[str, bool]]:
    """A text's stretches, and whether each is marked."""
    cut, done = [], 0
    for start, end, _ in sorted(orjson.loads(text.spans)):
        if end > done:
            cut += [(text.text[done:start], False), (text.text[max(start, done) : end], True)]
            done = end
    return [piece for piece in (*cut, (text.text[done:], False)) if piece[0]]
