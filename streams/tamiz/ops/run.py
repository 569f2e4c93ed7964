"""Commands that are several processes: which services the settings call for."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from joblib import cpu_count

from tamiz.events.mapping import FieldMapping
from tamiz.ops.supervisor import supervise
from tamiz.services.running import running
from tamiz.settings import Settings
from tamiz.telemetry.logs import log

_Work = Callable[[Settings, Event], None]


def run_services(
    name: str, settings: Settings, config: Path | None, stop: Event, *, only_workers: bool = False
) -> None:
    settings.require("kafka.bootstrap_servers")
    worker, commands = settings.worker, ["worker"] * settings.worker.processes
    if not only_workers:
        commands += _other_services(settings)
    environment = {
        **_inherited(settings, config),
        "TAMIZ_STORE__INTAKE": "false",  # One is enough for both.
        "TAMIZ_WORKER__MODEL": worker.model or "",
        "TAMIZ_WORKER__PROCESSES": "1",
        "TAMIZ_WORKER__THREADS": str(worker.threads or max(cpu_count() // worker.processes, 1)),
    }
    log.info("Running: %s", ", ".join(commands))
    supervise(name, commands, environment, settings.monitoring, stop)


def _other_services(settings: Settings) -> Iterator[str]:
    """A missing setting is refused here, rather than by a service each time that it starts."""
    if settings.mongo.is_wanted:
        settings.require("mongo.uri", "mongo.database", "mongo.collection")
        FieldMapping(settings.fields, settings.privacy)
        yield "capture"
    if settings.archive.is_wanted:
        settings.archive.secret()
        yield "archive"
    yield from ["api"] * settings.api.enabled
    readers = ["dashboard"] * settings.dashboard.enabled + ["notify"] * settings.wants_notices
    yield from ["intake", *readers] if readers and settings.store.intake else readers


def run_beside_intake(
    name: str, work: _Work, settings: Settings, config: Path | None, stop: Event
) -> None:
    """The intake has a process of its own, so that a backlog does not slow the work."""
    if not settings.store.intake:
        with running(name, settings):
            return work(settings, stop)
    settings.require("kafka.bootstrap_servers")
    with ThreadPoolExecutor(1, name) as thread:
        (working := thread.submit(work, settings, stop)).add_done_callback(lambda _: stop.set())
        try:
            environment = _inherited(settings, config)
            supervise(name, ["intake"], environment, settings.monitoring, stop, has_own_work=True)
        finally:
            stop.set()
    return working.result()


def _inherited(settings: Settings, config: Path | None) -> dict[str, str]:
    """What a child would not know, as it may have come from a flag."""
    servers = {"TAMIZ_KAFKA__BOOTSTRAP_SERVERS": str(settings.kafka.bootstrap_servers)}
    return servers | ({"TAMIZ_CONFIG": str(config)} if config else {})
