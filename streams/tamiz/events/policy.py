"""A community's Policy: what `tamiz-policies` carries."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from tamiz.errors import ServiceError
from tamiz.events.records import Record
from tamiz.tables.encoding import to_json
from tamiz.telemetry.logs import log
from tamiz.vocabulary import LONGEST_COMMUNITY, UNASSIGNED

SCHEMA = 1
MOST_WORDS, LONGEST_WORD = 1_000, 80  # which keep a policy well under Kafka's limit

Sensitivity = Literal["lowest", "low", "normal", "high", "highest"]
# By how much each multiplies the odds that the model's own threshold stands for.
ODDS: dict[Sensitivity, float] = {
    "lowest": 16,
    "low": 4,
    "normal": 1,
    "high": 1 / 2,
    "highest": 1 / 4,
}

Words = Annotated[
    tuple[Annotated[str, StringConstraints(min_length=1, max_length=LONGEST_WORD)], ...],
    Field(max_length=MOST_WORDS),
]


class Policy(BaseModel):
    model_config = ConfigDict(frozen=True)

    community: str = Field(default=UNASSIGNED, max_length=LONGEST_COMMUNITY)
    version: int = Field(default=0, ge=0, lt=2**31)  # 0 is the built-in policy
    sensitivity: Sensitivity = "normal"
    flag_swearing: bool = False
    allowed_words: Words = ()
    flagged_words: Words = ()
    topics: tuple[str, ...] = ()
    has_counsellor: bool = False

    @property
    def watched_topics(self) -> tuple[str, ...]:
        return self.topics if self.has_counsellor else ()

    def record(self, topic: str) -> Record:
        value = to_json({"schema": SCHEMA, **self.model_dump()})
        return Record(topic, f"community:{self.community}".encode(), value)


Policies = Mapping[str, Policy]  # by community

BUILT_IN = Policy()


def threshold_at(sensitivity: Sensitivity, models_own: float) -> float:
    if sensitivity == "normal":
        return models_own
    raised = models_own * ODDS[sensitivity]
    return raised / (raised + 1 - models_own)


def read_policy(value: bytes) -> Policy | None:
    """None, and an error in the log, for what another program has put on the topic."""
    try:
        return Policy.model_validate(state_of(value, SCHEMA, "A policy"))
    except ValueError:
        log.error("A record on the policies' topic is not a policy, and is passed over.")
        return None


def state_of(value: bytes, schema: int, subject: str) -> dict[str, Any]:
    """Of a row of a state topic. Raises ValueError if it is none of ours."""
    state = orjson.loads(value)
    if type(state) is not dict or type(state.get("schema")) is not int:
        raise ValueError("it has no schema")
    if state["schema"] > schema:
        raise ServiceError(f"{subject} was written by a newer tamiz. Upgrade this one.")
    return state
