"""Values to JSON, including those that orjson alone refuses."""

import json
import re
from base64 import b64encode
from datetime import date, time
from typing import Any

import orjson

_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which keeps every offset."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def as_text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return to_json(value).decode()
    if isinstance(value, date | time):
        return value.isoformat()
    return b64encode(value).decode() if isinstance(value, bytes) else str(value)


def to_json(value: Any) -> bytes:
    try:
        # A copy, since orjson's own bytes each hold on to 4 KB.
        return b"%b" % orjson.dumps(value, as_text)
    except orjson.JSONEncodeError:  # a lone surrogate, an integer past 64 bits or deep nesting
        text = json.dumps(value, default=as_text, ensure_ascii=False, separators=(",", ":"))
        return well_formed(text).encode()
