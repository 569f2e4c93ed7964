"""`tamiz check` and `tamiz score`."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tamiz.cli import options
from tamiz.cli.terminal import complain, highlighted, printable, progress
from tamiz.errors import FileError

if TYPE_CHECKING:
    from tamiz import Detector

_SLOW_START_S = 3


def load_detector(model: str) -> "Detector":
    from tamiz import Detector

    detector = Detector.load(model)
    with _slow_start_explained():
        detector.warm_up()
    return detector


@contextmanager
def _slow_start_explained() -> Iterator[None]:
    notice = threading.Timer(
        _SLOW_START_S, complain, ["compiling for this machine; later runs start in a second"]
    )
    notice.daemon = True
    if sys.stderr.isatty():
        notice.start()
    try:
        yield
    finally:
        notice.cancel()


def check(
    text: Annotated[str, typer.Argument(help="The message. Put -- before one that starts with -.")],
    model: options.Model = "default",
    as_json: options.AsJson = False,
) -> None:
    """Show the verdict on one message, and the words behind it."""
    detector = load_detector(model)
    verdict = detector.score(text).to_dict()
    if as_json:
        from tamiz.tables.encoding import to_json

        print(to_json(verdict).decode())
        return

    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print(highlighted(text, verdict))
    flagged, threshold = verdict["flagged"], detector.manifest.threshold
    console.print(
        "FLAGGED" if flagged else "not flagged", style="red" if flagged else "green", end=""
    )
    console.print(f"  score {verdict['score']:.3f}, threshold {threshold:.3f}, {verdict['model']}")
    by_chance = sorted(verdict["labels"].items(), key=lambda item: -item[1])
    if notable := [f"{name} {chance:.2f}" for name, chance in by_chance if chance >= threshold / 2]:
        console.print("labels:", ", ".join(notable))

    def quoted(spans: str) -> str:
        words = (f'"{text[s["start"] : s["end"]]}" ({s["label"]})' for s in verdict[spans])
        return printable(", ".join(words))

    if flagged:
        console.print("reason:", quoted("spans") or "the message as a whole")
    elif verdict["spans"]:
        console.print("noted, but not enough to flag:", quoted("spans"))
    if verdict["topic_spans"]:
        console.print("topics, which never flag:", quoted("topic_spans"))


def score(
    file: Annotated[
        Path, typer.Argument(help=".jsonl, .csv, .tsv, .xlsx, .parquet, .txt, or - for a pipe.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a file of this suffix's kind.")
    ] = None,
    model: options.Model = "default",
    text_column: options.TextColumn = None,
    format: options.Format = None,
    encoding: options.Encoding = "utf-8-sig",
    sheet: options.Sheet = None,
) -> None:
    """Score a file: each row with its verdict, in order, as one line of JSON."""
    from tamiz.detect.parallel_scoring import score_batches, table_scorer
    from tamiz.tables.reading import InputFile
    from tamiz.tables.writing import Packed, is_flat, write_file, write_json_lines

    if output and output.exists() and file.exists() and output.samefile(file):
        raise FileError(f"--output would overwrite {file}. Give it another name.")
    source = InputFile(file, text_column, format, encoding, sheet)
    rows = bad = flagged = 0
    with source.open() as table:
        flat = bool(output and is_flat(output))
        with _slow_start_explained():
            scorer = table_scorer(model, flat)

        def scored() -> Iterator[Packed]:
            nonlocal rows, bad, flagged
            # Verdicts that go to the terminal are their own progress.
            with progress("Scoring", wanted=bool(output) or not sys.stdout.isatty()) as show:
                for batch in score_batches(model, flat, source.batches(table), source.is_silent):
                    for problem in batch.problems:
                        complain(f"{source.name}, {problem}")
                    rows, bad = rows + batch.packed.rows, bad + len(batch.problems)
                    flagged += batch.flagged
                    show(table.share_read(), f"{rows:,} rows, {flagged:,} flagged")
                    yield batch.packed

        if output:
            write_file(output, scored(), scorer.columns(table.columns))
            print(f"{output}: {rows:,} rows, {flagged:,} flagged", file=sys.stderr)
        else:
            try:
                write_json_lines(sys.stdout.buffer, scored())
            except BrokenPipeError:  # As with `| head`, which Typer ends quietly.
                raise
            except OSError as error:
                raise FileError(f"Cannot write the verdicts: {error.strerror}.") from error
    if bad:
        raise FileError(f"{bad:,} of {rows:,} rows could not be scored; each has an `error`.")
