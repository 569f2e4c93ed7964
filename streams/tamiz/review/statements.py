"""Reading and writing many rows, in whichever way SQLite or PostgreSQL does it soonest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    TableClause,
    any_,
    literal,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import OperationalError

from tamiz.review.tables import counters

Item = TypeVar("Item")

_PARAMETERS, _MANY_ROWS = 5_000, 20


@dataclass(frozen=True)
class Writing:
    """Writers take turns, so whatever they number is committed in the order of its numbers."""

    connection: Connection
    change: int
    now: int

    def numbers(self, counter: str, count: int) -> range:
        """New ones, that are never given again."""
        last = advanced(self.connection, counter, count)
        return range(last - count + 1, last + 1)

    def insert(self, table: TableClause, rows: Sequence[dict[str, Any]]) -> None:
        """Many go straight to the driver, as binding their values would take most of the time."""
        if len(rows) < _MANY_ROWS:
            if rows:
                self.connection.execute(table.insert(), rows)
            return
        names, values = ", ".join(f'"{name}"' for name in rows[0]), itemgetter(*rows[0])
        if is_sqlite(self.connection):
            marks = f"({', '.join('?' * len(rows[0]))})"
            # Not `executemany`, which waits for Python's lock again after each row.
            for part in in_parts(rows, _PARAMETERS // len(rows[0])):
                self.connection.exec_driver_sql(
                    f"INSERT INTO {table.name} ({names}) VALUES {', '.join([marks] * len(part))}",
                    tuple(chain.from_iterable(map(values, part))),
                )
            return
        import psycopg  # which SQLAlchemy has loaded, for PostgreSQL alone

        driver: Any = self.connection.connection
        try:
            with (
                driver.cursor() as cursor,
                cursor.copy(f"COPY {table.name} ({names}) FROM STDIN") as copy,
            ):
                for row in map(values, rows):
                    copy.write_row(row)
        except psycopg.OperationalError as error:
            self.connection.invalidate()
            raise OperationalError(None, None, error) from None

    def put(self, table: Table, rows: Sequence[dict[str, Any]], adding: str | None = None) -> None:
        """Insert, or else replace. A column that is named by `adding` is summed instead."""
        if not rows:
            return
        insert = (sqlite if is_sqlite(self.connection) else postgresql).insert(table)
        keys = table.primary_key.columns.keys()
        updated = {name: insert.excluded[name] for name in rows[0] if name not in keys}
        if adding:
            updated[adding] = table.c[adding] + updated[adding]
        self.connection.execute(
            insert.on_conflict_do_update(index_elements=keys, set_=updated), rows
        )


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def in_parts(items: Iterable[Item], size: int = _PARAMETERS) -> Iterator[list[Item]]:
    listed = list(items)
    return (listed[at : at + size] for at in range(0, len(listed), size))


def among(
    connection: Connection, column: ColumnElement[Item], values: Iterable[Item]
) -> Iterator[ColumnElement[bool]]:
    """Conditions that between them pick these values, each small enough for one statement."""
    for part in in_parts(values):
        if is_sqlite(connection):
            yield column.in_(part)
        else:  # One array costs psycopg a fraction of what as many parameters do.
            yield column == any_(literal(part, postgresql.ARRAY(column.type)))


def advanced(connection: Connection, name: str, step: int) -> int:
    update = counters.update().where(counters.c.name == name).values(value=counters.c.value + step)
    return int(connection.execute(update.returning(counters.c.value)).scalar_one())
