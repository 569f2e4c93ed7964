"""`tamiz scorecard` and `tamiz models`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tamiz.cli import options
from tamiz.cli.terminal import actor, complain, phase, printable
from tamiz.errors import FileError, SettingsError, TrainingError

if TYPE_CHECKING:
    from tamiz.settings import Settings

app = typer.Typer(help="List, promote and roll back models.", rich_markup_mode=None)


def scorecard(
    model: options.Model = "default",
    corpora: options.Corpora = None,
    validation: Annotated[
        bool, typer.Option("--validation", help="Use validation rows, as you should while tuning.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Measure a model on the behavioural suite and, with --corpora, on the public corpora."""
    import json

    from tamiz.cli.scoring import load_detector
    from tamiz.lab.scorecard import measuring

    if corpora and not corpora.is_dir():
        raise FileError(f"{corpora} is not a folder. Point --corpora at the public corpora.")
    detector = load_detector(model)
    with phase("Measuring") as report:
        card = measuring.scorecard(
            detector, corpora, "validation" if validation else "test", report
        )
    if as_json:
        for name, value, rows, labels, _ in card.figures:
            fields = {"figure": name, "value": value, "rows": rows, "labels_by": labels}
            print(json.dumps({"model": detector.model, **fields}))
    else:
        width = max(len(figure.name) for figure in card.figures)
        print(f"{detector.model:<{width}}{'value':>9}{'rows':>8}  labels by")
        for figure in card.figures:
            print(f"{figure.name:<{width}}{figure.shown:>9}{figure.rows:>8,}  {figure.labels}")
    if card.unmeasured:
        complain(
            f"Not measured, as their files in {corpora} are missing or damaged: "
            f"{', '.join(card.unmeasured)}. `tamiz corpora all` downloads them."
        )


@app.callback(invoke_without_command=True)
def _listing_by_default(context: typer.Context, config: options.Config = None) -> None:
    if context.invoked_subcommand is None:
        list_(config)


@app.command("list")
def list_(config: options.Config = None) -> None:
    """List the shipped and the promoted models. A star marks the one that services use."""
    from tamiz.detect.detector import Detector
    from tamiz.detect.registry import Registry, served_model
    from tamiz.errors import BundleError
    from tamiz.settings import load_settings

    settings = load_settings(config)
    served = served_model(settings)
    for model in dict.fromkeys([*Registry(settings.models.folder).bundles(), served]):
        try:
            name = Detector.load(model).model
        except BundleError:
            name = "(damaged)"
        print(
            printable(f"{'*' if model == served else ' '} {name:<28} --model {shlex.quote(model)}")
        )


@app.command()
@options.with_reader
def promote(
    reader: options.Reader,
    model: Annotated[str, typer.Argument(metavar="NAME_OR_PATH", help=options.MODEL_HELP)],
    file: Annotated[
        Path | None,
        typer.Option(
            "--rows",
            show_default="the dashboard's decisions",
            help="A labelled file to compare on.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Even if it is worse.")] = False,
    config: options.Config = None,
) -> None:
    """Have the services use a model, unless it is worse than theirs on held-out rows."""
    from tamiz.cli.scoring import load_detector
    from tamiz.detect.registry import Registry
    from tamiz.lab.feedback import has_store, read_feedback
    from tamiz.lab.promotion import checks, lost_outputs

    settings, new = _unpinned(config), load_detector(model)
    registry = Registry(settings.models.folder)
    if not force:
        if file:
            rows = reader.read(file)
        else:
            rows = read_feedback(settings, actor()) if has_store(settings) else []
        old = load_detector(registry.history()[-1])
        if lost := lost_outputs(old, new):
            raise TrainingError(
                f"{new.model} does not judge {', '.join(lost)}, so the notices and alerts that "
                "rest on those would stop. --force promotes it anyway."
            )
        found = checks(old, new, rows)
        print(*(check.said for check in found), sep="\n", flush=True)
        if len(found) < 2:
            print("No held-out row of yours was compared. To add some, give --rows FILE.")
        if any(check.is_worse for check in found):
            raise TrainingError(
                f"{new.model} is worse than {old.model}, so it is not promoted. "
                "--force does it anyway."
            )
    registry.promote(model)
    print(f"Promoted {new.model} in {registry.folder}. Running workers switch within seconds.")


@app.command()
def rollback(config: options.Config = None) -> None:
    """Go back to the model that the services used before the last promotion."""
    from tamiz.detect.registry import Registry

    (registry := Registry(_unpinned(config).models.folder)).roll_back()
    print(f"Back to {Path(registry.history()[-1]).name}. Running workers switch within seconds.")


def _unpinned(config: Path | None) -> "Settings":
    from tamiz.settings import load_settings

    if (settings := load_settings(config)).worker.model:
        raise SettingsError(
            f"The workers are told to use {settings.worker.model}, whatever is promoted. Remove "
            "model from [worker], and TAMIZ_WORKER__MODEL, first."
        )
    return settings


@app.command()
def build(
    corpora: Annotated[Path, typer.Option(help="A folder that holds the public corpora.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Gets `fast` and `default`.")],
    work: Annotated[
        Path, typer.Option(help="Keeps the teacher, which a later run reuses or resumes.")
    ] = Path("build/teacher"),
    recipe: Annotated[str, typer.Option(help="A shipped recipe, or a TOML file.")] = "fast",
    lexicons: options.Lexicons = None,
) -> None:
    """Build both shipped models, with their cards. Takes about two hours on two cores."""
    from tamiz.lab import shipped
    from tamiz.lab.card import write_card
    from tamiz.lab.corpora import read_corpus
    from tamiz.lab.lexicon_build import SHIPPED_LEXICONS
    from tamiz.lab.pool import pooled
    from tamiz.lab.recipe_files import load_ensemble_recipe

    plan = load_ensemble_recipe(recipe)
    examples = {name: read_corpus(name, corpora) for name in plan.corpora}
    try:
        for folder in (output, work):  # Before the work, so as to fail early.
            folder.mkdir(parents=True, exist_ok=True)
        pool = pooled(examples, plan.corpora, lexicons or SHIPPED_LEXICONS)
        for folder in shipped.build(plan, pool, output, work, phase):
            with phase(f"Measuring {folder.name}") as report:
                write_card(folder, pool, examples, corpora, plan.teacher, report)
            print(f"Built {folder}")
    except OSError as error:
        raise FileError(f"Cannot use {error.filename}: {error.strerror}.") from error
