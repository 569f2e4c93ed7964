"""A table that lives on a compacted topic."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Event
from typing import Generic, TypeVar

from confluent_kafka import Message

from tamiz.connectors.topic_range import TopicReader
from tamiz.connectors.topics import require_compacted
from tamiz.errors import ServiceError
from tamiz.events.erasure import Erasure, Erasures, read_erasure
from tamiz.events.policy import Policies, Policy, read_policy
from tamiz.settings import Kafka, Settings
from tamiz.telemetry.health import health

Row = TypeVar("Row")
Whole = TypeVar("Whole")


def saved_rows(kafka: Kafka, topic: str) -> dict[bytes, bytes]:
    """The latest value of each key."""
    batches = TopicReader(kafka, topic).batches(on_poll=health.beat)
    rows = {record.key() or b"": record.value() for batch in batches for record in batch}
    return {key: value for key, value in rows.items() if value is not None}


class Followed(Generic[Row, Whole]):
    """A table that is read whole on entering, and from then on whenever it is asked for."""

    def __init__(
        self,
        kafka: Kafka,
        topic: str,
        read: Callable[[bytes], Row | None],
        gather: Callable[[list[Row]], Whole],
    ) -> None:
        self._kafka, self._topic, self._read, self._gather = kafka, topic, read, gather

    @contextmanager
    def following(self, stop: Event | None = None) -> Iterator[Callable[[], Whole]]:
        """Yields a function that gives the same object for as long as no row changes.

        A service, which has a `stop`, waits for a broker that is down.
        """
        with ExitStack() as stack:

            def start() -> Callable[[], list[Message]]:
                reader = TopicReader(self._kafka, self._topic)
                return stack.enter_context(reader.following(health.beat))

            if stop:
                require_compacted(self._kafka, self._topic)
            unread = (
                health.retrying(self._topic, start, ServiceError, str, stop) if stop else start()
            )
            rows: dict[bytes | None, Row] = {}
            whole = self._gather([])

            def current() -> Whole:
                nonlocal whole
                for record in (records := unread()):
                    if (value := record.value()) is None:
                        rows.pop(record.key(), None)
                    elif (row := self._read(value)) is not None:
                        rows[record.key()] = row
                if records:
                    whole = self._gather(list(rows.values()))
                return whole

            current()
            yield current

    def now(self) -> Whole:
        with self.following() as current:
            return current()


def policy_table(settings: Settings) -> Followed[Policy, Policies]:
    def by_community(policies: list[Policy]) -> Policies:
        return {policy.community: policy for policy in policies}

    return Followed(settings.kafka, settings.topics.policies, read_policy, by_community)


def erasure_table(settings: Settings) -> Followed[Erasure, Erasures]:
    return Followed(settings.kafka, settings.topics.erasures, read_erasure, Erasures)
