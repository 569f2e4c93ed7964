"""`tamiz train --recipe`: a model from nothing, out of a user's rows and public corpora."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tamiz.detect.detector import Detector
from tamiz.errors import TrainingError
from tamiz.lab import training
from tamiz.lab.card import write_card
from tamiz.lab.composed.fitting import compose
from tamiz.lab.composed.material import Shelf
from tamiz.lab.composed.saving import save_composed
from tamiz.lab.composed.schema import Composition
from tamiz.lab.corpora import OWN_ROWS, read_corpus
from tamiz.lab.downloads import default_folder
from tamiz.lab.examples import Corpora, Example
from tamiz.lab.lexicon_build import build_normaliser, shipped_normaliser
from tamiz.lab.pool import pooled
from tamiz.lab.progress import Report
from tamiz.lab.recipe import Recipe
from tamiz.lab.seen import remembering


class Sources(NamedTuple):
    rows: Sequence[Example]  # the user's own
    names: Sequence[str]  # of public corpora; with none and a `folder`, those of the recipe
    folder: Path | None
    lexicons: Path | None


def from_recipe(
    recipe: Recipe | Composition, sources: Sources, output: Path, report: Report
) -> list[str]:
    """Returns what to tell the user."""
    rows, names, folder, lexicons = sources
    if isinstance(recipe, Recipe) and folder and not names:
        names = list(recipe.corpora)
    corpora = {name: read_corpus(name, folder or default_folder()) for name in names}
    corpora |= {OWN_ROWS: list(rows)} if rows else {}
    if not corpora:
        raise TrainingError("This recipe names no corpus. Give a labelled file, or --corpus NAME.")
    name = output.resolve().name
    if isinstance(recipe, Recipe):
        recipe = _drawing_on(recipe, corpora)
        pool = pooled(corpora, recipe.corpora, lexicons)
        bundle, taught = training.train(name, recipe, pool, report).bundle, pool.rows
        remembering(bundle, [row.text for row in rows if row.split == "train"]).save(output)
        write_card(output, pool, corpora, None if sources.names else folder)
    else:
        normaliser = build_normaliser(lexicons) if lexicons else shipped_normaliser()
        material = Shelf(corpora, normaliser).material(recipe)
        save_composed(output, *compose(name, recipe, material, report), material)
        taught = material.training.rows
    return [f"Trained {Detector.load(output).model} on {len(taught.texts):,} rows."]


def _drawing_on(recipe: Recipe, corpora: Corpora) -> Recipe:
    """If it gives none of them a share in calibration, all have the same."""
    used = {name: recipe.corpora.get(name, recipe.own_rows) for name in corpora}
    if not any(source.share for source in used.values()):
        used = {name: source.model_copy(update={"share": 1}) for name, source in used.items()}
    return recipe.model_copy(update={"corpora": used})
