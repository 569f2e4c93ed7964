"""Moderators' decisions as rows to train on."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from tamiz.review.accounts import Account
from tamiz.review.cases import Case, load_cases
from tamiz.review.outgoing import iso_at
from tamiz.review.statements import in_parts
from tamiz.review.store import Store
from tamiz.review.tables import CONFIRMED, FLAG, OPEN, REPORTED, cases
from tamiz.vocabulary import ADMIN, FLAG_LABELS, LISTED_WORD

_LABELS = [label for label in FLAG_LABELS if label != LISTED_WORD]
_HARMLESS_MAY_HAVE = ("obscene", "aggressive", "targeted")


def training_row(case: Case) -> dict[str, Any] | None:
    """Of the text that was decided on, which an edit may have followed.

    A label is None unless a person judged it: to confirm a flag is not to check its labels.
    """
    if not (standing := case.standing):
        return None
    decision = standing[-1]
    text = next(text for text in case.texts if text.id == decision.evidence_id)
    labels: dict[str, int | None] = dict.fromkeys(_LABELS)
    if decision.state != CONFIRMED:
        labels |= {name: 0 for name in _LABELS if name not in _HARMLESS_MAY_HAVE}
    elif any(earlier.action in ("relabel", "report") for earlier in standing):
        labels |= {name: int(name in case.labels) for name in _LABELS}
    return {
        "text": text.text,
        "label": int(decision.state == CONFIRMED),
        **labels,
        "community": case.row.community,
        "reason": text.reason,
        "score": None if text.reason == REPORTED else text.score,
        "model": text.model or None,
        "decided_at": iso_at(decision.at),
    }


def all_training_rows(store: Store) -> Iterator[dict[str, Any]]:
    is_decided = (cases.c.kind == FLAG) & (cases.c.state != OPEN)
    with store.reading() as connection:
        for ids in in_parts(
            connection.scalars(select(cases.c.id).where(is_decided).order_by(cases.c.id))
        ):
            yield from filter(
                None, map(training_row, load_cases(connection, Account("", ADMIN), ids))
            )
