"""Every setting, by section."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from tamiz.errors import SettingsError
from tamiz.settings.fields import Fields, Section, preset
from tamiz.settings.review import Api, Dashboard, Days, Notify, Smtp, Store, Webhook

CONFIG_FILE = Path("tamiz.toml")


def _dotted(properties: Any) -> Any:
    """TOML nests an unquoted «sasl.username», and a variable's name can hold no dot."""

    def flatten(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in table.items():
            name = prefix + (key if key == "log_level" or "." in key else key.replace("_", "."))
            yield from flatten(value, name + ".") if isinstance(value, dict) else [(name, value)]

    return dict(flatten(properties, "")) if isinstance(properties, dict) else properties


def _check_uri(uri: str) -> str:
    """The driver would take part of such a password for a host, and look it up."""
    if re.match(r"[^/]*://[^/]*/[^?]*@", uri):
        raise ValueError("in the user and the password, write / as %2F, @ as %40 and : as %3A")
    return uri


Properties = Annotated[dict[str, str | bool | int | float], BeforeValidator(_dotted)]
TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


class Kafka(Section):
    bootstrap_servers: str | None = None
    properties: Properties = Field(default={}, repr=False)


class Topics(Section):
    messages: TopicName = "chat-messages"
    flags: TopicName = "offensive-content"
    updates: TopicName = "offensive-content-updates"
    dead: TopicName = "chat-messages-dead"
    wellbeing: TopicName = "wellbeing-alerts"
    decisions: TopicName = "moderation-decisions"
    activity: TopicName = "tamiz-activity"
    capture_state: TopicName = "tamiz-capture-state"
    policies: TopicName = "tamiz-policies"
    erasures: TopicName = "tamiz-erasures"

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.model_dump().values())) < len(type(self).model_fields):
            raise ValueError("each topic needs a name of its own")
        return self


class Mongo(Section):
    uri: Annotated[str, AfterValidator(_check_uri)] | None = Field(default=None, repr=False)
    database: str | None = None
    collection: str | None = None
    source: str | None = None

    @property
    def is_wanted(self) -> bool:
        return bool(self.uri or self.database)


class Privacy(Section):
    group: bool = False
    direct: bool = False

    @property
    def readable(self) -> frozenset[str]:
        return frozenset(["public", *(kind for kind, opted_in in self if opted_in)])


class Worker(Section):
    model: str | None = None
    group_id: str = Field(default="tamiz-worker", min_length=1)
    processes: int = Field(default=1, ge=1, le=256)
    threads: int | None = Field(default=None, ge=1)


class Models(Section):
    folder: str = Field(default="tamiz-models", min_length=1)


class Archive(Section):
    url: str | None = Field(default=None, repr=False)
    pseudonym_key: str | None = Field(default=None, repr=False)
    messages: bool = False
    retention_days: Days | None = None
    roll_seconds: float = Field(default=300, gt=0)
    roll_megabytes: float = Field(default=64, gt=0, le=1_024)
    group_id: str = Field(default="tamiz-archive", min_length=1)
    hdfs: Properties = Field(default={}, repr=False)

    @property
    def is_wanted(self) -> bool:
        return bool(self.url or self.pseudonym_key or self.messages)

    def secret(self) -> str:
        if not self.pseudonym_key:
            raise SettingsError(
                "The archive needs a secret to make authors' pseudonyms with. Set pseudonym_key "
                "under [archive], or TAMIZ_ARCHIVE__PSEUDONYM_KEY, to the output of "
                "`openssl rand -hex 32`, and keep it."
            )
        return self.pseudonym_key


class Monitoring(Section):
    host: str = "127.0.0.1"
    port: int | None = Field(default=None, ge=0, le=65_535)
    stall_seconds: float = Field(default=90, gt=0)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="TAMIZ_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    kafka: Kafka = Kafka()
    topics: Topics = Topics()
    mongo: Mongo = Mongo()
    fields: Fields = Fields()
    privacy: Privacy = Privacy()
    worker: Worker = Worker()
    models: Models = Models()
    archive: Archive = Archive()
    store: Store = Store()
    dashboard: Dashboard = Dashboard()
    api: Api = Api()
    notify: Notify = Notify()
    smtp: Smtp = Smtp()
    webhooks: dict[str, Webhook] = {}
    monitoring: Monitoring = Monitoring()

    @property
    def wants_notices(self) -> bool:
        return bool(self.smtp.host or self.webhooks)

    @model_validator(mode="after")
    def _with_the_presets_collection(self) -> Self:
        if self.fields.preset and not self.mongo.collection:
            self.mongo = self.mongo.model_copy(update=preset(self.fields.preset)["mongo"])
        return self

    def require(self, *keys: str) -> None:
        """Raise if any of these settings, written «section.key», has no value."""
        missing = [
            f"{key} under [{section}] in {CONFIG_FILE}, or TAMIZ_{section.upper()}__{key.upper()}"
            for section, key in (name.split(".") for name in keys)
            if not getattr(getattr(self, section), key)
        ]
        if missing:
            raise SettingsError(
                f"Missing setting: set {'; and '.join(missing)}. `tamiz init` writes a first "
                "config, and `tamiz demo` needs none."
            )
