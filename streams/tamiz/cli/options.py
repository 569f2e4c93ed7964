"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from tamiz.lab.examples import Example

MODEL_HELP = "A shipped model (default, fast) or a bundle's folder."
TIME_HELP = "this time: 2027-01-31, 2027-01-31T09:30 (UTC), or 12h or 7d ago."

Model = Annotated[str, Option(metavar="NAME_OR_PATH", help=MODEL_HELP)]
ConfiguredModel = Annotated[str | None, Option(metavar="NAME_OR_PATH", help=MODEL_HELP)]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
TextColumn = Annotated[str | None, Option(help="The column with the messages, if it is not found.")]
Format = Annotated[str | None, Option(help="The kind of file, if its suffix does not say.")]
Encoding = Annotated[str, Option(show_default="UTF-8", help="The file's encoding, such as cp1252.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook, if several have messages.")]
Config = Annotated[
    Path | None, Option(envvar="TAMIZ_CONFIG", show_default="tamiz.toml", help="The settings file.")
]
BootstrapServers = Annotated[str | None, Option(metavar="HOST:PORT", help="The Kafka brokers.")]
Corpora = Annotated[Path | None, Option("--corpora", help="The folder of the public corpora.")]
Lexicons = Annotated[Path | None, Option(help="A folder of edited lexicons.")]
Corpus = Annotated[str | None, Option(help="A public corpus, such as offendes.")]
LabelledFile = Annotated[Path | None, Argument(help="A file of labelled messages.")]


@dataclass(frozen=True)
class Reader:
    """The options that say how a labelled file is read."""

    text_column: TextColumn = None
    label_columns: Annotated[
        list[str] | None,
        Option("--label-column", help="A column of labels, if they are not found."),
    ] = None
    offensive: Annotated[
        list[str] | None,
        Option(metavar="LABEL", help="A label that means offensive; all others are harmless."),
    ] = None
    format: Format = None
    encoding: Encoding = "utf-8-sig"
    sheet: Sheet = None

    def read(self, file: Path) -> list["Example"]:
        from tamiz.lab.labelled_file import read_labelled
        from tamiz.tables.reading import InputFile

        source = InputFile(file, self.text_column, self.format, self.encoding, self.sheet)
        return read_labelled(source, self.label_columns or (), self.offensive or ())


def with_reader(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer, which has no groups of options, a `Reader`'s in place of the first parameter."""
    _, *own = signature(command).parameters.values()
    shared = signature(Reader).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        command(Reader(**{name: given.pop(name) for name in shared}), **given)

    run.__signature__ = Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return run
