"""What every service has around its pump."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from prometheus_client import REGISTRY

from tamiz.errors import StoppedError
from tamiz.settings import Settings
from tamiz.telemetry.endpoints import endpoints, own_vitals
from tamiz.telemetry.metrics import Tally


@contextmanager
def running(service: str, settings: Settings, *outcomes: str) -> Iterator[Tally]:
    REGISTRY.register(tally := Tally(*outcomes))
    try:
        with (
            endpoints(service, settings.monitoring, own_vitals(settings.monitoring)),
            suppress(StoppedError),
        ):
            yield tally
    finally:
        REGISTRY.unregister(tally)
