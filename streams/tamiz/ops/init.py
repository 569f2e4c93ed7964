"""`tamiz init`: a first config, and the topics."""

import os
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from secrets import token_hex
from shlex import quote

from tamiz.connectors.topics import NO_BROKER, create_topics, topic_table
from tamiz.errors import FileError, ServiceError
from tamiz.settings import Settings
from tamiz.tables.encoding import to_json

WITHOUT_KAFKA = (
    "If you have no Kafka, `docker compose --file deploy/kafka.yml up --detach --wait` in "
    "tamiz's clone starts one at 127.0.0.1:9092."
)

_SERVERS_LINE = '# bootstrap_servers = "localhost:9092"'
_KEY_LINE = '# pseudonym_key = "a long secret"'
_RETENTION_LINE = "# retention_days = 365"  # of the store, and of the archive


def write_config(
    path: Path,
    bootstrap_servers: str | None,
    archive_messages: bool = False,
    retention_days: int = 0,
) -> bool:
    """False if there is one already, which is left as it is."""
    text = files("tamiz.ops").joinpath("config_template.toml").read_text("utf-8")
    if bootstrap_servers:
        line = f"bootstrap_servers = {to_json(bootstrap_servers).decode()}"
        text = text.replace(_SERVERS_LINE, line)
    if "TAMIZ_ARCHIVE__PSEUDONYM_KEY" not in os.environ:
        text = text.replace(_KEY_LINE, f'pseudonym_key = "{token_hex(32)}"')
    if archive_messages:
        text = text.replace("# messages = false", "messages = true")
    if retention_days:
        text = text.replace(_RETENTION_LINE, f"retention_days = {retention_days}")
    try:
        # For its owner's eyes only, as it holds a secret.
        with open(path, "x", encoding="utf-8", opener=partial(os.open, mode=0o600)) as file:
            file.write(text)
    except FileExistsError:
        return False
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror}.") from error
    return True


def set_up_topics(settings: Settings, say: Callable[[str], None]) -> None:
    """Create the missing topics. Where that cannot be done, print the commands that do it."""
    topics, servers = topic_table(settings.topics), settings.kafka.bootstrap_servers
    if not servers:
        say("No topics yet: set bootstrap_servers under [kafka] and run this again, or run:")
        for topic in topics:
            say("  " + topic.command("HOST:PORT"))
        say(WITHOUT_KAFKA)
        return
    outcome = create_topics(settings.kafka, topics)
    failed = {topic: reason for topic, reason in outcome.items() if reason}
    if NO_BROKER in failed.values():
        raise ServiceError(
            f"No broker answers at {servers}, so there are no topics yet. Check bootstrap_servers "
            f"and properties under [kafka], and run `tamiz init` again. {WITHOUT_KAFKA}"
        )
    for topic in topics:
        if topic in failed:
            say("To create it yourself: " + topic.command(quote(servers)))
        else:
            say(f"{'Created' if topic in outcome else 'Found'} the topic {topic.name}.")
    if failed:
        reasons = "; ".join(dict.fromkeys(failed.values()))
        raise ServiceError(f"Could not create {len(failed)} topics: {reasons}.")
