"""`tamiz train` and `tamiz evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from tamiz.cli import options
from tamiz.cli.terminal import phase
from tamiz.errors import FileError

LabelledFile = Annotated[Path | None, typer.Argument(help="A file of labelled messages.")]
LabelColumn = Annotated[str | None, typer.Option(help="The column of labels, if it is not found.")]
Offensive = Annotated[
    list[str] | None,
    typer.Option(metavar="LABEL", help="A label that means offensive; all others are harmless."),
]

_OWN_ROWS = "own rows"


def train(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the model.")],
    file: LabelledFile = None,
    corpora: options.Corpora = None,
    recipe: options.Recipe = "fast",
    lexicons: options.Lexicons = None,
    text_column: options.TextColumn = None,
    label_column: LabelColumn = None,
    offensive: Offensive = None,
    format: options.Format = None,
    encoding: options.Encoding = "utf-8-sig",
    sheet: options.Sheet = None,
) -> None:
    """Train a model on your labelled file, on the public corpora, or on both."""
    if not (file or corpora):
        raise FileError("Give a labelled file to train on, or --corpora, or both.")
    from tamiz import Detector
    from tamiz.lab import training
    from tamiz.lab.card import CARD_FILE, write_card
    from tamiz.lab.corpora import read_corpus
    from tamiz.lab.labelled_file import read_labelled
    from tamiz.lab.lexicon_build import SHIPPED_LEXICONS
    from tamiz.lab.pool import pooled
    from tamiz.lab.recipe import Recipe
    from tamiz.tables.reading import InputFile

    plan = Recipe.load(recipe)
    sources = dict(plan.corpora) if corpora else {}
    examples = {name: read_corpus(name, corpora) for name in sources} if corpora else {}
    if file:
        source = InputFile(file, text_column, format, encoding, sheet)
        examples[_OWN_ROWS] = read_labelled(source, label_column, offensive or ())
        sources[_OWN_ROWS] = plan.own_rows
    plan = plan.model_copy(update={"corpora": sources})
    try:
        output.mkdir(parents=True, exist_ok=True)  # Before the work, so as to fail early.
        with phase("Training") as report:
            pool = pooled(examples, sources, lexicons or SHIPPED_LEXICONS)
            training.train(output.resolve().name, plan, pool, report).bundle.save(output)
            write_card(output, pool, examples, corpora)
    except OSError as error:
        raise FileError(f"Cannot use {error.filename}: {error.strerror}.") from error
    model = Detector.load(output).model
    print(f"Trained {model} on {len(pool.rows.texts):,} rows. See {output / CARD_FILE}.")
    print(f'Try it: tamiz check --model {output.resolve()} "a message"')


def evaluate(
    file: LabelledFile = None,
    corpus: Annotated[str | None, typer.Option(help="A public corpus, such as offendes.")] = None,
    corpora: options.Corpora = None,
    model: options.Model = "default",
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="For a file: flag from this score.")
    ] = None,
    as_json: options.AsJson = False,
    text_column: options.TextColumn = None,
    label_column: LabelColumn = None,
    offensive: Offensive = None,
    format: options.Format = None,
    encoding: options.Encoding = "utf-8-sig",
    sheet: options.Sheet = None,
) -> None:
    """Measure a model on your labelled file, or on the test split of a public corpus."""
    import json
    from dataclasses import asdict

    from tamiz.cli.scoring import load_detector
    from tamiz.lab import evaluation
    from tamiz.lab.corpora import read_corpus
    from tamiz.lab.labelled_file import read_labelled
    from tamiz.tables.reading import InputFile

    if file and not corpus:
        source = InputFile(file, text_column, format, encoding, sheet)
        examples = read_labelled(source, label_column, offensive or ())
        results = [evaluation.evaluate(load_detector(model), examples, threshold)]
    elif corpus and corpora and not file and threshold is None:
        results = evaluation.evaluate_corpus(load_detector(model), read_corpus(corpus, corpora))
    else:
        raise FileError("Give either a labelled file, or --corpus NAME with --corpora FOLDER.")
    if as_json:
        print(*(json.dumps(asdict(result)) for result in results), sep="\n")
        return

    shown, first = evaluation.shown, results[0]
    print(f"{first.model} on {first.rows:,} messages, {first.offensive:,} of them offensive")
    print(f"AUC {shown(first.auc)}, average precision {shown(first.average_precision)}\n")
    print(f"{'threshold':<28}{'precision':>10}{'recall':>8}{'F1':>8}{'harmless flagged':>18}")
    origins = "the model's" if threshold is None else "given", "best on validation"
    for origin, result in zip(origins, results, strict=False):
        print(
            f"{f'{result.threshold:.3f} ({origin})':<28}{shown(result.precision):>10}"
            f"{shown(result.recall):>8}{shown(result.f1):>8}{shown(result.false_flag_rate):>18}"
        )
