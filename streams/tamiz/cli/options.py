"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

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
LabelColumns = Annotated[
    list[str] | None, Option("--label-column", help="A column of labels, if they are not found.")
]
Offensive = Annotated[
    list[str] | None,
    Option(metavar="LABEL", help="A label that means offensive; all others are harmless."),
]
Recipe = Annotated[str, Option(help="A shipped recipe, or a TOML file.")]
Lexicons = Annotated[Path | None, Option(help="A folder of edited lexicons.")]
