"""What other programs may count on in each event: the source of the JSON Schemas in the manual.

The stream builds events as plain dicts, for speed, and a test holds those to these shapes.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from tamiz.events.flag import MOST_SPANS
from tamiz.events.values import LONGEST_FIELD
from tamiz.text.limits import LONGEST_TEXT

Short = Annotated[str, Field(max_length=LONGEST_FIELD)]
Id = Annotated[Short, Field(min_length=1)]
Text = Annotated[str, Field(max_length=LONGEST_TEXT)]
Probability = Annotated[float, Field(ge=0, le=1)]
AnyTime = str | float | dict[str, Any]

# Of a field that is left out when it has no value, and is never null.
ABSENT: Any = None


class _Shape(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Message(_Shape):
    """On `chat-messages`. Fields other than these are ignored."""

    model_config = ConfigDict(
        json_schema_extra={
            "if": {"properties": {"deleted": {"const": True}}, "required": ["deleted"]},
            "else": {"required": ["text"]},
        }
    )

    id: Id | float | dict[str, Any]
    """An object is an ObjectId or a UUID in extended JSON."""
    text: Text = ABSENT
    """Required, except in a deletion."""
    visibility: Literal["public", "group", "direct"] | None = None
    """With none it is public. `group` is a closed room. Any other value is skipped."""
    community: Any = None
    """Decides whose policy applies, and who sees the flag."""
    chat: Any = None
    """The room's id."""
    chat_name: Any = None
    """The room's name."""
    thread: Any = None
    """The thread's id."""
    author: Any = None
    """The author's id, by which erasure finds their messages."""
    author_name: Any = None
    """The author's name."""
    edited_by: Any = None
    """The id of whoever edited it."""
    sent_at: AnyTime | None = None
    """ISO 8601 (UTC if it has no zone), epoch seconds or milliseconds, or extended JSON."""
    edited_at: AnyTime | None = None
    """Likewise. For an update of the text, capture takes MongoDB's clock if there is none."""
    revision: int | None = None
    """Grows with each edit. With none it is MongoDB's cluster time, which one transaction's
    changes share; else `edited_at` in microseconds; else the record's offset."""
    edited: bool = False
    """Implied by `edited_at`, and by a `revision` that counts from 1 and is 2 or more."""
    historical: bool = False
    """It is from a backfill or a connector's snapshot."""
    scoped: bool = False
    """Its sender speaks only for its `community`, as does an API key for some. Its flag never
    shares a case with one that has no community."""
    deleted: bool = False
    """Makes it a deletion, as does a tombstone whose key is the id."""


class Span(_Shape):
    """Offsets count code points of the original text, and `end` is exclusive."""

    start: int = Field(ge=0)
    end: int = Field(ge=0)
    label: str


class _Modelled(_Shape):
    model: str
    """The model's name and the start of its checksum."""


class _Judged(_Modelled):
    flagged: bool
    """Whether `score` reaches the threshold. Abuse is rare, so that is well under 0.5."""
    score: Probability
    """The probability that a moderator should look, in a chat where 2% of messages offend."""
    labels: dict[str, Probability]
    """A probability for each label. `score` is an output of its own, not the largest of them."""
    spans: list[Span]
    """The `start`, `end` and `label` of the words behind a flag. Swearing, a rude word or a score
    near the threshold gives them too. Offsets count code points, and `end` is exclusive."""


class Verdict(_Judged):
    """What the model makes of one text."""

    topics: dict[str, Probability]
    """A probability for each topic. Topics say what a message is about, and never flag it."""
    topic_spans: list[Span]
    """The words behind each topic of 0.5 or more, with the topic as the `label`."""


class _Event(_Shape):
    schema_: Literal[1] = Field(alias="schema")
    """The version of its shape."""
    event_id: str
    """The same when it is delivered again."""
    id: Id
    """The message's."""
    community: Short = ABSENT
    chat: Short = ABSENT


class _Placed(_Event):
    chat_name: Short = ABSENT
    thread: Short = ABSENT
    author: Short = ABSENT


class _Raised(_Placed):
    event_id: str
    """The same when it is delivered again, and new for another revision, text, model or policy."""
    text: Text
    """With U+FFFD for a lone surrogate."""
    visibility: Literal["public", "group", "direct"]
    author_name: Short = ABSENT
    edited_by: Short = ABSENT
    sent_at: datetime = ABSENT
    edited_at: datetime = ABSENT
    edited: Literal[True] = ABSENT
    historical: Literal[True] = ABSENT
    scoped: Literal[True] = ABSENT
    revision: int
    """Of several for one message, the highest is the latest."""
    policy: int
    """The version of the community's policy; 0 for the built-in one."""
    scored_at: datetime
    """In UTC."""


class Flag(_Judged, _Raised):
    """On `offensive-content`, where every record is a flag."""

    flagged: Literal[True]
    spans: list[Span] = Field(max_length=MOST_SPANS)
    """A word that the policy always flags has the label `listed_word`."""
    reason: Literal["model", "swearing", "listed_word"]
    """`model` if the score reached the policy's threshold."""
    replayed: Literal[True] = ABSENT
    """It is from `tamiz replay`."""
    pseudonymised: Literal[True] = ABSENT
    """It was replayed from the archive, so `author` is the pseudonym."""


class Alert(_Modelled, _Raised):
    """On `wellbeing-alerts`, for communities that watch a topic."""

    topics: dict[str, Probability]
    """The watched ones of 0.5 or more."""
    spans: list[Span] = Field(max_length=MOST_SPANS)
    """The words behind those topics."""


class Update(_Event):
    """On `offensive-content-updates`, for every edit and deletion, flagged or not."""

    change: Literal["edited", "deleted"]
    """A deletion is final."""
    revision: int
    """The highest wins."""
    flagged: bool = ABSENT
    """Of an edit: whether the new text raised a flag."""


class Decision(_Placed):
    """On `moderation-decisions`, with no text and no notes."""

    id: Id
    """The message's. It starts with `reported:` for one that a moderator typed in or that came as
    the API's feedback, which the platform does not know."""
    state: Literal["confirmed", "wrong", "open"]
    """After the action. Act on this."""
    action: Literal["confirm", "wrong", "relabel", "undo", "report", "reopen"]
    """`reopen` follows an edit."""
    version: int
    """Of several for one message, the highest holds."""
    labels: list[str]
    """Empty unless it is confirmed."""
    revision: int | None
    """Of the text that was decided on. Null for a message that was reported as missed."""
    flag_event_id: str | None
    """The `event_id` of that text's flag, if it had one."""
    decided_by: str | None
    """The account's name. Null for `reopen`."""
    decided_at: datetime
    """In UTC."""


SHAPES: tuple[type[BaseModel], ...] = Message, Verdict, Flag, Update, Alert, Decision
