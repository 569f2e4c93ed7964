"""Where a replay's flags go."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from tamiz.connectors import clients
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.topics import absence
from tamiz.errors import ServiceError
from tamiz.events.flag import Flag
from tamiz.events.records import keyed_by_id
from tamiz.settings import Settings
from tamiz.tables.writing import is_flat, packed, write_file

_FIRST_COLUMNS = ("id", "text", "score")


def deliver(
    batches: Iterable[list[Flag]], settings: Settings, topics: Sequence[str], path: Path | None
) -> None:
    """To each of the topics, and to a file of the suffix's kind."""
    if topics:
        batches = _produced(batches, settings, topics)
    if path is None:
        deque(batches, maxlen=0)
    else:
        flat = is_flat(path)
        rows = ([_flattened(flag) for flag in flags] if flat else flags for flags in batches)
        write_file(path, (packed(batch, flat) for batch in rows if batch), _FIRST_COLUMNS)


def _produced(
    batches: Iterable[list[Flag]], settings: Settings, topics: Sequence[str]
) -> Iterator[list[Flag]]:
    settings.require("kafka.bootstrap_servers")
    admin = clients.admin(settings.kafka)
    for topic in topics:
        if problem := absence(admin, topic):
            if topic != settings.topics.flags:
                problem = problem.replace("run `tamiz init`", "create it with kafka-topics.sh")
            raise ServiceError(f"Cannot write the flags: {problem}.")
    with closing(KafkaSink(settings.kafka)) as sink:
        for flags in batches:
            sink.write([keyed_by_id(topic, flag) for topic in topics for flag in flags])
            yield flags


def _flattened(flag: Flag) -> Flag:
    """A column for each label."""
    return {name: value for name, value in flag.items() if name != "labels"} | dict(flag["labels"])
