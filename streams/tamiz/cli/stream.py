"""`tamiz init`, the services and the demo."""

import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Event
from typing import Annotated, Any

import typer

from tamiz.cli import options
from tamiz.cli.scoring import load_detector
from tamiz.cli.terminal import highlighted, printable

_STOPPING = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


def _on_first_signal(action: Callable[[], None], afterwards: signal.Handlers) -> None:
    heeded = [number for number in _STOPPING if signal.getsignal(number) != signal.SIG_IGN]

    def handle(*_: object) -> None:
        for number in heeded:
            signal.signal(number, afterwards)
        action()

    for number in heeded:
        signal.signal(number, handle)


def _as_service() -> Event:
    """The first signal finishes the batch in hand; a second ends the process at once."""
    from tamiz.telemetry import start_logging

    start_logging()
    stop = Event()
    _on_first_signal(stop.set, signal.SIG_DFL)
    return stop


def init(config: options.Config = None, bootstrap_servers: options.BootstrapServers = None) -> None:
    """Write a commented tamiz.toml, if there is none, and create the topics."""
    from tamiz.ops.init import set_up_topics, write_config
    from tamiz.settings import CONFIG_FILE, load_settings

    path = config or CONFIG_FILE
    print(f"Wrote {path}." if write_config(path, bootstrap_servers) else f"Kept {path} as it is.")
    settings = load_settings(path, {"kafka.bootstrap_servers": bootstrap_servers})
    set_up_topics(settings, partial(print, flush=True))


def capture(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    start_now: Annotated[
        bool, typer.Option("--start-now", help="Give up the checkpoint, and all written since.")
    ] = False,
) -> None:
    """Send new and edited messages from MongoDB to Kafka."""
    stop = _as_service()
    from tamiz.services.capture import run_capture
    from tamiz.settings import load_settings

    settings = load_settings(config, {"kafka.bootstrap_servers": bootstrap_servers})
    run_capture(settings, stop, start_now=start_now)


def worker(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME_OR_PATH", help=options.MODEL_HELP)
    ] = None,
) -> None:
    """Score the messages on Kafka and publish the flags."""
    stop = _as_service()
    from tamiz.services.worker import run_worker
    from tamiz.settings import load_settings

    flags = {"kafka.bootstrap_servers": bootstrap_servers, "worker.model": model}
    run_worker(load_settings(config, flags), stop)


def demo(
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Stop after playing the chat for so long.")
    ] = None,
    model: options.Model = "default",
) -> None:
    """Run MongoDB, a broker, capture and the worker on a sample chat, and show the flags."""
    from rich.console import Console
    from rich.text import Text

    from tamiz.detect.detector import shipped_models
    from tamiz.ops.demo import run_demo

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

    def show(flag: dict[str, Any]) -> None:
        labels = ", ".join(dict.fromkeys(span["label"] for span in flag["spans"]))
        where = f"{flag.get('community', '')}/{flag.get('chat', '')} {flag.get('author', '')}"
        console.print(
            Text.assemble(
                ("FLAG", "bold red"),
                f" {flag['score']:.2f}  ",
                (f"{printable(where):<28} ", "dim"),
                highlighted(flag["text"], flag),
                (f"  [{labels}]", "dim"),
            )
        )

    def interrupt() -> None:
        raise KeyboardInterrupt

    load_detector(model)  # A wrong name fails now, and the worker finds its code compiled.
    _on_first_signal(interrupt, signal.SIG_IGN)
    model = model if model in shipped_models() else str(Path(model).absolute())
    totals = run_demo(model, seconds, console.print, show)
    console.print(
        f"\n{totals.messages} messages in ({totals.private} private, not scored), "
        f"{totals.flags} flags out"
    )
