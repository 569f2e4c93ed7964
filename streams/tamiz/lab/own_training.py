"""`tamiz train`: a model from a user's rows, on top of another or from a recipe, with its card."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from tamiz.detect.bundle import SCORE
from tamiz.detect.detector import Detector, folder_of
from tamiz.errors import TrainingError
from tamiz.lab import training
from tamiz.lab.card import CARD_FILE, write_card
from tamiz.lab.corpora import read_corpus
from tamiz.lab.correction import correct
from tamiz.lab.examples import Example
from tamiz.lab.pool import pooled
from tamiz.lab.promotion import checks
from tamiz.lab.recipe import Recipe
from tamiz.lab.seen import remembering

Report = Callable[[float], None]

_OWN_ROWS = "own rows"


def on_top(
    base: str, rows: Sequence[Example], output: Path, report: Report, *, is_feedback: bool
) -> list[str]:
    """Returns what to tell the user, which the card has too."""
    old, source = Detector.load(base), folder_of(base)
    if source.resolve() == output.resolve():
        raise TrainingError(f"That would write over the model in {output}. Name another --output.")
    taught = [row for row in rows if row.split == "train"]
    bundle, outputs, before, after = correct(
        old.bundle, output.resolve().name, taught, is_feedback=is_feedback, report=report
    )
    remembering(bundle, taught).save(output)
    new, truth = Detector.load(output), [row.truth[SCORE] for row in taught]
    kind = "decisions" if is_feedback else "rows"
    found = [
        f"Trained {new.model} on top of {old.model}, on {len(taught):,} {kind}.",
        f"Errors on those, by cross-validation: {(before != truth).sum()} before, "
        f"{(after != truth).sum()} now.",
        *(check.said for check in checks(old, new, rows)),
    ]
    if (source / CARD_FILE).is_file():
        shutil.copy(source / CARD_FILE, output / (base_card := f"base-{old.checksum[:6]}.md"))
        for earlier in source.glob("base-*.md"):
            shutil.copy(earlier, output)
    card = [
        f"# {new.model}\n",
        f"{old.model}, frozen, with a linear correction of: {', '.join(outputs)}.",
        "Its calibration and threshold are unchanged.",
        "The cross-validation also chose the regularisation, so it flatters a little.\n",
        *(f"- {line}" for line in found),
        f"\nThe base's data, credits, licences and known failures are in `{base_card}`."
        if (source / CARD_FILE).is_file()
        else "",
    ]
    (output / CARD_FILE).write_text("\n".join(card) + "\n", "utf-8")
    return found


def from_recipe(
    recipe: str,
    rows: Sequence[Example],
    corpora: Path | None,
    lexicons: Path,
    output: Path,
    report: Report,
) -> list[str]:
    plan = Recipe.load(recipe)
    sources = dict(plan.corpora) if corpora else {}
    examples = {name: read_corpus(name, corpora) for name in sources} if corpora else {}
    if rows:
        examples[_OWN_ROWS], sources[_OWN_ROWS] = list(rows), plan.own_rows
    plan = plan.model_copy(update={"corpora": sources})
    pool = pooled(examples, sources, lexicons)
    bundle = training.train(output.resolve().name, plan, pool, report).bundle
    remembering(bundle, [row for row in rows if row.split == "train"]).save(output)
    write_card(output, pool, examples, corpora)
    return [f"Trained {Detector.load(output).model} on {len(pool.rows.texts):,} rows."]
