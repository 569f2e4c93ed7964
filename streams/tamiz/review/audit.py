"""The log of who did what. The database itself refuses to change it. It holds no message's text."""

from typing import Any, NamedTuple

import orjson
from sqlalchemy import select

from tamiz.review.statements import Writing
from tamiz.review.store import Store, storable
from tamiz.review.tables import audit
from tamiz.tables.encoding import to_json


class Entry(NamedTuple):
    id: int
    at: int
    actor: str
    action: str
    details: dict[str, Any]


def record(writing: Writing, actor: str, action: str, **details: Any) -> None:
    entry = {"at": writing.now, "actor": storable(actor), "action": action}
    writing.insert(audit, [entry | {"details": to_json(details).decode()}])


def entries(store: Store, count: int, before: int | None = None) -> list[Entry]:
    """The newest first."""
    query = select(*audit.c[Entry._fields]).order_by(audit.c.id.desc()).limit(count)
    with store.reading() as connection:
        rows = connection.execute(query.where(audit.c.id < before) if before else query)
        return [Entry._make([*row[:-1], orjson.loads(row.details)]) for row in rows]
