"""The bodies of Perspective's requests and answers."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from tamiz.api.operations import Batch, Name, Probability, Shape

_Few = Field(max_length=100, fail_fast=True)
_Short = Annotated[str, Field(max_length=100)]


class _Proto(Shape):
    """Google takes a field's name in either case, and null for any."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class TextEntry(_Proto):
    text: str | None = Field(default=None, description="Up to 20,480 bytes of UTF-8.")
    type: _Short | None = Field(default=None, description="Only PLAIN_TEXT.")


class AttributeParameters(_Proto):
    score_type: _Short | None = Field(default=None, description="Only PROBABILITY.")
    score_threshold: float | None = Field(default=None, description="Lower scores are left out.")


class Score(_Proto):
    value: Probability = 0
    type: _Short | None = None


class SpanScore(_Proto):
    """A sentence, in UTF-16 code units; `end` is exclusive."""

    begin: int | None = None
    end: int | None = None
    score: Score


class AttributeScores(_Proto):
    summary_score: Score | None = None
    span_scores: Batch[SpanScore] | None = None


class Context(_Proto):
    """Not used."""


class CommentRequest(_Proto):
    comment: TextEntry | None = None
    languages: Annotated[list[_Short], _Few] | None = Field(
        default=None, description="es, ca or en."
    )
    community_id: Name | None = Field(default=None, description="tamiz's community.")
    client_token: str | None = Field(default=None, description="Comes back as it is.")
    session_id: str | None = Field(default=None, description="Not used.")
    context: Context | None = None


class AnalyzeCommentRequest(CommentRequest):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"comment": {"text": "eres un inútil"}, "requestedAttributes": {"TOXICITY": {}}}
            ]
        }
    )

    requested_attributes: Annotated[dict[_Short, AttributeParameters | None], _Few] | None = None
    span_annotations: bool | None = None
    drop_unsupported_attributes: bool | None = None
    do_not_store: bool | None = Field(default=None, description="The text is never stored.")


class AnalyzeCommentResponse(_Proto):
    attribute_scores: dict[str, AttributeScores] | None = None
    languages: list[str]
    detected_languages: list[str]
    client_token: str | None = None


class SuggestCommentScoreRequest(CommentRequest):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "comment": {"text": "me muero de risa"},
                    "attributeScores": {"TOXICITY": {"summaryScore": {"value": 0}}},
                }
            ]
        }
    )

    attribute_scores: Annotated[dict[_Short, AttributeScores], _Few] | None = None
    author: Name | None = Field(default=None, description="For `tamiz erase`. tamiz's own field.")


class SuggestCommentScoreResponse(_Proto):
    requested_languages: list[str] | None = None
    detected_languages: list[str]
    client_token: str | None = None


class GoogleStatus(Shape):
    code: int
    message: str
    status: str
    details: list[dict[str, Any]] | None = None


class GoogleError(Shape):
    error: GoogleStatus
