"""What views filter and sort by, for every case, in memory.

Any filter can meet any order, which no set of database indexes serves, and each of those would slow
the intake. A pass over arrays costs the same for all of them. Texts stay in the store.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from threading import RLock
from typing import Any, Generic, TypeVar

import numpy as np
from sqlalchemy import Connection, bindparam, func, select

from tamiz.compiled import Longs
from tamiz.review.labels import COMBINATIONS
from tamiz.review.sifting import (
    AT,
    AUTHOR,
    CHAT,
    FIELDS,
    ID,
    LABELS,
    MODEL,
    SCORE,
    STATE,
    TEXT_ORDER,
    WAITED,
)
from tamiz.review.store import Store, counter
from tamiz.review.tables import STATES, cases, removals

Name = TypeVar("Name", bound=Hashable)
Chat = tuple[str, str, str]  # the kind of case, the community and the chat

GONE = len(STATES)
TIME_BITS = 42  # of a time in ms, which lasts until 2109

_ROWS_A_FETCH = 20_000
_STATE_CODES = {state: code for code, state in enumerate(STATES)}
_COLUMNS = select(
    *cases.c["id", "kind", "community", "chat", "chat_name", "author", "author_name", "model"],
    *cases.c["state", "labels", "at", "score", "text_order"],
    func.coalesce(cases.c.waited, -1),
)


class Codes(Generic[Name]):
    """Small numbers for names, and what each is shown as."""

    def __init__(self) -> None:
        self.of: dict[Name, int] = {}
        self.names: list[Name] = []
        self.shown: list[str] = []
        self._ranks: dict[Callable[..., Any], tuple[list[Any], list[int], Longs]] = {}

    def coded(self, names: Sequence[Name], shown: Sequence[str]) -> list[int]:
        for name, title in dict(zip(names, shown, strict=True)).items():
            if name not in self.of:
                self.of[name] = len(self.names)
                self.names.append(name)
                self.shown.append(title)
            elif title:
                self.shown[self.of[name]] = title
        return list(map(self.of.__getitem__, names))

    def ranks(self, key: Callable[[Name, str], Any]) -> Longs:
        """Of each code. Those with equal keys have one rank."""
        keys, order, ranks = self._ranks.get(key, ([], [], np.zeros(1, np.int64)))
        if (known := len(keys)) < len(self.names):
            keys += map(key, self.names[known:], self.shown[known:])
            order += range(known, len(keys))
            order.sort(key=keys.__getitem__)  # quick, as most are in order
            ranks = np.zeros(len(keys), np.int64)
            ranks[order[1:]] = np.cumsum([keys[a] != keys[b] for a, b in pairwise(order)])
            self._ranks[key] = keys, order, ranks
        return ranks


class Contents:
    def __init__(self) -> None:
        self.cases, self.size = np.zeros((FIELDS, 0), np.int64), 0
        self.chats, self.authors, self.models = Codes[Chat](), Codes[str](), Codes[str]()
        self.chats_of: dict[tuple[str, str], list[int]] = {}  # by kind and community
        self.changed: dict[tuple[str, str], int] = {}
        # Positions in the order of chat and then time. One whose case has moved stays behind.
        self.timeline_keys, self.timeline = np.zeros(0, np.int64), np.zeros(0, np.int64)

    def positions(self, ids: Any) -> Longs:
        """Of those that are here."""
        known, ids = self.cases[ID, : self.size], np.asarray(ids, np.int64)
        places = np.minimum(np.searchsorted(known, ids), self.size - 1)
        found: Longs = places[known[places] == ids] if self.size else places[:0]
        return found

    def timeline_key(self, positions: Any) -> Longs:
        keys: Longs = self.cases[CHAT, positions] << TIME_BITS | self.cases[AT, positions]
        return keys

    def take(self, arrived: Longs, change: int) -> None:
        arrived = arrived[:, np.argsort(arrived[ID], kind="stable")]
        known = len(places := self.positions(arrived[ID]))  # A new id is higher than all these.
        before, size = self.timeline_key(places), self.size + arrived.shape[1] - known
        if size > self.cases.shape[1]:
            self.cases = np.pad(
                self.cases[:, : self.size], [(0, 0), (0, size + size // 4 - self.size)]
            )
        self.cases[:, places], self.cases[:, self.size : size] = np.split(arrived, [known], axis=1)
        moved = np.concatenate(
            [places[self.timeline_key(places) != before], np.arange(self.size, size)]
        )
        self.size = size
        if len(moved):
            moved = moved[np.argsort(self.timeline_key(moved), kind="stable")]
            at = np.searchsorted(self.timeline_keys, keys := self.timeline_key(moved))
            self.timeline_keys = np.insert(self.timeline_keys, at, keys)
            self.timeline = np.insert(self.timeline, at, moved)
        self._touch(arrived[CHAT], change)

    def remove(self, ids: Sequence[int], change: int) -> None:
        self.cases[STATE, positions := self.positions(ids)] = GONE
        self._touch(self.cases[CHAT, positions], change)

    def coded(self, rows: Sequence[Sequence[Any]]) -> Longs:
        ids, kinds, communities, chats, chat_names, authors, names, models, *rest = zip(
            *rows, strict=True
        )
        states, labels, times, scores, text_orders, waits = rest
        coded, known = np.empty((FIELDS, len(rows)), np.int64), len(self.chats.names)
        places = list(zip(kinds, communities, chats, strict=True))
        coded[CHAT] = self.chats.coded(places, chat_names)
        coded[AUTHOR] = self.authors.coded(authors, names)
        coded[MODEL] = self.models.coded(models, models)
        coded[STATE] = [*map(_STATE_CODES.__getitem__, states)]
        coded[ID], coded[LABELS], coded[AT] = ids, labels, times
        coded[SCORE], coded[TEXT_ORDER], coded[WAITED] = np.array(scores) * 1e9, text_orders, waits
        coded[LABELS] &= COMBINATIONS - 1
        for code, (kind, community, _) in enumerate(self.chats.names[known:], known):
            self.chats_of.setdefault((kind, community), []).append(code)
        return coded

    def _touch(self, chats: Longs, change: int) -> None:
        self.changed |= {self.chats.names[code][:2]: change for code in np.unique(chats).tolist()}


class Index:
    """Safe across threads. It follows the store, whichever process writes to it."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, RLock()
        self._contents, self._change = Contents(), 0

    @contextmanager
    def current(self, *, catching_up: bool = True) -> Iterator[Contents]:
        with self._lock:
            if catching_up:
                self.catch_up()
            yield self._contents

    def catch_up(self) -> None:
        with self._lock, self._store.reading() as connection:
            self._catch_up(connection)

    def _catch_up(self, connection: Connection) -> None:
        change = counter(connection) or 0
        if change < self._change:  # It has been restored from a backup.
            self._contents, self._change = Contents(), 0
        if change == self._change:
            return
        contents, since = self._contents, {"since": self._change}
        query = _COLUMNS.where(cases.c.changed > bindparam("since")) if self._change else _COLUMNS
        rows = connection.execute(
            query, since, execution_options={"stream_results": not self._change}
        )
        if parts := list(map(contents.coded, rows.partitions(_ROWS_A_FETCH))):
            contents.take(np.concatenate(parts, axis=1), change)
        if self._change:
            removed = select(removals.c.case_id).where(removals.c.changed > self._change)
            contents.remove(connection.scalars(removed).all(), change)
        self._change = change
