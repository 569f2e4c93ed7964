"""`tamiz worker`: `chat-messages` to `offensive-content`."""

from contextlib import closing
from threading import Event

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


def run_worker(settings: Settings, stop: Event) -> None:
    settings.require("kafka.bootstrap_servers")
    kafka, topics, group = settings.kafka, settings.topics, settings.worker.group_id
    served = Served(settings, settings.worker.threads)

    def next_batch_size() -> int:
        """It depends on the model, so this is when a promoted one is taken up."""
        served.refresh()
        return _BATCH // served.detector.pipeline.slowness

    with (
        running("worker", settings, SCORED, FLAGGED, UPDATES, DEAD) as tally,
        lookups_on_demand(settings, stop) as look_up,
    ):
        served.detector.warm_up()  # before joining the group, whose other members would wait
        log.info("Scoring with %s", served.detector.model)
        reader = RecordReader(settings, look_up)
        activity = Activity(topics.activity, tally.skipped)
        written = [topics.flags, topics.updates, topics.dead, topics.wellbeing, topics.activity]
        read, state = [topics.messages], [topics.policies, topics.erasures]
        with (
            watching_topics(kafka, [*read, *state, *written], stop),
            policy_table(settings).following(stop) as policies,
            erasure_table(settings).following(stop) as erasures,
        ):
            moderation = Moderation(
                lambda: served.detector, reader, topics, tally, activity, policies, erasures
            )
            sink, follower = ReportingSink(KafkaSink(kafka), activity), Follower(reader.forget)
            with (
                faust_agent(moderation) as ask_agent,
                closing(KafkaSource(kafka, read, group, next_batch_size, follower)) as source,
            ):
                pump(source, ask_agent, sink, tally, stop)
