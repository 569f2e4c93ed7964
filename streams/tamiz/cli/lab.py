"""`tamiz train`, `tamiz evaluate` and `tamiz corpora`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from tamiz.cli import options
from tamiz.cli.terminal import actor, phase, printable
from tamiz.errors import FileError

_EVERY_SET = "all"


@options.with_reader
def train(
    reader: options.Reader,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the model.")],
    file: options.LabelledFile = None,
    feedback: Annotated[
        bool,
        typer.Option("--feedback", help="Learn from the dashboard's decisions, or their export."),
    ] = False,
    communities: Annotated[
        list[str] | None, typer.Option("--community", help="Only from this one's decisions.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME_OR_PATH", show_default="default", help="The model to learn on top of."
        ),
    ] = None,
    recipe: Annotated[
        str | None,
        typer.Option(help="Start from nothing, with one of `tamiz recipes` or a TOML file."),
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the recipe."),
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--corpus", help="Start from nothing, with this public corpus too."),
    ] = None,
    corpora: Annotated[
        Path | None,
        typer.Option(help="Their folder. With no --corpus, all that the recipe names are used."),
    ] = None,
    lexicons: options.Lexicons = None,
    config: options.Config = None,
) -> None:
    """Teach a model your own messages, from a labelled file or from moderators' decisions."""
    is_from_nothing = bool(recipe or changes or names or corpora or lexicons)
    if not (file or names or corpora or feedback):
        raise FileError("Give a labelled file to train on, or --feedback, or --corpus NAME.")
    if is_from_nothing and (feedback or model):
        raise FileError(
            "--feedback and --model learn on top of a model, and --recipe, --set, --corpus, "
            "--corpora and --lexicons start from nothing. Give options of one kind."
        )
    if communities and (file or not feedback):
        raise FileError(
            "--community chooses among the store's decisions. Give --feedback, and no file."
        )
    from tamiz.detect.detector import folder_of
    from tamiz.lab import own_training
    from tamiz.lab.card import CARD_FILE
    from tamiz.lab.feedback import read_feedback
    from tamiz.lab.output_folder import drafted
    from tamiz.lab.recipe_files import load_recipe
    from tamiz.lab.recipe_training import Sources, from_recipe
    from tamiz.settings import load_settings

    rows, base = [], model or "default"
    if not is_from_nothing and folder_of(base).resolve() == output.resolve():
        raise FileError(f"That would write over the model in {output}. Name another --output.")
    if file:
        rows = reader.read(file)
    elif feedback:
        rows = read_feedback(load_settings(config), actor(), communities or ())
    with drafted(output) as draft, phase("Training") as report:
        if is_from_nothing:
            plan = load_recipe(recipe or "fast", changes or ())
            said = from_recipe(plan, Sources(rows, names or (), corpora, lexicons), draft, report)
        else:
            said = own_training.on_top(base, rows, draft, report, is_feedback=feedback)
    print(*said, f"Its card is {output / CARD_FILE}.", sep="\n")
    print(f'Try it: tamiz check --model {shlex.quote(str(output.resolve()))} "a message"')


@options.with_reader
def evaluate(
    reader: options.Reader,
    file: options.LabelledFile = None,
    corpus: options.Corpus = None,
    corpora: options.Corpora = None,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="NAME_OR_PATH",
            show_default="default",
            help="Repeat it to compare several.",
        ),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="Flag from this score.")
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(min=2, max=20, help="For a file: also cross-validate training on it."),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report to this file.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare models on your labelled file, or on the test split of a public corpus."""
    if bool(file) == bool(corpus):
        raise FileError("Give either a labelled file, or --corpus NAME.")
    if corpus and folds:
        raise FileError(
            "--folds trains, and a corpus's test split is never trained on. Give a file."
        )
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise FileError(f"The report is a web page. End its name in .html, not {report.name}.")
    import json

    from tamiz.cli.scoring import load_detector
    from tamiz.lab.comparison import as_lines, compare
    from tamiz.lab.corpora import read_corpus
    from tamiz.lab.downloads import default_folder
    from tamiz.lab.report import write_report

    if file:
        rows, validation = reader.read(file), []
    else:
        every = read_corpus(str(corpus), corpora or default_folder())
        rows, validation = ([e for e in every if e.split == s] for s in ("test", "validation"))
        if not rows:
            raise FileError("This corpus has no test split. Name another, or give a labelled file.")
    detectors = list(map(load_detector, models or ["default"]))
    with phase("Measuring") as show:
        tuning = validation if threshold is None else []
        comparison = compare(detectors, rows, tuning, threshold, folds, show)
    if as_json:
        print(*(json.dumps(result.to_dict()) for result in comparison.results.values()), sep="\n")
    else:
        print(*map(printable, as_lines(comparison)), sep="\n")
    if report:
        write_report(report, file.name if file else str(corpus), comparison, detectors)


def corpora(
    names: Annotated[
        list[str] | None,
        typer.Argument(help=f"Those to download, or `{_EVERY_SET}`. With none, it lists them."),
    ] = None,
    folder: options.Corpora = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="In place of raw.githubusercontent.com.")
    ] = None,
) -> None:
    """List the public corpora, with their credits and licences, or download them."""
    from tamiz.lab import downloads

    root, sets = folder or downloads.default_folder(), downloads.public_sets().values()
    for found in (
        sets if not names or _EVERY_SET in names else list(map(downloads.set_named, names))
    ):
        missing = [file for file in found.files if not file.is_in(root)]
        state = (
            f"{sum(file.size for file in missing) / 1e6:.1f} MB to download" if missing else "here"
        )
        use = f"as {', '.join(found.corpora)}" if found.corpora else "for the scorecard"
        print(
            f"{found.name} ({state}; {use})\n  {found.credit}\n  Licence: {found.licence}",
            flush=True,
        )
        for file in missing if names else ():
            with phase(file.name) as report:
                downloads.download(file, root, mirror or downloads.GITHUB, report)
    print(
        f"\nThey are in {root}." if names else f"\n`tamiz corpora NAME` downloads one into {root}."
    )
