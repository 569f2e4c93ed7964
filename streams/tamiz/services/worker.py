"""`tamiz worker`: `chat-messages` to `offensive-content`."""

from contextlib import closing
from threading import Event

from tamiz.connectors.compacted import erasure_table, policy_table
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.kafka_source import Follower, KafkaSource
from tamiz.connectors.lookups import lookups_on_demand
from tamiz.connectors.pump import pump
from tamiz.connectors.topics import watching_topics
from tamiz.detect.detector import Detector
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
_BATCH, _SECOND_OPINION_BATCH = 4_000_000, 200_000


def run_worker(settings: Settings, stop: Event) -> None:
    settings.require("kafka.bootstrap_servers")
    kafka, topics, group = settings.kafka, settings.topics, settings.worker.group_id
    detector = Detector.load(settings.worker.model, settings.worker.threads)
    most_bytes = _SECOND_OPINION_BATCH if detector.has_second_opinion else _BATCH
    with (
        running("worker", settings, SCORED, FLAGGED, UPDATES, DEAD) as tally,
        lookups_on_demand(settings, stop) as look_up,
    ):
        detector.warm_up()  # before joining the group, whose other members would wait
        log.info("Scoring with %s", detector.model)
        reader = RecordReader(settings, look_up)
        activity = Activity(topics.activity, tally.skipped)
        written = [topics.flags, topics.updates, topics.dead, topics.wellbeing, topics.activity]
        read = [topics.messages, topics.policies, topics.erasures]
        with (
            watching_topics(kafka, [*read, *written], stop),
            policy_table(settings).following(stop) as policies,
            erasure_table(settings).following(stop) as erasures,
            faust_agent(
                Moderation(detector, reader, topics, tally, activity, policies, erasures)
            ) as ask_agent,
            closing(
                KafkaSource(kafka, [topics.messages], group, most_bytes, Follower(reader.forget))
            ) as source,
        ):
            pump(source, ask_agent, ReportingSink(KafkaSink(kafka), activity), tally, stop)
