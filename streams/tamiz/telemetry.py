"""What services say about their work. It never holds a message's text."""

import logging
import time
from collections import Counter

_REPORT_EVERY_S = 60
_REPEAT_AFTER_S = 30

log = logging.getLogger("tamiz")
_last_said: dict[str, float] = {}


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    log.setLevel(logging.INFO)


def warn_now_and_then(message: str) -> None:
    """For a condition that is re-checked until it clears."""
    now = time.monotonic()
    if message not in _last_said or now - _last_said[message] > _REPEAT_AFTER_S:
        _last_said[message] = now
        log.warning("%s", message)


class Tally:
    """Counts since the start, logged once a minute, so that quiet is not taken for safe."""

    def __init__(self, service: str) -> None:
        self._service, self._reported_at = service, time.monotonic()
        self.counts = Counter[str]()

    def report_if_due(self) -> None:
        if time.monotonic() - self._reported_at > _REPORT_EVERY_S:
            self.report()

    def report(self) -> None:
        self._reported_at = time.monotonic()
        counted = ", ".join(f"{count} {what}" for what, count in self.counts.items() if count)
        log.info("%s so far: %s", self._service, counted or "no messages")
