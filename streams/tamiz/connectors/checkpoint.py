"""How far capture has come with one source."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from bson import json_util

from tamiz.errors import ServiceError

_FORMAT = 1
_EXACT = json_util.CANONICAL_JSON_OPTIONS.with_options(tz_aware=True, tzinfo=UTC)


class Progress(NamedTuple):
    """Of a backfill."""

    asked: str  # `--since` as it was written, which tells one backfill from another
    since: datetime | None
    revision: int = 0  # when it began. What changes later is the live stream's.
    after: Sequence[Any] = ()  # the last `_id` read, if any
    is_done: bool = False


class Checkpoint(NamedTuple):
    token: Any = None
    at: datetime | None = None  # about when the token's event was
    backfill: Progress | None = None

    def dump(self) -> bytes:
        backfill = self.backfill and self.backfill._asdict()
        # An `_id` must come back in its very type.
        exact = json.loads(
            json_util.dumps(self._asdict() | {"backfill": backfill}, json_options=_EXACT)
        )
        return json.dumps({"format": _FORMAT, **exact}).encode()

    @classmethod
    def load(cls, value: bytes) -> "Checkpoint | None":
        """None if it is damaged."""
        try:
            saved = json_util.loads(value, json_options=_EXACT)
            if saved["format"] > _FORMAT:
                raise ServiceError("The checkpoint was saved by a newer tamiz. Upgrade this one.")
            backfill = saved.get("backfill")
            return cls(saved["token"], saved.get("at"), Progress(**backfill) if backfill else None)
        except (ValueError, KeyError, TypeError):
            return None
