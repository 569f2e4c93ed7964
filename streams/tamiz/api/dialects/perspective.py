"""Perspective's `comments:analyze` and `comments:suggestscore`."""

from collections.abc import Iterable
from http import HTTPStatus

from tamiz.api.callers import Caller
from tamiz.api.desk import Desk
from tamiz.api.dialects import perspective_shapes as shapes
from tamiz.api.dialects.perspective_text import SUPPORTED, detected, sentences
from tamiz.api.operations import Dialect, Json, Operation
from tamiz.api.refusals import RequestError, invalid
from tamiz.api.scoring import Judged
from tamiz.detect.bundle import SCORE
from tamiz.events.policy import threshold_at
from tamiz.review.suggestions import Suggestion
from tamiz.text.windows import SWEARING
from tamiz.vocabulary import LIKELY, MAY_SCORE, MAY_SUGGEST

_WITH_TWO_NAMES = {
    "IDENTITY_ATTACK": "identity_hate",
    "INSULT": "insult",
    "PROFANITY": SWEARING,
    "THREAT": "threat",
}
_OUTPUTS = {"TOXICITY": SCORE, "SEVERE_TOXICITY": "severe"} | {
    name + suffix: label
    for suffix in ("", "_EXPERIMENTAL")
    for name, label in _WITH_TWO_NAMES.items()
}

_LONGEST_COMMENT = 20_480  # bytes
_PROBABILITY, _DIGITS = "PROBABILITY", 6
_ERROR_TYPE = "type.googleapis.com/google.commentanalyzer.v1alpha1.Error"
_STATUSES: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "UNAUTHENTICATED",
    HTTPStatus.FORBIDDEN: "PERMISSION_DENIED",
    HTTPStatus.NOT_FOUND: "NOT_FOUND",
    HTTPStatus.TOO_MANY_REQUESTS: "RESOURCE_EXHAUSTED",
    HTTPStatus.INTERNAL_SERVER_ERROR: "INTERNAL",
    HTTPStatus.SERVICE_UNAVAILABLE: "UNAVAILABLE",
}


async def analyze(desk: Desk, caller: Caller, asked: shapes.AnalyzeCommentRequest) -> Json:
    """Score a comment, as Perspective does.

    `TOXICITY` has tamiz's overall score. Nothing is kept, whatever `doNotStore` says.
    """
    text, may_drop = _comment(asked), bool(asked.drop_unsupported_attributes)
    if not asked.requested_attributes:
        raise _refusal("NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes")
    floors = {}
    for name in _judged_attributes(desk, asked.requested_attributes, may_drop):
        parameters = asked.requested_attributes[name] or shapes.AttributeParameters()
        _require_probability(parameters.score_type)
        floors[name] = parameters.score_threshold or 0
    if not _are_supported(asked.languages or [], floors, may_drop):
        floors = {}

    spans = sentences(desk.detector, text) if asked.span_annotations and floors else []
    parts = [span.text for span in spans] if len(spans) > 1 else []
    whole, *of_parts = await desk.judge(caller, [text, *parts], asked.community_id)
    # What tamiz flags it has understood, though a disguise may look like another language.
    found = await detected(text, is_understood=whole["flagged"])
    if not asked.languages and not _are_supported([found], floors, may_drop):
        floors = {}

    scale, scores = _Scale(desk, caller, asked.community_id), {}
    for name, floor in floors.items():
        entry: Json = {}
        if (summary := scale.score(whole, name))["value"] >= floor:
            entry["summaryScore"] = summary
        if reaching := [
            {"begin": span.begin, "end": span.end, "score": score}
            for span, verdict in zip(spans, of_parts or [whole], strict=False)
            if (score := scale.score(verdict, name))["value"] >= floor
        ]:
            entry["spanScores"] = reaching
        if entry:
            scores[name] = entry
    languages = {"languages": asked.languages or [found], "detectedLanguages": [found]}
    return _present({"attributeScores": scores, **languages, "clientToken": asked.client_token})


async def suggestscore(
    desk: Desk, caller: Caller, asked: shapes.SuggestCommentScoreRequest
) -> Json:
    """Say what a comment should have scored.

    The comment is kept in the moderators' store, where `tamiz train --feedback` learns from it.
    """
    text = _comment(asked)
    if not asked.attribute_scores:
        raise invalid("Missing attribute_scores")
    names = _judged_attributes(desk, asked.attribute_scores, may_drop=False)
    values = {name: _suggested(name, asked.attribute_scores[name]) for name in names}
    _are_supported(asked.languages or [], values, may_drop=False)

    holding = {_OUTPUTS[name] for name, value in values.items() if value >= LIKELY}
    # That it is no threat, or that it swears, does not say whether it offends.
    offends = bool(holding - {SWEARING}) or (False if "TOXICITY" in values else None)
    note = ", ".join(f"{name} {value:g}" for name, value in sorted(values.items()))
    suggestion = Suggestion(text, asked.author or "", offends, sorted(holding), note)
    await desk.suggest(caller, asked.community_id, suggestion)
    languages = {"requestedLanguages": asked.languages, "detectedLanguages": [await detected(text)]}
    return _present({**languages, "clientToken": asked.client_token})


class _Scale:
    """Multiplies the odds so that the policy's threshold falls on the client's, if that is set."""

    def __init__(self, desk: Desk, caller: Caller, community: str | None) -> None:
        self._theirs = desk.settings.api.perspective_threshold
        sensitivity = desk.policy(caller, community).sensitivity
        self._ours = threshold_at(sensitivity, desk.detector.manifest.threshold)

    def score(self, verdict: Judged, attribute: str) -> Json:
        output, ours, theirs = _OUTPUTS[attribute], self._ours, self._theirs
        value = verdict["score"] if output == SCORE else verdict["labels"][output]
        if theirs:
            raised = value * theirs * (1 - ours)
            value = round(raised / (raised + (1 - value) * (1 - theirs) * ours), _DIGITS)
            if output == SCORE:  # A policy's words flag and excuse at any score.
                below = max(round(theirs - 10**-_DIGITS, _DIGITS), 0)
                value = max(value, theirs) if verdict["flagged"] else min(value, below)
        return {"value": value, "type": _PROBABILITY}


def _comment(asked: shapes.CommentRequest) -> str:
    comment = asked.comment
    if not comment or not comment.text:
        raise _refusal("COMMENT_EMPTY", "Comment must be non-empty.")
    if comment.type not in (None, "TEXT_TYPE_UNSPECIFIED", "PLAIN_TEXT"):
        raise invalid("Only the comment type PLAIN_TEXT is supported.")
    if (size := len(comment.text.encode())) > _LONGEST_COMMENT:
        message = (
            f"Comment text too long: it has {size} bytes, and the limit is {_LONGEST_COMMENT}."
        )
        raise _refusal("COMMENT_TOO_LONG", message)
    return comment.text


def _judged_attributes(desk: Desk, names: Iterable[str], may_drop: bool) -> list[str]:
    outputs = desk.detector.manifest.outputs
    for name in () if may_drop else names:
        if _OUTPUTS.get(name) not in outputs:
            raise invalid(f"Unknown requested attribute: {name}")
    return [name for name in names if _OUTPUTS.get(name) in outputs]


def _are_supported(languages: list[str], attributes: Iterable[str], may_drop: bool) -> bool:
    others = [
        tag for tag in languages if tag.lower().replace("_", "-").split("-")[0] not in SUPPORTED
    ]
    for name in attributes if others and not may_drop else ():
        raise _refusal(
            "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
            f"Attribute {name} does not support request languages: {', '.join(others)}",
            languageNotSupportedByAttributeError={"detectedLanguages": others, "attribute": name},
        )
    return not others


def _require_probability(score_type: str | None) -> None:
    if score_type not in (None, "SCORE_TYPE_UNSPECIFIED", _PROBABILITY):
        raise invalid("Only the score type PROBABILITY is supported.")


def _suggested(name: str, given: shapes.AttributeScores) -> float:
    """With no summary, a comment is as bad as its worst span."""
    spans = given.span_scores or []
    if any(span.begin is None or span.end is None for span in spans):
        raise invalid(f"Each span of {name} needs both begin and end.")
    scores = [given.summary_score] if given.summary_score else [span.score for span in spans]
    if not scores:
        raise invalid(f"{name} needs summaryScore or spanScores.")
    for score in scores:
        _require_probability(score.type)
    return max(score.value for score in scores)


def _present(fields: Json) -> Json:
    """Google leaves out what is empty."""
    return {name: value for name, value in fields.items() if value}


def _refusal(kind: str, message: str, **more: Json) -> RequestError:
    return RequestError("invalid_request", message, details={"errorType": kind, **more})


def _error(error: RequestError) -> Json:
    status = _STATUSES.get(error.status, "INVALID_ARGUMENT")
    fault: Json = {"code": error.status, "message": str(error), "status": status}
    if status == "INVALID_ARGUMENT":
        own = error.details or {"errorType": "INVALID_REQUEST"}
        fault["details"] = [{"@type": _ERROR_TYPE, **own}]
    return {"error": fault}


PERSPECTIVE = Dialect(
    "Perspective",
    (
        Operation(
            "/v1alpha1/comments:analyze",
            MAY_SCORE,
            shapes.AnalyzeCommentRequest,
            shapes.AnalyzeCommentResponse,
            analyze,
        ),
        Operation(
            "/v1alpha1/comments:suggestscore",
            MAY_SUGGEST,
            shapes.SuggestCommentScoreRequest,
            shapes.SuggestCommentScoreResponse,
            suggestscore,
        ),
    ),
    shapes.GoogleError,
    _error,
)
