"""`tamiz init`, `tamiz doctor` and the demo."""

import signal
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from tamiz.cli import options
from tamiz.cli.scoring import load_detector
from tamiz.cli.services import on_first_signal
from tamiz.cli.terminal import highlighted, printable

_KEEP_MESSAGES = (
    "The archive keeps the flags. Keep every scored message too, so that you can replay more than "
    "Kafka's last 7 days?"
)


def init(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    archive_messages: Annotated[
        bool | None,
        typer.Option(show_default="ask, or else no", help="Archive every scored message too."),
    ] = None,
) -> None:
    """Write a commented tamiz.toml, if there is none, and create the topics."""
    from tamiz.ops.init import set_up_topics, write_config
    from tamiz.settings import CONFIG_FILE, load_settings

    path = config or CONFIG_FILE
    if archive_messages is None and not path.exists() and sys.stdin and sys.stdin.isatty():
        archive_messages = typer.confirm(_KEEP_MESSAGES)
    is_new = write_config(path, bootstrap_servers, bool(archive_messages))
    print(f"Wrote {path}." if is_new else f"Kept {path} as it is.")
    if archive_messages is not None and not is_new:
        print(f"Set messages = {str(archive_messages).lower()} under [archive] there yourself.")
    settings = load_settings(path, {"kafka.bootstrap_servers": bootstrap_servers})
    set_up_topics(settings, partial(print, flush=True))


def doctor(
    config: options.Config = None, bootstrap_servers: options.BootstrapServers = None
) -> None:
    """Check each connection, the topics and the field mapping, and name each fix."""
    from tamiz.ops.doctor import examine
    from tamiz.ops.findings import FAILED
    from tamiz.settings import load_settings

    failures = 0
    for part, finding in examine(
        load_settings(config, {"kafka.bootstrap_servers": bootstrap_servers})
    ):
        print(printable(f"{finding.verdict:<8}{part:<12}{finding.said}"), flush=True)
        failures += finding.verdict == FAILED
    if failures:
        raise typer.Exit(1)


def demo(
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Stop after playing the chat for so long.")
    ] = None,
    model: options.Model = "default",
) -> None:
    """Run MongoDB, a broker and the services on a sample chat, and show the flags."""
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
    on_first_signal(interrupt, signal.SIG_IGN)
    model = model if model in shipped_models() else str(Path(model).absolute())
    totals = run_demo(model, seconds, console.print, show)
    console.print(
        f"\n{totals.messages} messages in ({totals.private} private, not scored), "
        f"{totals.flags} flags out, {totals.archived} archived"
    )
