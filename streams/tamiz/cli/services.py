"""The commands that run services."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tamiz.cli import options
from tamiz.errors import SettingsError, TamizError

if TYPE_CHECKING:
    from tamiz.settings import Settings

_STOPPING = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]

Port = Annotated[int | None, typer.Option(help="For /healthz, /readyz and /metrics.")]
Host = Annotated[str | None, typer.Option(show_default="127.0.0.1", help="The address for those.")]
Processes = Annotated[int | None, typer.Option(show_default="1", help="How many workers to run.")]


def on_first_signal(action: Callable[[], None], afterwards: signal.Handlers) -> None:
    heeded = [number for number in _STOPPING if signal.getsignal(number) != signal.SIG_IGN]

    def handle(*_: object) -> None:
        for number in heeded:
            signal.signal(number, afterwards)
        action()

    for number in heeded:
        signal.signal(number, handle)


@contextmanager
def _service(
    name: str,
    config: Path | None,
    servers: str | None,
    host: str | None,
    port: int | None,
    **worker: Any,
) -> Iterator[tuple["Settings", Event]]:
    """The first signal finishes the batch in hand; a second ends the process at once."""
    stop = Event()
    on_first_signal(stop.set, signal.SIG_DFL)
    from tamiz.settings import load_settings
    from tamiz.telemetry.logs import log, start_logging

    start_logging(name)
    listener = name if name in ("dashboard", "api") else "monitoring"
    flags = {"kafka.bootstrap_servers": servers, f"{listener}.host": host, f"{listener}.port": port}
    flags |= {f"worker.{key}": value for key, value in worker.items()}
    try:
        yield load_settings(config, flags), stop
    except TamizError as error:
        log.error("%s", error)
        raise typer.Exit(1) from None
    except Exception:
        log.exception("A fault in tamiz stopped it. Nothing is lost; please report this.")
        raise typer.Exit(1) from None


def capture(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    backfill: Annotated[
        bool, typer.Option("--backfill", help="Also read the documents that are already there.")
    ] = False,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help=f"Backfill only from {options.TIME_HELP}")
    ] = None,
    start_now: Annotated[
        bool, typer.Option("--start-now", help="Give up the checkpoint, and the changes since.")
    ] = False,
    host: Host = None,
    port: Port = None,
) -> None:
    """Send new, edited and deleted messages from MongoDB to Kafka."""
    with _service("capture", config, bootstrap_servers, host, port) as (settings, stop):
        from tamiz.cli.times import period
        from tamiz.connectors.checkpoint import Progress
        from tamiz.services.capture import run_capture

        if since and not backfill:
            raise SettingsError("--since limits a backfill. Add --backfill, or leave it out.")
        wanted = Progress(since or "", period(since, None).since) if backfill else None
        run_capture(settings, stop, start_now=start_now, backfill=wanted)


def worker(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    model: options.ConfiguredModel = None,
    processes: Processes = None,
    host: Host = None,
    port: Port = None,
) -> None:
    """Score the messages on Kafka and publish the flags."""
    flags = {"model": model, "processes": processes}
    with _service("worker", config, bootstrap_servers, host, port, **flags) as (settings, stop):
        if settings.worker.processes > 1:
            from tamiz.ops.run import run_services

            run_services("worker", settings, config, stop, only_workers=True)
        else:
            from tamiz.services.worker import run_worker

            run_worker(settings, stop)


def archive(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    host: Host = None,
    port: Port = None,
) -> None:
    """Keep the flags, and on request the messages, as Parquet in a folder or HDFS."""
    with _service("archive", config, bootstrap_servers, host, port) as (settings, stop):
        from tamiz.services.archiving import run_archive

        run_archive(settings, stop)


def dashboard(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    host: Annotated[
        str | None, typer.Option(show_default="127.0.0.1", help="The address for the pages.")
    ] = None,
    port: Annotated[int | None, typer.Option(show_default="8700", help="Their port.")] = None,
) -> None:
    """Keep the flags in the review store, and serve the moderators' pages."""
    with _service("dashboard", config, bootstrap_servers, host, port) as (settings, stop):
        from tamiz.dashboard.server import run_dashboard
        from tamiz.ops.run import run_beside_intake

        run_beside_intake("dashboard", run_dashboard, settings, config, stop)


def api(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    model: options.ConfiguredModel = None,
    host: Annotated[
        str | None, typer.Option(show_default="127.0.0.1", help="Any other address needs a key.")
    ] = None,
    port: Annotated[int | None, typer.Option(show_default="8701", help="Its port.")] = None,
) -> None:
    """Score over HTTP, also for clients of Perspective and OpenAI, and take messages."""
    with _service("api", config, bootstrap_servers, host, port, model=model) as (settings, stop):
        from tamiz.api.server import run_api

        run_api(settings, stop)


def notify(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    host: Host = None,
    port: Port = None,
) -> None:
    """Send e-mail about what is urgent, and flags and decisions to webhooks."""
    with _service("notify", config, bootstrap_servers, host, port) as (settings, stop):
        from tamiz.notices.service import run_notify
        from tamiz.ops.run import run_beside_intake

        run_beside_intake("notify", run_notify, settings, config, stop)


def intake(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    host: Host = None,
    port: Port = None,
) -> None:
    """Keep the review store and Kafka in step. The dashboard and notify start this themselves."""
    with _service("intake", config, bootstrap_servers, host, port) as (settings, stop):
        from tamiz.services.intake import run_intake

        run_intake(settings, stop)


def run(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    model: options.ConfiguredModel = None,
    processes: Processes = None,
    host: Host = None,
    port: Port = None,
) -> None:
    """Run every configured service, and start again any that ends or stalls."""
    flags = {"model": model, "processes": processes}
    with _service("run", config, bootstrap_servers, host, port, **flags) as (settings, stop):
        from tamiz.ops.run import run_services

        run_services("run", settings, config, stop)
