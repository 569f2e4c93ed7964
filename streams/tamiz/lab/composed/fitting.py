"""From a recipe with `[heads]` and some labelled rows to a bundle."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from tamiz.compiled import Bools
from tamiz.detect.bundle import Bundle, Step
from tamiz.detect.pipeline import Pipeline
from tamiz.detect.steps import CHOICE
from tamiz.errors import TrainingError
from tamiz.lab.composed.borrowing import logits_of
from tamiz.lab.composed.classic import fit_classic
from tamiz.lab.composed.featurising import fit_featuriser
from tamiz.lab.composed.inputs import Inputs, Lesson
from tamiz.lab.composed.lessons import by_class, classes_of, weights_of
from tamiz.lab.composed.material import Material, Sheet
from tamiz.lab.composed.schema import Classic, Composition, Layered, Mean, Pretrained
from tamiz.lab.composed.search import searched
from tamiz.lab.dataset import UNJUDGED
from tamiz.lab.extra import lab_extra
from tamiz.lab.finishing import calibrated
from tamiz.lab.parts import Part
from tamiz.lab.progress import Report, stage, unreported

_SCORE_STEP, _LABEL_STEP = "final_score", "final_labels"


def compose(
    name: str, recipe: Composition, material: Material, report: Report = unreported
) -> tuple[Bundle, Composition]:
    """The bundle, and the recipe with the result of each search in its place."""
    wanted = {read for head in recipe.heads.values() for read in head.reads}
    features = {step: settings for step, settings in recipe.features.items() if step in wanted}
    stages = len(recipe.heads) + sum(bool(f.search) for f in features.values())
    reports = (stage(report, done / stages, (done + 1) / stages) for done in range(stages))
    for step, settings in features.items():
        if search := settings.search:
            features[step] = searched(
                step, settings, search, recipe, material.training, next(reports)
            )
    recipe = recipe.model_copy(update={"features": features})
    fitting = _Fitting(name, recipe, material)
    for step, head in recipe.heads.items():
        fitting.add(step, head, next(reports))
    return fitting.finished(), recipe


class _Fitting:
    def __init__(self, name: str, recipe: Composition, material: Material) -> None:
        self._name, self._recipe, self._material = name, recipe, material
        self._featurisers = {
            step: fit_featuriser(step, settings, recipe, material.training)
            for step, settings in recipe.features.items()
        }
        self._part = sum((fitted.part for fitted in self._featurisers.values()), Part())

    def add(self, name: str, head: Classic | Mean | Layered | Pretrained, report: Report) -> None:
        outputs, suffix = self._material.outputs, "_classes" * head.classes
        members = classes_of(name, self._material.training.truth, outputs) if head.classes else None
        if isinstance(head, Mean):
            shares = head.weights or [1 / len(head.reads)] * len(head.reads)
            own = np.eye(len(outputs if members is None else members))
            reads = [read + suffix for read in head.reads]
            self._part += Part.linear(
                name + suffix, reads, np.vstack([s * own for s in shares], dtype="f4")
            )
        else:
            self._learn(name + suffix, head, members, report)
        if head.classes:
            self._part += Part.of(Step(name, CHOICE, [name + suffix]), members=members)

    def finished(self) -> Bundle:
        recipe, rows = self._recipe, self._material.validation
        weights = rows.rows.weights * (rows.truth[:, 0] != UNJUDGED)
        share = float(np.average(rows.truth[:, 0] == 1, weights=weights))
        validation = replace(rows.rows, truth=rows.truth)
        bundle = self._bundle(recipe.prevalence or round(share, 4))
        bundle = calibrated(bundle, Pipeline(bundle), validation, recipe.recall_weight)
        if recipe.threshold == "own":
            biases = bundle.weights["calibration"][2]
            biases[1:] = 0
            threshold = round(float(expit(biases[0])), 6)
            bundle = replace(bundle, manifest=replace(bundle.manifest, threshold=threshold))
        return bundle

    def _sheets(self, head: Classic | Layered | Pretrained) -> list[Sheet]:
        """To learn from, and to stop by. A stacker learns from the rows that its heads have not."""
        return [self._material.training, self._material.validation][self._recipe.stacks(head) :]

    def _learn(
        self, name: str, head: Classic | Layered | Pretrained, members: Bools | None, report: Report
    ) -> None:
        seed, sheets = self._recipe.seed, self._sheets(head)
        if isinstance(head, Layered):
            with lab_extra("A network"):
                from tamiz.lab.composed import layered
        elif isinstance(head, Pretrained):
            with lab_extra("A network"):
                from tamiz.lab.composed import pretrained
            head = head.model_copy(update={"reads": [f"{name}_pieces"]})
            self._featurisers[head.reads[0]] = pieces = pretrained.tokenizer(head)
            self._part += pieces.part

        lessons = []
        for sheet in sheets[: 1 if isinstance(head, Classic) else 2]:
            truth = sheet.truth if members is None else by_class(sheet.truth, members)
            lessons.append(
                Lesson(self._inputs(head.reads, sheet), truth, weights_of(head, truth, seed))
            )
        if not all({0, 1} <= set(column) for column in lessons[0].truth.T):
            raise TrainingError(
                f"The head {name} learns from the held-out tenth of the rows, where some label is "
                "always or never given. Label more rows, or name fewer `outputs` in the recipe."
            )
        if isinstance(head, Classic):
            self._part += fit_classic(name, head, lessons[0], seed, report)
        elif isinstance(head, Pretrained):
            self._part += pretrained.fit_pretrained(name, head, lessons, seed, report)
        else:
            features = self._recipe.features.get(head.reads[0])
            width = features.width if features else 0
            self._part += layered.fit_layered(name, head, width, lessons, seed, report)

    def _inputs(self, reads: list[str], sheet: Sheet) -> Inputs:
        if reads[0] in self._featurisers:
            return self._featurisers[reads[0]].read(sheet)
        return logits_of(Pipeline(self._bundle(0.5)), reads, sheet.rows.texts)

    def _bundle(self, prevalence: float) -> Bundle:
        """With the latest head for its outputs, and no calibration."""
        outputs, normaliser = self._material.outputs, self._material.training.shelf.normaliser
        last, own = self._part.steps[-1].name, np.eye(len(outputs), dtype="f4")
        part = self._part + Part.linear(_SCORE_STEP, [last], own[:, :1])
        part += Part.linear(_LABEL_STEP, [last], own[:, 1:]) if outputs[1:] else Part()
        return part.alone(
            normaliser,
            outputs,
            name=self._name,
            prevalence=prevalence,
            window=self._recipe.window,
            score_step=_SCORE_STEP,
            label_step=_LABEL_STEP if outputs[1:] else None,
            excerpts=False,
        )
