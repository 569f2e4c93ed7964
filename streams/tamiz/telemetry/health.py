"""Whether this process's loop turns, and what it is waiting for."""

import time
from collections.abc import Callable
from threading import Event
from typing import TypeVar

from tamiz.errors import StoppedError
from tamiz.telemetry import metrics
from tamiz.telemetry.logs import log, warn_now_and_then

Result = TypeVar("Result")
Trouble = TypeVar("Trouble", bound=Exception)

_RETRY_S = 1


class Health:
    def __init__(self) -> None:
        self._last_beat: float | None = None
        self._troubles: dict[str, str] = {}
        self.idle_because: str | None = "starting"

    def beat(self) -> None:
        self._last_beat = time.monotonic()

    def still_for(self) -> float:
        """Seconds since the last beat. Loading a model, before the first, takes what it takes."""
        return 0 if self._last_beat is None else time.monotonic() - self._last_beat

    def report(self, part: str, trouble: str | None) -> None:
        """Say what is wrong with Kafka, MongoDB or the archive, or that nothing is."""
        if trouble:
            self._troubles[part] = trouble
            warn_now_and_then(f"Waiting: {trouble}.")
        elif self._troubles.pop(part, None):
            log.info("No longer waiting for %s.", part)
        metrics.troubles.set(len(self._troubles))

    def wait(self, stop: Event) -> None:
        """Pause before another try. A loop that waits is alive."""
        self.beat()
        if stop.wait(_RETRY_S):
            raise StoppedError

    def retrying(
        self,
        part: str,
        action: Callable[[], Result],
        passing: type[Trouble],
        explain: Callable[[Trouble], str],
        stop: Event,
        while_waiting: Callable[[], None] = lambda: None,
    ) -> Result:
        """Wait out one kind of error, saying what is wrong."""
        while True:
            try:
                result = action()
            except passing as error:
                self.report(part, explain(error).removesuffix("."))
                while_waiting()
                self.wait(stop)
            else:
                self.report(part, None)
                return result

    def unready_because(self) -> list[str]:
        return list(filter(None, [*self._troubles.values(), self.idle_because]))


health = Health()
