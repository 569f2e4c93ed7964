"""`tamiz run`, and `tamiz worker --processes`: which services the settings call for."""

from pathlib import Path
from threading import Event

from joblib import cpu_count

from tamiz.events.mapping import FieldMapping
from tamiz.ops.supervisor import supervise
from tamiz.settings import Settings
from tamiz.telemetry.logs import log


def run_services(
    name: str, settings: Settings, config: Path | None, stop: Event, *, only_workers: bool = False
) -> None:
    """A missing setting is refused here, rather than by a service each time that it starts."""
    settings.require("kafka.bootstrap_servers")
    worker, commands = settings.worker, ["worker"] * settings.worker.processes
    if not only_workers and (settings.mongo.uri or settings.mongo.database):
        settings.require("mongo.uri", "mongo.database", "mongo.collection")
        FieldMapping(settings.fields, settings.privacy)
        commands.append("capture")
    if not only_workers and settings.archive.is_wanted:
        settings.archive.secret()
        commands.append("archive")
    environment = {
        "TAMIZ_KAFKA__BOOTSTRAP_SERVERS": str(settings.kafka.bootstrap_servers),
        "TAMIZ_WORKER__MODEL": worker.model,
        "TAMIZ_WORKER__PROCESSES": "1",
        "TAMIZ_WORKER__THREADS": str(worker.threads or max(cpu_count() // worker.processes, 1)),
        **({"TAMIZ_CONFIG": str(config)} if config else {}),
    }
    log.info("Running: %s", ", ".join(commands))
    supervise(name, commands, environment, settings.monitoring, stop)
