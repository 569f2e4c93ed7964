"""`tamiz scorecard` and `tamiz models`."""

from pathlib import Path
from typing import Annotated

import typer

from tamiz.cli import options
from tamiz.cli.terminal import complain, phase
from tamiz.errors import FileError

app = typer.Typer(help="Work with the shipped models.", no_args_is_help=True, rich_markup_mode=None)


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
            f"{', '.join(card.unmeasured)}. tamiz_models/corpora.tsv lists them."
        )


@app.command()
def build(
    corpora: Annotated[Path, typer.Option(help="A folder that holds the public corpora.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Gets `fast` and `default`.")],
    work: Annotated[
        Path, typer.Option(help="Keeps the teacher, which a later run reuses or resumes.")
    ] = Path("build/teacher"),
    recipe: options.Recipe = "fast",
    lexicons: options.Lexicons = None,
) -> None:
    """Build both shipped models, with their cards. Takes about two hours on two cores."""
    from tamiz.lab import shipped
    from tamiz.lab.card import write_card
    from tamiz.lab.corpora import read_corpus
    from tamiz.lab.lexicon_build import SHIPPED_LEXICONS
    from tamiz.lab.pool import pooled
    from tamiz.lab.recipe import Recipe

    plan = Recipe.load(recipe)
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
