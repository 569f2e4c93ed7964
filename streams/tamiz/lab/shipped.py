"""Building the shipped models: the teacher, then `fast` from it, then `default` from both."""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import joblib
import numpy as np

from tamiz.compiled import Doubles
from tamiz.detect.graph import GRAPH_FILE
from tamiz.detect.second_opinion import Transformer
from tamiz.errors import TrainingError
from tamiz.features.pieces import MOST_TOKENS
from tamiz.features.vocabularies import VOCABULARY_FILE
from tamiz.lab.distillation import distilled, opinions
from tamiz.lab.extra import lab_extra
from tamiz.lab.pool import Pool
from tamiz.lab.progress import Report
from tamiz.lab.recipe import GRADED, Recipe, Teacher
from tamiz.lab.stacking import Teaching, stacked
from tamiz.lab.training import train

FAST, DEFAULT = "fast", "default"

# Names a part of the work, and gives the function that takes the share of it that is done.
Phase = Callable[[str], AbstractContextManager[Report]]


def build(recipe: Recipe, pool: Pool, output: Path, work: Path, phase: Phase) -> list[Path]:
    """Returns the folders of the two bundles. What `work` already holds is not made again."""
    settings = recipe.teacher
    if settings is None:
        raise TrainingError("This recipe has no [teacher]. Add one, or use `tamiz train`.")
    if max(recipe.window, settings.longest) > MOST_TOKENS:
        raise TrainingError(f"A teacher reads {MOST_TOKENS} tokens. Lower `window` or `longest`.")
    if unknown := {name for stage in settings.stages for name in stage.rows} - {
        *recipe.corpora,
        GRADED,
    }:
        raise TrainingError(f"The teacher's stages name {min(unknown)}, which [corpora] lacks.")
    with phase("Fine-tuning the teacher") as report:
        teacher = _teacher(pool, settings, work, report)
    with phase("Labelling with the teacher") as report:
        logits = _labels(teacher, pool, settings.longest, work, report)
    with phase("Fitting the ensemble") as report:
        fast = train(FAST, recipe, distilled(pool, logits, settings.trust), report).bundle
        fast.save(output / FAST)
    with phase("Adding the second opinion"):
        stacked(DEFAULT, fast, teacher, pool, recipe, settings).save(output / DEFAULT)
    return [output / FAST, output / DEFAULT]


def _teacher(pool: Pool, settings: Teacher, work: Path, report: Report) -> Teaching:
    _claim(work, pool, settings)
    files = work / GRAPH_FILE, work / VOCABULARY_FILE
    if not all(path.exists() for path in files):
        with lab_extra("Fine-tuning"):
            from tamiz.lab.teacher.packing import packed
            from tamiz.lab.teacher.schedule import fine_tune
        try:
            network, pieces = fine_tune(pool, settings, work, report)
        except (OSError, ValueError) as error:
            raise TrainingError(
                f"Fine-tuning stopped: {error} It needs to reach Hugging Face, or the models' "
                f"folders in the recipe, and to write in {work}. Run it again to resume."
            ) from error
        teacher = packed(network, pieces, pool.normaliser, pool.rows.texts, settings.pieces)
        for path, content in zip(files, teacher, strict=True):
            (unfinished := path.with_suffix(".part")).write_bytes(content)
            unfinished.rename(path)
    return Teaching(*(path.read_bytes() for path in files))


def _labels(teacher: Teaching, pool: Pool, longest: int, work: Path, report: Report) -> Doubles:
    """Kept for as long as the teacher, the rows and the lexicons stay the same."""
    texts, normaliser = pool.rows.texts, pool.normaliser
    inputs = joblib.hash((teacher, json.dumps(texts), normaliser.arrays()))
    if not (path := work / f"labels-{inputs}.npy").exists():
        logits = opinions(Transformer(*teacher), normaliser, texts, longest, report)
        np.save(unfinished := work / "labels.npy", logits)
        unfinished.rename(path)
    saved: Doubles = np.load(path)
    return saved


def _claim(work: Path, pool: Pool, settings: Teacher) -> None:
    """A teacher for other classes or outputs would load, and give nonsense."""
    afterwards = dict.fromkeys(["credit", "trust", "say", "recall_weight", "gate_keeps"], True)
    how = settings.model_dump(exclude=afterwards | {"grader": {"credit"}})
    plan, path = json.dumps([how, list(pool.normaliser.classes), pool.outputs]), work / "plan.json"
    if path.exists() and path.read_text("utf-8") != plan:
        raise TrainingError(
            f"{work} holds a teacher for another recipe or other word classes. Delete it, or name "
            "another folder with --work."
        )
    path.write_text(plan, "utf-8")
