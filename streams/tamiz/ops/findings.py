"""What a check finds."""

from typing import NamedTuple

OK, NOTE, WARNING, FAILED = "ok", "note", "warning", "FAILED"


class Finding(NamedTuple):
    verdict: str
    said: str


def sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
