"""A trained model's logits as features: its steps become part of the new bundle."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tamiz.compiled import Doubles
from tamiz.detect.detector import Detector
from tamiz.detect.pipeline import Pipeline
from tamiz.errors import TrainingError
from tamiz.lab.composed.inputs import Fitted, Inputs
from tamiz.lab.composed.material import Sheet
from tamiz.lab.parts import Part
from tamiz.lab.passes import highest_windows, passes


def borrowed(name: str, model: str, sheet: Sheet) -> Fitted:
    detector, ours = Detector.load(model), sheet.shelf.normaliser.arrays()
    bundle, manifest = detector.bundle, detector.manifest
    theirs = detector.pipeline.normaliser.arrays()
    if not all(np.array_equal(ours[key], theirs[key]) for key in ours):
        raise TrainingError(f"{model} was trained with other lexicons, so {name} cannot read it.")
    if sheet.window > manifest.window:
        raise TrainingError(f"{name} reads {model}. Set the recipe's window to {manifest.window}.")
    part, last = Part(), list(filter(None, (manifest.score_step, manifest.label_step)))
    for step in manifest.steps:
        own = replace(step, name=f"{name}_{step.name}", reads=[f"{name}_{r}" for r in step.reads])
        owners = ((file.partition("."), content) for file, content in bundle.files.items())
        files = {file: content for (owner, _, file), content in owners if owner == step.name}
        part += Part.of(own, files, **bundle.arrays_of(step.name))
    same = np.eye(len(manifest.outputs), dtype="f4")
    part += Part.linear(name, [f"{name}_{step}" for step in last], same)
    return Fitted(part, lambda rows: logits_of(detector.pipeline, last, rows.rows.texts))


def logits_of(pipeline: Pipeline, steps: Sequence[str], texts: Sequence[str]) -> Inputs:
    """Of each short message as a whole, and of a long one's worst window."""
    found = list[Doubles]()
    for run in passes(pipeline, texts):
        logits = np.hstack([run.results[step] for step in steps])
        ranks = np.where(run.windows.is_part, -np.inf, logits[:, 0])
        found.append(logits[highest_windows(ranks, np.diff(run.windows.bounds))])
    return Inputs(np.vstack(found), found[0].shape[1])
