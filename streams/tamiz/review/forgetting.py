"""Taking cases out of the store: an erased author's, and those past its retention."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from sqlalchemy import Connection, select

from tamiz.events.erasure import Erasure, Erasures
from tamiz.review import audit, tables
from tamiz.review.statements import Writing, among, in_parts, is_sqlite
from tamiz.review.store import DAY, Store, StoreUnavailableError, counter, now
from tamiz.review.tables import cases, changes, decisions, evidence, search


def stored_erasures(connection: Connection) -> Erasures:
    rows = connection.execute(select(*tables.erasures.c[Erasure._fields])).all()
    return _erasures(frozenset(map(Erasure._make, rows)))


@lru_cache(1)
def _erasures(rows: frozenset[Erasure]) -> Erasures:
    """The same object, which remembers the authors that it has hashed."""
    return Erasures(rows)


def erase(store: Store, new: Iterable[Erasure]) -> int:
    """Remove the cases that they cover, and return how many. None is filed again."""
    covering, everyone = Erasures(new), select(cases.c.author).distinct()
    with store.reading() as connection:  # The slow part, which holds up no writer.
        change = counter(connection)
        authors = set(filter(covering.until, connection.scalars(everyone)))
    with store.writing() as writing:
        connection, query = writing.connection, select(*cases.c["id", "author", "at", "filed_at"])
        latest = connection.scalars(everyone.where(cases.c.changed > change))
        authors.update(filter(covering.until, latest))
        theirs = [
            row
            for these in among(connection, cases.c.author, authors)
            for row in connection.execute(query.where(these))
            if min(row.at, row.filed_at) <= (covering.until(row.author) or 0)
        ]
        _remove(writing, [row.id for row in theirs])
        writing.put(tables.erasures, [erasure._asdict() for erasure in covering.all])
    return len(theirs)


def wipe(store: Store) -> None:
    """Have the database drop its own copies of what was deleted, as far as it can be told to."""
    with store.reading() as connection:
        if not is_sqlite(connection):
            connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql("VACUUM cases, evidence, decisions, search")
            return
    with store.writing() as writing:
        writing.connection.exec_driver_sql("INSERT INTO search(search) VALUES ('optimize')")
    with store.reading() as connection:
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            raise StoreUnavailableError(f"A long read keeps deleted text in {store.name}-wal.")


def oldest_kept(store: Store) -> int:
    return now() - store.retention_days * DAY if store.retention_days else 0


def expire(store: Store, on_step: Callable[[], None] = lambda: None) -> int:
    """In steps, so that decisions need not wait. Returns the number of cases removed."""
    if (before := oldest_kept(store)) <= 0:
        return 0
    with store.reading() as connection:
        old = connection.scalars(select(cases.c.id).where(cases.c.at < before)).all()
    for ids in in_parts(old):
        with store.writing() as writing:
            still = select(cases.c.id).where(cases.c.id.in_(ids), cases.c.at < before)
            _remove(writing, writing.connection.scalars(still).all())
        on_step()
    with store.writing() as writing:
        writing.connection.execute(changes.delete().where(changes.c.filed_at < before))
        if old:
            audit.record(writing, "", "retention", cases=len(old), days=store.retention_days)
    return len(old)


def _remove(writing: Writing, ids: Sequence[int]) -> None:
    for table, key in (
        (decisions, "case_id"),
        (evidence, "case_id"),
        (search, "rowid"),
        (cases, "id"),
    ):
        for these in among(writing.connection, table.c[key], ids):
            writing.connection.execute(table.delete().where(these))
    writing.insert(tables.removals, [{"case_id": n, "changed": writing.change} for n in ids])
