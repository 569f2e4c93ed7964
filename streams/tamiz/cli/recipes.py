"""`tamiz recipes` and `tamiz experiment`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tamiz.cli import options
from tamiz.errors import FileError


def recipes() -> None:
    """List the shipped recipes, which `tamiz train --recipe` takes."""
    from tamiz.lab.recipe_files import read_recipe, shipped_recipes

    for name in shipped_recipes():
        print(f"{name:<31} {read_recipe(name)['about']}")


@options.with_reader
def experiment(
    reader: options.Reader,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for its trials, models and report.")
    ],
    file: options.LabelledFile = None,
    corpus: options.Corpus = None,
    corpora: options.Corpora = None,
    language: Annotated[str, typer.Option(help="Of the messages: es, ca or en.")] = "es",
    most: Annotated[int | None, typer.Option(min=100, help="Train on only so many rows.")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="For every network.")] = None,
) -> None:
    """Compare about a hundred models in seven phases. Run it again to resume."""
    if bool(file) == bool(corpus):
        raise FileError("Give either a labelled file, or --corpus NAME.")
    from tamiz.lab.corpora import OWN_ROWS, read_corpus
    from tamiz.lab.downloads import default_folder
    from tamiz.lab.experiment.running import REPORT_FILE, run_experiment, with_test_rows

    if file:
        rows = with_test_rows(reader.read(file))
    else:
        rows = read_corpus(str(corpus), corpora or default_folder())
    try:
        say = partial(print, flush=True)
        run_experiment({corpus or OWN_ROWS: rows}, output, language, most, epochs, say)
    except OSError as error:
        raise FileError(f"Cannot use {error.filename}: {error.strerror}.") from error
    print(f"\nThe report is {output / REPORT_FILE}.")
