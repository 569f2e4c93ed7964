"""The log: a line of JSON for each entry, or of text on a terminal."""

import json
import logging
import os
import re
import sys
import time
import traceback
from datetime import UTC, datetime

_REPEAT_AFTER_S = 30
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")

log = logging.getLogger("tamiz")
_last_said: dict[str, float] = {}


class _Lines(logging.Formatter):
    def __init__(self, service: str, as_json: bool) -> None:
        super().__init__()
        self._service, self._as_json = service, as_json

    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {
            "time": when.replace("+00:00", "Z"),
            "level": record.levelname.lower(),
            "service": self._service,
            "message": _CREDENTIALS.sub("***@", record.getMessage()),
        }
        if record.exc_info and (error := record.exc_info[1]):
            entry["error"] = where_raised(error)
        if self._as_json:
            return json.dumps({**entry, "pid": os.getpid(), **getattr(record, "facts", {})})
        return " ".join(entry.values())


def where_raised(error: BaseException) -> str:
    """Its type and its stack. What it says is left out, as that may quote a message."""
    frames = traceback.extract_tb(error.__traceback__)
    places = (f"  {frame.filename}:{frame.lineno} in {frame.name}" for frame in frames)
    return "\n".join([type(error).__qualname__, *places])


def start_logging(service: str, *, as_json: bool | None = None) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(service, not sys.stderr.isatty() if as_json is None else as_json))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO)


def warn_now_and_then(message: str) -> None:
    """For a condition that is re-checked until it clears."""
    now = time.monotonic()
    if message not in _last_said or now - _last_said[message] > _REPEAT_AFTER_S:
        for old in [said for said, at in list(_last_said.items()) if now - at > _REPEAT_AFTER_S]:
            _last_said.pop(old, None)
        _last_said[message] = now
        log.warning("%s", message)
