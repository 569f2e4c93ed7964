"""The `tamiz` command."""

import gc
import os
import sys
from typing import Annotated

import typer

from tamiz.cli import history, keys, lab, models, people, recipes, scoring, services, setup
from tamiz.cli.terminal import complain
from tamiz.errors import TamizError

_YOUNG_OBJECTS = 50_000

app = typer.Typer(
    help="Chat moderation for Spanish, Catalan and English.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They would print local variables, and so users' messages.
    rich_markup_mode=None,
)
for command in (
    setup.demo,
    scoring.check,
    scoring.score,
    setup.init,
    setup.doctor,
    services.run,
    services.capture,
    services.worker,
    services.archive,
    services.dashboard,
    services.api,
    services.notify,
    services.intake,
    history.replay,
    history.dead,
    people.erase,
    lab.train,
    lab.evaluate,
    recipes.experiment,
    recipes.recipes,
    models.scorecard,
    lab.corpora,
):
    app.command()(command)
app.add_typer(people.users, name="users")
app.add_typer(keys.app, name="keys")
app.add_typer(models.app, name="models")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tamiz {version('tamiz')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Scoring uses no BLAS, whose idle threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A batch is thousands of short-lived dicts, which the collector would scan again and again.
    gc.set_threshold(_YOUNG_OBJECTS)
    try:
        app(prog_name="tamiz")
    except TamizError as error:
        complain(str(error))
        sys.exit(1)
    except ModuleNotFoundError as error:
        complain(
            f"This needs the library {error.name}, which this installation leaves out, as the "
            "container image does. Use a tamiz that pip has installed."
        )
        sys.exit(1)
