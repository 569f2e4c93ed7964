"""The sections for the store and what uses it: the dashboard, the API and the notices."""

import re
from base64 import b64decode
from string import Formatter
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from tamiz.errors import suggest
from tamiz.settings.fields import Section
from tamiz.vocabulary import FLAG_LABELS

LINK_FIELDS = ("id", "community", "chat", "chat_name", "thread", "author")

_SECRET_BYTES = range(24, 65)
_RUNS_CODE = ("javascript", "data", "vbscript")

Days = Annotated[int, Field(ge=1, le=36_500)]
Port = Annotated[int, Field(ge=0, le=65_535)]
Language = Literal["en", "es", "ca"]


def _check_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"\s", url):
        raise ValueError("give an address that starts with https:// or http://")
    try:
        _ = parts.port
    except ValueError:
        raise ValueError("its port is not a number up to 65535") from None
    return url


def _check_origin(url: str) -> str:
    parts = urlsplit(_check_address(url))
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise ValueError("give the dashboard a host name of its own, with no path")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def _check_link(template: str) -> str:
    start = re.match(r"([a-z][a-z0-9+.-]*)://[^/?{]+[/?]", template, re.IGNORECASE)
    if not start or start[1].lower() in _RUNS_CODE:
        raise ValueError("start it with a fixed address, as in https://chat.example.org/{chat}")
    for _, name, style, conversion in Formatter().parse(template):
        if name is not None and (name not in LINK_FIELDS or style or conversion):
            raise ValueError(f"a message has no {{{name}}}. {suggest(name, LINK_FIELDS)}")
    return template


def _check_secrets(secrets: str) -> str:
    try:
        sizes = [len(b64decode(s.removeprefix("whsec_"), validate=True)) for s in secrets.split()]
    except ValueError:
        sizes = []
    if not sizes or any(size not in _SECRET_BYTES for size in sizes):
        raise ValueError("write whsec_ and then the output of `openssl rand -base64 32`")
    return secrets


def _check_label(label: str) -> str:
    if label not in FLAG_LABELS:
        raise ValueError(f"there is no label {label!r}. {suggest(label, FLAG_LABELS)}")
    return label


Address = Annotated[str, AfterValidator(_check_address)]


class Store(Section):
    url: str = Field(default="tamiz.db", min_length=1, repr=False)
    retention_days: Days | None = None
    group_id: str = Field(default="tamiz-intake", min_length=1)
    intake: bool = True


class Listening(Section):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: Port

    @property
    def address(self) -> str:
        host = "localhost" if self.host in ("0.0.0.0", "::") else self.host
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"


class Api(Listening):
    port: Port = 8701
    threads: int | None = Field(default=None, ge=1, le=256)
    perspective_threshold: float | None = Field(default=None, gt=0, lt=1)


class Dashboard(Listening):
    port: Port = 8700
    url: Annotated[str, AfterValidator(_check_origin)] | None = None
    trusted_proxies: list[str] = Field(default=["127.0.0.1", "::1"])
    session_hours: float = Field(default=12, gt=0, le=8_760)
    chat_link: Annotated[str, AfterValidator(_check_link)] | None = None

    @property
    def address(self) -> str:
        return self.url or super().address


class Smtp(Section):
    host: str | None = None
    port: int | None = Field(default=None, ge=1, le=65_535)
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = None
    password: str | None = Field(default=None, repr=False)
    sender: str | None = None
    include_text: bool = False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.host and "@" not in (self.sender or ""):
            raise ValueError("set sender to the address that notices come from")
        return self


class Webhook(Section):
    url: Address = Field(repr=False)
    format: Literal["standard", "slack"] = "standard"
    secret: Annotated[str, AfterValidator(_check_secrets)] | None = Field(default=None, repr=False)
    events: list[Literal["flags", "decisions"]] = Field(default=["flags", "decisions"])
    communities: list[str] = Field(default=[])
    labels: list[Annotated[str, AfterValidator(_check_label)]] = Field(default=[])
    min_score: float = Field(default=0, ge=0, le=1)
    include_text: bool = False
    language: Language = "en"
    proxy: Address | None = Field(default=None, repr=False)

    @model_validator(mode="after")
    def _signed(self) -> Self:
        if self.format == "standard" and not self.secret:
            raise ValueError("set secret to whsec_ and the output of `openssl rand -base64 32`")
        return self


class Notify(Section):
    gather_seconds: float = Field(default=10, ge=0, le=600)
    remind_minutes: float = Field(default=60, gt=0, le=1_440)
    language: Language = "en"
