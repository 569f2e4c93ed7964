"""Cases in full, as a person is shown them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import BigInteger, Connection, Row, bindparam, select

from tamiz.review.accounts import Account
from tamiz.review.labels import URGENT, names_of
from tamiz.review.outgoing import SUGGESTED_MESSAGE
from tamiz.review.tables import cases, changes, decisions, evidence

_IDS = bindparam("ids", type_=BigInteger, expanding=True)
_CASES = (
    select(cases, changes.c.revision.label("last_revision"), changes.c.deleted)
    .outerjoin(changes, changes.c.message_key == cases.c.message_key)
    .where(cases.c.id.in_(_IDS))
)
_TEXTS = (
    select(evidence)
    .where(evidence.c.case_id.in_(_IDS))
    .order_by(evidence.c.revision.desc(), evidence.c.id.desc())
)
_HISTORY = select(decisions).where(decisions.c.case_id.in_(_IDS)).order_by(decisions.c.id)


@dataclass
class Case:
    row: Row[Any]  # of `cases`, with what `changes` has of its message
    texts: list[Row[Any]]  # of `evidence`, the latest first
    history: list[Row[Any]]  # of `decisions`, the earliest first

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
        return bool(self.row.deleted)

    @property
    def is_edited(self) -> bool:
        """Whether the chat has a later text than any here."""
        last = self.row.last_revision
        return last is not None and last > self.texts[0].revision and not self.is_deleted

    @property
    def standing(self) -> list[Row[Any]]:
        """The decisions that have not been undone. The last is the one that holds."""
        stack: list[Row[Any]] = []
        for decision in self.history:
            if decision.action == "undo":
                stack.pop()
            elif decision.action == "reopen":
                stack.clear()
            elif decision.action != "note":
                stack.append(decision)
        return stack


def load_cases(connection: Connection, account: Account, ids: Sequence[int]) -> list[Case]:
    """In the order asked for, without those that are gone or that the account may not see."""
    asked = {"ids": list(ids)}
    found = {
        row.id: Case(row, [], [])
        for row in connection.execute(_CASES, asked).all()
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
