"""OpenAI's `/v1/moderations`."""

from http import HTTPStatus
from secrets import token_hex
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Discriminator, Field, Tag

from tamiz.api.callers import Caller
from tamiz.api.desk import Desk
from tamiz.api.operations import Batch, Dialect, Json, Name, Operation, Probability, Shape, Text
from tamiz.api.refusals import RequestError, invalid
from tamiz.api.scoring import Judged
from tamiz.vocabulary import LIKELY, MAY_SCORE, MAY_SEE_TOPICS

_OVERALL = "harassment"  # has the verdict's score, and holds for every flag
# A category of several labels has the lowest of them.
_LABELS = {
    "harassment/threatening": ("threat",),
    "hate": ("identity_hate",),
    "hate/threatening": ("identity_hate", "threat"),
    "sexual": ("sexual_harassment",),
    "violence": ("threat",),
}
_TOPICS = {"self-harm": "distress", "sexual": "sexual", "violence": "violence"}
_CATEGORIES = (
    *(_OVERALL, "harassment/threatening", "hate", "hate/threatening", "illicit", "illicit/violent"),
    *("self-harm", "self-harm/instructions", "self-harm/intent", "sexual", "sexual/minors"),
    *("violence", "violence/graphic"),
)
_ERROR_TYPES: dict[int, str] = {
    HTTPStatus.TOO_MANY_REQUESTS: "rate_limit_error",
    HTTPStatus.INTERNAL_SERVER_ERROR: "server_error",
    HTTPStatus.SERVICE_UNAVAILABLE: "server_error",
}


class Part(Shape):
    """An image is refused."""

    type: Literal["text", "image_url"]
    text: Text | None = None


def _kind_of(given: Any) -> str:
    if not isinstance(given, list):
        return "as text"
    return "as parts" if given and isinstance(given[0], dict) else "as texts"


class ModerationRequest(Shape):
    model_config = ConfigDict(json_schema_extra={"examples": [{"input": "eres un inútil"}]})

    input: Annotated[
        Annotated[Text, Tag("as text")]
        | Annotated[Batch[Text], Field(min_length=1), Tag("as texts")]
        | Annotated[Batch[Part], Field(min_length=1), Tag("as parts")],
        Discriminator(_kind_of),
    ]
    model: str | None = Field(
        default=None, description="Any name gets the model that tamiz serves."
    )
    community: Name | None = Field(
        default=None, description="Whose policy applies. tamiz's own field."
    )


class Moderation(Shape):
    flagged: bool
    categories: dict[str, bool]
    category_scores: dict[str, Probability]
    category_applied_input_types: dict[str, list[Literal["text"]]] = Field(
        description="Empty for a category that was not judged, whose score is then 0."
    )


class ModerationResponse(Shape):
    id: str
    model: str
    results: list[Moderation]


class OpenAiFault(Shape):
    message: str
    type: str
    param: str | None
    code: str


class OpenAiError(Shape):
    error: OpenAiFault


async def moderations(desk: Desk, caller: Caller, asked: ModerationRequest) -> Json:
    """Score a text or a batch, as OpenAI's moderation endpoint does.

    `harassment` has tamiz's overall score. The parts of one input are judged as one text.
    """
    # There is no field to ask for topics with, so only a key that was allowed them gets them.
    topics = caller.has_key and MAY_SEE_TOPICS in caller.key.rights
    verdicts = await desk.judge(caller, _texts(asked.input), asked.community, topics=topics)
    results = list(map(_result, verdicts))
    return {"id": f"modr-{token_hex(12)}", "model": verdicts[0]["model"], "results": results}


def _texts(given: str | list[Any]) -> list[str]:
    if isinstance(given, str):
        return [given]
    if isinstance(given[0], str):
        return given
    if any(part.type != "text" for part in given):
        message = "tamiz judges text, and no images. Send the text alone."
        raise RequestError("unsupported_input", message, field="input")
    if any(part.text is None for part in given):
        raise invalid("A part of type text needs `text`.", "input")
    return ["\n".join(part.text for part in given)]


def _result(verdict: Judged) -> Json:
    flagged, labels, topics = verdict["flagged"], verdict["labels"], verdict.get("topics", {})
    # As in the moderators' queue: a weak flag has no likely label, but its marked words have one.
    holding = {name for name, chance in labels.items() if chance >= LIKELY} if flagged else set()
    holding.update(span["label"] for span in verdict["spans"] if flagged)
    scores, holds = {_OVERALL: verdict["score"]}, {_OVERALL: flagged}
    for category, names in _LABELS.items():
        if all(name in labels for name in names):
            scores[category] = min(labels[name] for name in names)
            holds[category] = holding.issuperset(names)
    for category, topic in _TOPICS.items():
        if topic in topics:
            scores[category] = max(scores.get(category, 0.0), topics[topic])
            holds[category] = holds.get(category, False) or topics[topic] >= LIKELY
    return {
        "flagged": flagged,
        "categories": dict.fromkeys(_CATEGORIES, False) | holds,
        "category_scores": dict.fromkeys(_CATEGORIES, 0.0) | scores,
        "category_applied_input_types": {c: ["text"] if c in scores else [] for c in _CATEGORIES},
    }


def _error(error: RequestError) -> Json:
    kind = _ERROR_TYPES.get(error.status, "invalid_request_error")
    param = error.field and error.field.partition(".")[0]
    return {"error": {"message": str(error), "type": kind, "param": param, "code": error.code}}


OPENAI = Dialect(
    "OpenAI",
    (Operation("/v1/moderations", MAY_SCORE, ModerationRequest, ModerationResponse, moderations),),
    OpenAiError,
    _error,
)
