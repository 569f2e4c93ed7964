"""`tamiz worker`: `chat-messages` to `offensive-content`."""

from collections.abc import Sequence
from contextlib import closing
from threading import Event
from typing import Any

from confluent_kafka import Message

from tamiz.connectors.compacted import erasure_table, policy_table
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.kafka_source import Follower, KafkaSource
from tamiz.connectors.lookups import lookups_on_demand
from tamiz.connectors.pump import pump
from tamiz.connectors.topics import watching_topics
from tamiz.detect.registry import Served
from tamiz.events.activity import Activity
from tamiz.events.reading import RecordReader
from tamiz.services.activity import ReportingSink
from tamiz.services.agent import faust_agent
from tamiz.services.moderation import Moderation
from tamiz.services.running import running
from tamiz.settings import Settings
from tamiz.telemetry.logs import log
from tamiz.telemetry.metrics import DEAD, FLAGGED, SCORED, UPDATES

# In bytes: about a second of ordinary chat, and well inside the agent's timeout for any text.
_BATCH = 4_000_000


class _Messages(KafkaSource):
    """Takes up a promoted model between batches, as the size of a batch depends on the model."""

    def __init__(self, served: Served, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._served = served

    def read(self) -> Sequence[Message]:
        self._served.refresh()
        self._most_bytes = _BATCH // self._served.detector.pipeline.slowness
        return super().read()


def run_worker(settings: Settings, stop: Event) -> None:
    settings.require("kafka.bootstrap_servers")
    kafka, topics, group = settings.kafka, settings.topics, settings.worker.group_id
    served = Served(settings, settings.worker.threads)
    with (
        running("worker", settings, SCORED, FLAGGED, UPDATES, DEAD) as tally,
        lookups_on_demand(settings, stop) as look_up,
    ):
        served.detector.warm_up()  # before joining the group, whose other members would wait
        log.info("Scoring with %s", served.detector.model)
        reader = RecordReader(settings, look_up)
        activity = Activity(topics.activity, tally.skipped)
        written = [topics.flags, topics.updates, topics.dead, topics.wellbeing, topics.activity]
        read = [topics.messages, topics.policies, topics.erasures]
        with (
            watching_topics(kafka, [*read, *written], stop),
            policy_table(settings).following(stop) as policies,
            erasure_table(settings).following(stop) as erasures,
            faust_agent(
                Moderation(
                    lambda: served.detector, reader, topics, tally, activity, policies, erasures
                )
            ) as ask_agent,
            closing(
                _Messages(served, kafka, [topics.messages], group, _BATCH, Follower(reader.forget))
            ) as source,
        ):
            pump(source, ask_agent, ReportingSink(KafkaSink(kafka), activity), tally, stop)
