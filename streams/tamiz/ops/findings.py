"""What a check finds."""

from typing import NamedTuple

OK, NOTE, WARNING, FAILED = "ok", "note", "warning", "FAILED"


class Finding(NamedTuple):
    verdict: str
    said: str
