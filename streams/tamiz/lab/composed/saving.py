"""Writing a composed model, with its card."""

from pathlib import Path

from tamiz.detect.bundle import Bundle
from tamiz.detect.detector import Detector
from tamiz.lab.card import CARD_FILE, data_sections, summary
from tamiz.lab.composed.material import Material
from tamiz.lab.composed.schema import MODEL, Composition
from tamiz.lab.scorecard.behaviour import neutral_by_group
from tamiz.lab.scorecard.figure import Trial
from tamiz.lab.seen import remembering

_SENTENCES_A_GROUP = 30


def save_composed(folder: Path, bundle: Bundle, recipe: Composition, material: Material) -> None:
    own, held_out = material.training.rows, material.validation.rows
    is_stacked = any(map(recipe.stacks, recipe.heads.values()))  # and so learned from both
    parts = (Detector.load(f.model).bundle for f in recipe.features.values() if f.kind == MODEL)
    remembering(bundle, own.texts + held_out.texts * is_stacked, *parts).save(folder)
    detector, shelf = Detector.load(folder), material.training.shelf
    flagged = neutral_by_group(
        Trial(detector, Path(), "test"), [recipe.language], _SENTENCES_A_GROUP
    )
    lines = [
        f"# {detector.model}",
        "",
        recipe.about,
        "",
        *summary(detector.manifest),
        "- It knows only the language and the kind of text that it learned from, and its "
        "vocabulary holds their words.",
        "",
        *data_sections(detector, own, held_out, shelf.corpora),
        "",
        "## Bias",
        "",
        "Harmless model-written sentences that name a group. If many are flagged, the model has "
        "learned the name for the hate: train with `--corpus identity-terms` too.",
        "",
        "| group | flagged | sentences |",
        "|---|--:|--:|",
        *(f"| {group} | {found.mean():.0%} | {len(found)} |" for group, found in flagged.items()),
        "",
        "## Recipe",
        "",
        "```json",
        recipe.model_dump_json(indent=1, exclude_defaults=True),
        "```",
    ]
    (folder / CARD_FILE).write_text("\n".join(lines) + "\n", "utf-8")
