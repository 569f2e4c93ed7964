"""Flags and decisions as they leave the store, for Kafka and for webhooks. Alerts never do."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Column, Connection, Row, select

from tamiz.events.values import iso_time
from tamiz.review.labels import URGENT, names_of
from tamiz.review.store import key_of
from tamiz.review.tables import CONFIRMED, FLAG, REPORTED, cases, decisions, evidence

UNKNOWN_MESSAGE = "reported:"  # starts the id of a message that a moderator typed in
SUGGESTED_MESSAGE = f"{UNKNOWN_MESSAGE}api:"  # and of one that a client of the API gave

_SCHEMA = 1
_WHERE = ("community", "chat", "chat_name", "thread", "author")
_ABOUT = [*cases.c["kind", "message_id", "raised_labels", *_WHERE], cases.c.id.label("case")]


class Outgoing(NamedTuple):
    number: int  # They are committed in this order.
    case: int
    at: int  # when the store got it
    happened_at: int
    labels: tuple[str, ...]
    score: float  # 1 for what a person reported
    is_urgent: bool
    event: dict[str, Any]  # which has no text
    text: str
    spans: str


class Stretch(NamedTuple):
    items: list[Outgoing]
    last: int  # the number that it reaches, past those that are not to be sent


def flags_after(connection: Connection, number: int, count: int) -> Stretch:
    """Without historical, replayed and reported ones."""
    query = select(evidence, *_ABOUT).join(cases, cases.c.id == evidence.c.case_id)
    rows = connection.execute(
        query.where(evidence.c.id > number).order_by(evidence.c.id).limit(count)
    ).all()
    items = []
    for row in rows:
        if row.kind == FLAG and row.is_live:
            event = _about(row) | {
                "event_id": row.event_id or key_of(row.message_id, str(row.revision)).hex(),
                "labels": orjson.loads(row.scores),
                **{name: getattr(row, name) for name in ("score", "model", "policy", "reason")},
                "scored_at": iso_at(row.scored_at),
            }
            items.append(_outgoing(row, row.filed_at, row.scored_at, event))
    return Stretch(items, rows[-1].id if rows else number)


def decisions_after(connection: Connection, number: int, count: int) -> Stretch:
    """Without notes."""
    query = (
        select(
            decisions,
            *evidence.c["revision", "score", "text", "spans", "event_id", "reason"],
            *_ABOUT,
        )
        .join(cases, cases.c.id == decisions.c.case_id)
        .join(evidence, evidence.c.id == decisions.c.evidence_id)
    )
    rows = connection.execute(
        query.where(decisions.c.id > number).order_by(decisions.c.id).limit(count)
    ).all()
    items = []
    for row in rows:
        if row.kind == FLAG and row.action != "note":
            event = _about(row) | {
                "event_id": key_of(row.message_id, str(row.id), str(row.at)).hex(),
                "flag_event_id": row.event_id or None,
                **{name: getattr(row, name) for name in ("action", "state", "version")},
                "labels": list(names_of(row.labels)) if row.state == CONFIRMED else [],
                "decided_by": row.account or None,
                "decided_at": iso_at(row.at),
            }
            items.append(_outgoing(row, row.at, row.at, event))
    return Stretch(items, rows[-1].id if rows else number)


def numbered_before(connection: Connection, time: int) -> dict[str, int]:
    """The last of the flags, and of the decisions, that the store had by then."""

    def last(number: Column[int], at: Column[int]) -> int:
        query = select(number).where(at < time).order_by(number.desc()).limit(1)
        return connection.scalar(query) or 0

    flags = last(evidence.c.id, evidence.c.filed_at)
    return {"flags": flags, "decisions": last(decisions.c.id, decisions.c.at)}


def _about(row: Row[Any]) -> dict[str, Any]:
    where = {name: value for name in _WHERE if (value := getattr(row, name))}
    revision = None if row.reason == REPORTED else row.revision
    return {"schema": _SCHEMA, "id": row.message_id, "revision": revision, **where}


def _outgoing(row: Row[Any], at: int, happened_at: int, event: dict[str, Any]) -> Outgoing:
    # Whoever was sent a flag for its labels must also hear that they were corrected.
    bits, score = row.labels | row.raised_labels, 1 if row.reason == REPORTED else row.score
    labels, is_urgent = names_of(bits), bool(row.labels & URGENT)
    return Outgoing(
        row.id, row.case, at, happened_at, labels, score, is_urgent, event, row.text, row.spans
    )


def iso_at(milliseconds: int) -> str:
    return iso_time(datetime.fromtimestamp(milliseconds / 1_000, UTC))
