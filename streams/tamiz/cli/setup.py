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
_KEEP_FOR = "For how many days should the store and the archive keep messages? 0 is for ever"
_MOST_DAYS = 36_500


def init(
    config: options.Config = None,
    bootstrap_servers: options.BootstrapServers = None,
    archive_messages: Annotated[
        bool | None,
        typer.Option(show_default="ask, or else no", help="Archive every scored message too."),
    ] = None,
    retention_days: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=_MOST_DAYS,
            show_default="ask, or else 0",
            help="Delete from the store and the archive what is so old. 0 keeps it.",
        ),
    ] = None,
) -> None:
    """Write a commented tamiz.toml, if there is none, and create the topics."""
    from tamiz.ops.init import set_up_topics, write_config
    from tamiz.settings import CONFIG_FILE, load_settings

    path = config or CONFIG_FILE
    if not path.exists() and sys.stdin and sys.stdin.isatty():
        if archive_messages is None:
            archive_messages = typer.confirm(_KEEP_MESSAGES)
        while retention_days is None or not 0 <= retention_days <= _MOST_DAYS:
            retention_days = typer.prompt(_KEEP_FOR, default=0, type=int)
    is_new = write_config(path, bootstrap_servers, bool(archive_messages), retention_days or 0)
    print(f"Wrote {path}." if is_new else f"Kept {path} as it is.")
    if archive_messages is not None and not is_new:
        print(f"Set messages = {str(archive_messages).lower()} under [archive] there yourself.")
    if retention_days and not is_new:
        print(f"Set retention_days = {retention_days} under [store] and [archive] there yourself.")
    if not is_new and bootstrap_servers not in (None, load_settings(path).kafka.bootstrap_servers):
        print(f'Set bootstrap_servers = "{bootstrap_servers}" under [kafka] there yourself.')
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
    """Run MongoDB, a broker and the services on a sample chat, with the dashboard."""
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
