"""What the intake does between batches: publishing, catching up on state, and retention.

The pages write only to the store, so they work while Kafka is down, and nothing is half done.
"""

import time
from collections.abc import Callable

from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.pump import Hold
from tamiz.events.erasure import Erasures
from tamiz.events.policy import BUILT_IN, Policies, Policy
from tamiz.events.records import keyed_by_id
from tamiz.review import forgetting, policies
from tamiz.review.outgoing import decisions_after
from tamiz.review.store import Store, StoreUnavailableError, counter
from tamiz.review.tables import counters
from tamiz.settings import Topics
from tamiz.telemetry.logs import log

_EVERY_S, _EXPIRE_EVERY_S, _WIPE_EVERY_S = 0.5, 3_600, 86_400
_DECISIONS_A_WRITE = 2_000
_PUBLISHED = "published"


class StoreKeeper:
    def __init__(
        self,
        store: Store,
        topics: Topics,
        sink: KafkaSink,
        published_policies: Callable[[], Policies],
        published_erasures: Callable[[], Erasures],
    ) -> None:
        self._store, self._topics, self._sink = store, topics, sink
        self._policies, self._erasures = published_policies, published_erasures
        self._stored: dict[str, Policy] = {}
        self._seen: tuple[object, object] = None, None
        self._due_at = self._expire_at = self._wipe_at = 0.0
        self._has_traces = False

    def tend(self, while_waiting: Hold, is_busy: bool) -> None:
        """Before a batch is filed, the store must know every erasure that the topic does."""
        if not is_busy and time.monotonic() < self._due_at:
            return
        state = published, erasures = self._policies(), self._erasures()
        is_same = all(now is before for now, before in zip(state, self._seen, strict=True))
        if is_same and time.monotonic() < self._due_at:
            return
        self._match_erasures(erasures, while_waiting)
        self._match_policies(published, while_waiting)
        self._publish_decisions(while_waiting)
        if time.monotonic() >= self._expire_at:
            if removed := forgetting.expire(self._store, while_waiting):
                log.info("Retention removed %d cases.", removed)
                self._has_traces = True
            if self._has_traces and time.monotonic() >= self._wipe_at:
                self._wipe()
            self._expire_at = time.monotonic() + _EXPIRE_EVERY_S
        self._seen, self._due_at = state, time.monotonic() + _EVERY_S

    def _wipe(self) -> None:
        """It rewrites the whole search index, so retention asks for it only once a day."""
        self._has_traces = True
        try:
            forgetting.wipe(self._store)
        except StoreUnavailableError as error:
            log.warning("%s It is tried again within the hour.", error)
            self._wipe_at = 0
        else:
            self._has_traces, self._wipe_at = False, time.monotonic() + _WIPE_EVERY_S

    def _match_erasures(self, published: Erasures, while_waiting: Hold) -> None:
        """Either side may be the one that is new, or restored from a backup."""
        with self._store.reading() as connection:
            stored = forgetting.stored_erasures(connection)
        if (new := published.beyond(stored)) and forgetting.erase(self._store, new):
            self._wipe()
        records = [erasure.record(self._topics.erasures) for erasure in stored.beyond(published)]
        self._sink.write(records, while_waiting)

    def _match_policies(self, published: Policies, while_waiting: Hold) -> None:
        with self._store.reading() as connection:
            self._stored = stored = policies.latest(connection, self._stored)
        if any(p.version > stored.get(name, BUILT_IN).version for name, p in published.items()):
            with self._store.writing() as writing:
                policies.adopt(writing, published.values())
            return
        unpublished = [policy for name, policy in stored.items() if policy != published.get(name)]
        self._sink.write([p.record(self._topics.policies) for p in unpublished], while_waiting)

    def _publish_decisions(self, while_waiting: Hold) -> None:
        with self._store.reading() as connection:
            done = counter(connection, _PUBLISHED) or 0
            items, last = decisions_after(connection, done, _DECISIONS_A_WRITE)
        if last > done:
            records = [keyed_by_id(self._topics.decisions, item.event) for item in items]
            self._sink.write(records, while_waiting)
            with self._store.writing() as writing:
                is_behind = (counters.c.name == _PUBLISHED) & (counters.c.value < last)
                writing.connection.execute(counters.update().where(is_behind).values(value=last))
