"""`tamiz train`: a model from a user's rows, on top of another, with its card."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from tamiz.detect.detector import Detector, folder_of
from tamiz.lab.card import CARD_FILE
from tamiz.lab.correction import Correction, taught_rows
from tamiz.lab.examples import Example
from tamiz.lab.output_folder import BASE_CARDS
from tamiz.lab.progress import Report, stage
from tamiz.lab.promotion import checks
from tamiz.lab.seen import remembering

_ENOUGH_HELD_OUT = 500  # to judge by, with no cross-validation


def on_top(
    base: str, rows: Sequence[Example], output: Path, report: Report, *, is_feedback: bool
) -> list[str]:
    """Returns what to tell the user, which the card has too."""
    old, taught = Detector.load(base), taught_rows(rows, is_feedback=is_feedback)
    correction = Correction(old.bundle, taught, stage(report, 0, 0.4), is_feedback=is_feedback)
    fits = correction.fits(stage(report, 0.4, 0.6))
    bundle = correction.bundle(output.resolve().name, fits)
    remembering(bundle, (row.text for row in taught)).save(output)
    new, kind = Detector.load(output), "decisions" if is_feedback else "rows"
    found = [f"Trained {new.model} on top of {old.model}, on {len(taught):,} {kind}."]
    if len(rows) - len(taught) < _ENOUGH_HELD_OUT:
        before, after = correction.errors(stage(report, 0.6, 0.9))
        found.append(f"Errors on those, by cross-validation: {before:,} before, {after:,} now.")
    results = checks(old, new, rows)
    found += [check.said for check in results]
    if any(check.is_worse for check in results):
        found.append("By that it is worse than its base, so `tamiz models promote` may refuse it.")
    card = [
        f"# {new.model}\n",
        f"{old.model}, frozen, with a linear correction of: {', '.join(fits)}.\n",
        *(f"- {line}" for line in found),
    ]
    if ((source := folder_of(base)) / CARD_FILE).is_file():
        shutil.copyfile(source / CARD_FILE, output / (base_card := f"base-{old.checksum[:6]}.md"))
        card.append(f"\nThe base's data, credits, licences and failures are in `{base_card}`.")
    for earlier in source.glob(BASE_CARDS):
        shutil.copyfile(earlier, output / earlier.name)
    (output / CARD_FILE).write_text("\n".join(card) + "\n", "utf-8")
    return found
