"""tamiz's own: `/v1/score` and `/v1/messages`."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, model_validator

from tamiz.api.callers import Caller
from tamiz.api.desk import Desk
from tamiz.api.operations import Batch, Dialect, Json, Name, Operation, Probability, Shape, Text
from tamiz.api.refusals import RequestError, invalid
from tamiz.vocabulary import MAY_SCORE, MAY_SEND

_VISIBLE = re.compile(r"\S")


class ScoreRequest(Shape):
    """Give `text` or `texts`."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "anyOf": [{"required": ["text"]}, {"required": ["texts"]}],
            "examples": [{"text": "eres un inútil", "mask": True}],
        },
    )

    text: Text | None = None
    texts: Batch[Text] | None = None
    community: Name | None = Field(default=None, description="Whose policy applies.")
    mask: bool = Field(default=False, description="Also return each text with its spans masked.")
    topics: bool = Field(
        default=False, description="Also return the topics, if the key is allowed them."
    )


class Span(Shape):
    """Code points of the text; `end` is exclusive."""

    start: int
    end: int
    label: str


class Verdict(Shape):
    flagged: bool = Field(description="Under the community's policy.")
    score: Probability = Field(description="That a moderator should look.")
    labels: dict[str, Probability]
    spans: list[Span]
    model: str
    reason: Literal["model", "swearing", "listed_word"] | None
    policy: int = Field(description="Its version; 0 is the built-in one.")
    masked: str | None = None
    topics: dict[str, Probability] | None = None
    topic_spans: list[Span] | None = None


class Verdicts(Shape):
    verdicts: list[Verdict]


class Message(Shape):
    """A deletion has only `id` and `deleted`."""

    # A field that is not ours may be another schema's way of saying "private".
    model_config = ConfigDict(extra="forbid")

    id: Annotated[Name, Field(min_length=1)] | int
    text: Text | None = None
    visibility: Literal["public", "group", "direct"] = "public"
    community: Name | None = None
    chat: Name | int | None = None
    chat_name: Name | None = None
    thread: Name | int | None = None
    author: Name | int | None = None
    author_name: Name | None = None
    edited_by: Name | int | None = None
    sent_at: Name | float | None = Field(default=None, description="ISO 8601, or since the epoch.")
    edited_at: Name | float | None = None
    revision: int | None = Field(default=None, description="Grows with each edit.")
    edited: bool | None = None
    historical: bool | None = None
    deleted: bool | None = None


class MessagesRequest(Shape):
    """One message by itself is taken too."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"messages": [{"id": "m1", "text": "eres un inútil", "author": "u17"}]}]
        },
    )

    messages: Batch[Message]

    @model_validator(mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        is_one = isinstance(given, dict) and "messages" not in given
        return {"messages": [given]} if is_one else given


class Skipped(Shape):
    index: int
    reason: str


class Receipt(Shape):
    accepted: int
    skipped: list[Skipped] = Field(description="Those that [privacy] does not let tamiz read.")


class Fault(Shape):
    code: str
    message: str
    field: str | None


class Error(Shape):
    error: Fault


async def score(desk: Desk, caller: Caller, asked: ScoreRequest) -> Json:
    """Score a text, or a batch.

    Answers `text` with a verdict, and `texts` with `verdicts` in the same order. Nothing is kept.
    """
    texts = asked.texts if asked.text is None else [asked.text]
    if texts is None or (asked.texts is not None and asked.text is not None):
        raise invalid("Give either `text`, a string, or `texts`, a list of them.", "text")
    verdicts = await desk.judge(caller, texts, asked.community, topics=asked.topics)
    if asked.mask:
        for text, verdict in zip(texts, verdicts, strict=True):
            verdict["masked"] = masked(text, verdict["spans"])
    return verdicts[0] if asked.texts is None else {"verdicts": verdicts}


async def messages(desk: Desk, caller: Caller, asked: MessagesRequest) -> Json:
    """Send messages to the stream.

    Answers once the broker has acknowledged them. Their flags then reach the moderators.
    """
    given = [message.model_dump(exclude_none=True) for message in asked.messages]
    skipped = await desk.send(caller, given)
    reasons = [{"index": at, "reason": str(reason)} for at, reason in skipped.items()]
    return {"accepted": len(given) - len(skipped), "skipped": reasons}


def masked(text: str, spans: Sequence[Json]) -> str:
    """With * for all but the white space of each span, so that offsets still hold."""
    letters = list(text)
    for span in spans:
        place = slice(span["start"], span["end"])
        letters[place] = _VISIBLE.sub("*", text[place])
    return "".join(letters)


def _error(error: RequestError) -> Json:
    return {"error": {"code": error.code, "message": str(error), "field": error.field}}


NATIVE = Dialect(
    "tamiz",
    (
        Operation("/v1/score", MAY_SCORE, ScoreRequest, Verdict | Verdicts, score),
        Operation("/v1/messages", MAY_SEND, MessagesRequest, Receipt, messages, also_takes=Message),
    ),
    Error,
    _error,
)
