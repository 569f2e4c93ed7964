"""Settings: from flags, then TAMIZ_<SECTION>__<KEY>, then tamiz.toml."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic_settings
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from tamiz.errors import SettingsError, suggest

CONFIG_FILE = Path("tamiz.toml")

Visibility = Literal["public", "group", "direct"]
Stored = bool | int | str
TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


def _check_path(path: str) -> str:
    if any(not part or part.isdigit() or part[0] == "$" for part in path.split(".")):
        raise ValueError('give a field, such as "user.name"; it cannot be inside an array')
    return path


FieldPath = Annotated[str, AfterValidator(_check_path)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Kafka(_Section):
    bootstrap_servers: str | None = None
    properties: dict[str, str | bool | int | float] = Field(default={}, repr=False)

    @field_validator("properties", mode="before")
    @classmethod
    def _dotted(cls, properties: Any) -> Any:
        """TOML nests an unquoted «sasl.username», and a variable's name can hold no dot."""

        def flatten(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
            for key, value in table.items():
                name = prefix + (key if key == "log_level" else key.replace("_", "."))
                yield from (
                    flatten(value, name + ".") if isinstance(value, dict) else [(name, value)]
                )

        return dict(flatten(properties, "")) if isinstance(properties, dict) else properties


class Topics(_Section):
    messages: TopicName = "chat-messages"
    flags: TopicName = "offensive-content"
    dead: TopicName = "chat-messages-dead"
    capture_state: TopicName = "tamiz-capture-state"

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len(set(self.model_dump().values())) < len(type(self).model_fields):
            raise ValueError("each topic needs a name of its own")
        return self


class Mongo(_Section):
    uri: str | None = Field(default=None, repr=False)
    database: str | None = None
    collection: str | None = None
    source: str | None = None


class VisibilityValues(_Section):
    public: list[Stored] = ["public"]
    group: list[Stored] = ["group"]
    direct: list[Stored] = ["direct"]

    @model_validator(mode="after")
    def _unambiguous(self) -> Self:
        if len({*self.public, *self.group, *self.direct}) < sum(len({*v}) for _, v in self):
            raise ValueError("a value is listed under two kinds of room")
        return self


class Fields(_Section):
    id: FieldPath = "_id"
    text: FieldPath = "text"
    community: FieldPath = "community"
    chat: FieldPath = "chat"
    chat_name: FieldPath = "chat_name"
    author: FieldPath = "author"
    author_name: FieldPath = "author_name"
    thread: FieldPath = "thread"
    sent_at: FieldPath = "sent_at"
    visibility: FieldPath | None = None
    visibility_values: VisibilityValues = VisibilityValues()
    visibility_if_missing: Visibility | None = None
    all_public: bool = False

    @model_validator(mode="after")
    def _one_privacy_rule(self) -> Self:
        if self.visibility and self.all_public:
            raise ValueError("set either visibility or all_public, not both")
        return self


class Privacy(_Section):
    group: bool = False
    direct: bool = False

    @property
    def readable(self) -> frozenset[str]:
        return frozenset(["public", *(kind for kind, opted_in in self if opted_in)])


class Worker(_Section):
    model: str = "default"
    group_id: str = Field(default="tamiz-worker", min_length=1)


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


def load_settings(config: Path | None = None, flags: Mapping[str, Any] | None = None) -> Settings:
    """`flags` has keys written «section.key»; those that are None were not given."""
    from_file = _read(config or CONFIG_FILE) if config or CONFIG_FILE.exists() else {}
    given: dict[str, Any] = {}
    for name, value in (flags or {}).items():
        if value is not None:
            section, key = name.split(".")
            given.setdefault(section, {})[key] = value

    _refuse_misspelt_sections()

    class Layered(Settings):
        @classmethod
        def settings_customise_sources(
            cls, settings_cls: type[BaseSettings], *_: Any, **sources: PydanticBaseSettingsSource
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            file = pydantic_settings.InitSettingsSource(settings_cls, from_file)
            return sources["init_settings"], sources["env_settings"], file

    try:
        return Layered(**given)
    except ValidationError as error:  # Not chained: it quotes values, which may be passwords.
        raise SettingsError(" ".join(dict.fromkeys(map(_explain, error.errors())))) from None
    except pydantic_settings.SettingsError as error:
        raise SettingsError(f'Wrong TAMIZ_ variable: {error}. Write lists as ["a"].') from None


def _refuse_misspelt_sections() -> None:
    """pydantic-settings passes over a variable whose section it does not know."""
    for name in os.environ:
        if found := re.match(r"TAMIZ_(\w+?)__", name):
            for near in get_close_matches(found[1].lower(), Settings.model_fields, 1, cutoff=0.8):
                if near != found[1].lower():
                    raise SettingsError(f"Unknown variable {name}. Did you mean {near.upper()}?")


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise SettingsError(f"{path} is not valid TOML in UTF-8: {error}.") from error


def _explain(fault: Mapping[str, Any]) -> str:
    *sections, key = where = [str(part) for part in fault["loc"]]
    if fault["type"] == "extra_forbidden":
        model: Any = Settings
        for section in sections:
            model = model.model_fields[section].annotation
        homes = [name for name, section in Settings.model_construct() if key in dict(section)]
        hint = f"It belongs under [{homes[0]}]." if homes else suggest(key, model.model_fields)
        return f"Unknown setting {'.'.join(where)}. {hint}"
    cause = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "string_pattern_mismatch":
        cause = "use letters, digits, '.', '_' or '-'"
    return f"Wrong setting {'.'.join(where[:3])}: {cause}."
