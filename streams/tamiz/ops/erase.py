"""`tamiz erase`: one author's text, out of the store and the archive, and kept out."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from secrets import token_hex

from tamiz.archive import cleaning
from tamiz.archive.folders import DEFAULT_URL, open_folders, trouble
from tamiz.archive.rows import Pseudonyms
from tamiz.connectors import clients
from tamiz.connectors.compacted import erasure_table
from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.topics import require_compacted, topic_setting, topic_table
from tamiz.errors import ServiceError
from tamiz.events.erasure import Erasure, Erasures, hashed
from tamiz.review import audit, forgetting
from tamiz.review.store import DAY, Store, file_of, now
from tamiz.settings import Settings

_FOR_READERS_S = 2  # A running service has read an erasure by then.


def erase(
    settings: Settings, author: str, actor: str, report: Callable[[float], None]
) -> Iterator[str]:
    """Yields what it has done. If it fails halfway, running it again finishes the job."""
    settings.require("kafka.bootstrap_servers")
    topic, key = settings.topics.erasures, settings.archive.pseudonym_key
    pseudonyms = Pseudonyms(key) if key else None
    earlier = erasure_table(settings).now().all
    require_compacted(settings.kafka, topic)
    salt, until = earlier[0].salt if earlier else token_hex(16), now()
    names = [author, *([pseudonyms.of(author)] if pseudonyms else [])]
    new = [Erasure(salt, hashed(salt, name), until) for name in names]
    # The store comes first, so that the count is this command's and not the intake's. If this
    # stops there, the intake publishes the erasure.
    yield _from_store(settings, new, actor)
    with closing(KafkaSink(settings.kafka)) as sink:
        sink.write([erasure.record(topic) for erasure in new])
    yield f"Recorded on {topic}: no service will keep what this author has written so far."
    time.sleep(_FOR_READERS_S)
    yield _from_archive(settings, pseudonyms, Erasures([*earlier, *new]), report)
    yield from _remaining(settings)


def _from_store(settings: Settings, new: list[Erasure], actor: str) -> str:
    if (path := file_of(settings.store)) and not path.exists():
        return f"Store: there is none at {path}. One elsewhere is erased when its intake next runs."
    with closing(Store(settings.store)) as store:
        removed = forgetting.erase(store, new)
        with store.writing() as writing:
            audit.record(writing, actor, "author erased", author_hash=new[0].author[:12])
        forgetting.wipe(store)
    hint = "" if removed else " An author is named by id, as at the foot of a flag's own page."
    return f"Store: removed {removed:,} cases from {store.name}, with their notes.{hint}"


def _from_archive(
    settings: Settings,
    pseudonyms: Pseudonyms | None,
    erasures: Erasures,
    report: Callable[[float], None],
) -> str:
    folders = open_folders(settings.archive)
    topics = settings.topics.flags, settings.topics.messages
    try:
        fingerprint = pseudonyms.fingerprint if pseudonyms else None
        cleaned = cleaning.erase(folders, topics, erasures, fingerprint, report)
    except OSError as error:
        raise ServiceError(f"Not finished: {trouble(error)}. Then run this again.") from error
    if cleaned.foreign:
        raise ServiceError(
            f"Not finished: {cleaned.foreign:,} of the archive's files have pseudonyms of a key "
            "that archive.pseudonym_key is not. Run this again with each key that it has had."
        )
    if not cleaned.read:
        return f"Archive: there are no files in {settings.archive.url or DEFAULT_URL}."
    files = f"{cleaned.files:,} of {cleaned.read:,} files"
    return f"Archive: removed the text of {cleaned.rows:,} rows, in {files}."


def _remaining(settings: Settings) -> Iterator[str]:
    names, admin = settings.topics, clients.admin(settings.kafka)
    yield "Kafka cannot remove single records. The text remains, until retention ends, on:"
    for topic in topic_table(names):
        if topic.name in (names.messages, names.flags, names.wellbeing, names.dead):
            said = topic_setting(admin, topic.name, "retention.ms")
            kept = int(said) if said else (topic.retention_days or 0) * DAY
            if not 0 <= kept < 36_500 * DAY:
                yield f"  {topic.name}: for ever, as it has no retention"
                continue
            doubt = "" if said else ", if it has the retention that `tamiz init` gives"
            end = datetime.now(UTC) + timedelta(milliseconds=kept)
            yield f"  {topic.name}: until about {end:%Y-%m-%d}{doubt}"
    yield "It also remains in the chat's own database, and in any backup, export or notice."
