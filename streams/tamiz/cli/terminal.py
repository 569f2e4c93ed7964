"""Showing things to a person. Users' text is never taken for markup or terminal commands."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from getpass import getuser
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.text import Text

_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One character for each of the text's, so that offsets still hold."""
    return _CONTROLS.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def complain(message: str) -> None:
    print("tamiz:", *map(printable, message.split("\n")), file=sys.stderr)


def actor() -> str:
    """Who is running this, for the audit log."""
    with suppress(KeyError, OSError):  # A container's user may have no name.
        return f"{getuser()} (command line)"
    return "(command line)"


def highlighted(text: str, verdict: Mapping[str, Any]) -> "Text":
    from rich.text import Text

    shown = Text(printable(text))
    for span in verdict["spans"]:
        shown.stylize("bold red" if verdict["flagged"] else "yellow", span["start"], span["end"])
    return shown


@contextmanager
def progress(
    description: str, wanted: bool = True
) -> Iterator[Callable[[float | None, str], None]]:
    """Yields a function that takes the share done, if known, and a note. Only on a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda share, note: None
        return
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = *Progress.get_default_columns(), TextColumn("{task.fields[note]}")
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None, note="")
        yield lambda share, note: bar.update(
            task, completed=share, total=None if share is None else 1, note=note
        )


@contextmanager
def phase(description: str) -> Iterator[Callable[[float], None]]:
    """A progress bar with no note."""
    with progress(description) as show:
        yield lambda share: show(share, "")
