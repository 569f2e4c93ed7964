"""The Flag: what `offensive-content` carries, and the decision to raise one."""

from collections.abc import Sequence
from datetime import datetime
from hashlib import blake2b
from typing import Any

import numpy as np

from tamiz.detect.verdicts import Verdicts
from tamiz.events.message import Message, tidied
from tamiz.events.values import iso_time
from tamiz.tables.encoding import to_json

Flag = dict[str, Any]

SCHEMA = 1
MOST_SPANS = 500  # keeps the largest flag well under Kafka's limit
_POLICY_VERSION = 0  # the built-in policy: flag from the model's own threshold


def decide(messages: Sequence[Message], verdicts: Verdicts, scored_at: datetime) -> list[Flag]:
    """The flags that these verdicts call for. Each message must have its `revision`."""
    rows = np.flatnonzero(verdicts.flagged).tolist()
    flags, when = [], iso_time(scored_at)
    for row, verdict in zip(rows, verdicts.to_dicts(rows), strict=True):
        message = tidied(messages[row])
        del verdict["topics"], verdict["topic_spans"], verdict["spans"][MOST_SPANS:]
        event = event_id(message, verdicts.source.checksum)
        flags.append({"schema": SCHEMA, "event_id": event, **message, **verdict, "scored_at": when})
    return flags


def event_id(message: Message, model_checksum: str) -> str:
    """The same for a redelivery, and new for any edit, model or policy."""
    parts = message["id"], message["revision"], message["text"], model_checksum, _POLICY_VERSION
    return blake2b(to_json(parts), digest_size=16).hexdigest()
