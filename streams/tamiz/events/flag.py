"""The Flag and the wellbeing Alert, and the decision to raise them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from tamiz.detect.detector import Detector
from tamiz.detect.verdicts import Verdicts
from tamiz.events.message import Message, identity_of, rows_by_community, tidied
from tamiz.events.policy import BUILT_IN, Policies, Policy
from tamiz.events.ruling import Ruled, alerted_by, flagged_by
from tamiz.events.values import iso_time

Flag = dict[str, Any]
Alert = dict[str, Any]

SCHEMA = 1
MOST_SPANS = 500  # keeps the largest flag well under Kafka's limit


class Raised(NamedTuple):
    flags: list[Flag]
    alerts: list[Alert]


def decide(
    messages: Sequence[Message],
    verdicts: Verdicts,
    policies: Policies,
    detector: Detector,
    scored_at: datetime,
) -> Raised:
    """What these verdicts call for, in the messages' order. Each must have its `revision`.

    The detector is for finding a policy's words, and for judging a message without them.
    """
    flagged: Ruled = {}
    alerted: Ruled = {}
    for policy, rows in _by_policy(messages, policies):
        own = verdicts.taken(rows) if len(rows) < len(verdicts) else verdicts
        for ruled, found in (
            (alerted, alerted_by(policy, own)),
            (flagged, flagged_by(policy, own, detector)),
        ):
            for at, verdict in found.items():
                verdict["policy"], ruled[rows[at]] = policy.version, verdict
    for verdict in flagged.values():
        del verdict["topics"], verdict["topic_spans"]
    when, checksum = iso_time(scored_at), verdicts.source.checksum

    def event(row: int, verdict: dict[str, Any]) -> dict[str, Any]:
        message = tidied(messages[row])
        del verdict["spans"][MOST_SPANS:]
        identity = event_id(message, checksum, verdict["policy"])
        return {"schema": SCHEMA, "event_id": identity, **message, **verdict, "scored_at": when}

    return Raised(*([event(r, ruled[r]) for r in sorted(ruled)] for ruled in (flagged, alerted)))


def event_id(message: Message, model_checksum: str, policy_version: int) -> str:
    """The same for a redelivery, and new for any edit, model or policy."""
    return identity_of(
        message, message["revision"], message["text"], model_checksum, policy_version
    )


def _by_policy(
    messages: Sequence[Message], policies: Policies
) -> list[tuple[Policy, Sequence[int]]]:
    if not policies:
        return [(BUILT_IN, range(len(messages)))]
    rows = rows_by_community(messages)
    ruled = [(policies[name], rows.pop(name)) for name in policies.keys() & rows.keys()]
    return [*ruled, (BUILT_IN, sorted(row for own in rows.values() for row in own))]
