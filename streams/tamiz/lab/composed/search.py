"""A search over a featuriser's configurations: some at random, and then uphill from the best."""

from random import Random
from typing import Any

import numpy as np
from pydantic import ValidationError
from sklearn.metrics import f1_score

from tamiz.errors import TrainingError
from tamiz.lab.composed.classic import estimator
from tamiz.lab.composed.featurising import NoTermsError, fit_featuriser
from tamiz.lab.composed.material import Sheet
from tamiz.lab.composed.schema import Classic, Composition, Features, Search
from tamiz.lab.dataset import UNJUDGED
from tamiz.lab.examples import folds_of
from tamiz.lab.progress import Report

_FOLDS = 3

Picks = tuple[int, ...]  # which value of each choice


def searched(
    name: str, start: Features, search: Search, recipe: Composition, sheet: Sheet, report: Report
) -> Features:
    """By the score's macro-F1 on the training rows, out of fold."""
    sizes = [2] * len(search.optional) + list(map(len, search.choices.values()))
    readers = (head for head in recipe.heads.values() if name in head.reads)
    svms = (head for head in readers if isinstance(head, Classic) and head.learner == "svm")
    judge = next(svms, Classic(learner="svm", reads=[name]))
    random, found = Random(recipe.seed), dict[Picks, float]()

    def configured(picks: Picks) -> Features:
        used = [term for term, pick in zip(search.optional, picks, strict=False) if not pick]
        chosen = zip(search.choices.items(), picks[len(search.optional) :], strict=True)
        changes: dict[str, Any] = {key: values[pick] for (key, values), pick in chosen}
        try:
            return Features.model_validate(
                start.model_dump(exclude_unset=True)
                | {"terms": start.terms + used, "search": None}
                | changes
            )
        except ValidationError as error:
            fault = error.errors()[0]
            raise TrainingError(
                f"The search of {name} is wrong. {fault['loc']}: {fault['msg']}."
            ) from error

    def attempt(picks: Picks) -> None:
        if picks not in found and len(found) < search.most:
            found[picks] = _macro_f1(configured(picks), judge, recipe, sheet)
            report(len(found) / search.most)

    attempt((0,) * len(sizes))
    for _ in range(search.random):
        attempt(tuple(map(random.randrange, sizes)))
    best = None
    while best != (best := max(found, key=found.__getitem__)):
        for at, size in enumerate(sizes):
            for pick in range(size):
                leader = max(found, key=found.__getitem__)
                attempt((*leader[:at], pick, *leader[at + 1 :]))
    return configured(best)


def _macro_f1(settings: Features, judge: Classic, recipe: Composition, sheet: Sheet) -> float:
    try:
        matrix = fit_featuriser("searched", settings, recipe, sheet).read(sheet).matrix
    except NoTermsError:
        return 0
    truth = sheet.truth[:, 0]
    folds = folds_of(sheet.rows.passages, _FOLDS)
    said, judged = np.zeros(len(truth)), truth != UNJUDGED
    for held_out in (folds == fold for fold in np.unique(folds)):
        model = estimator(judge, matrix, truth, 1.0 * (judged & ~held_out), recipe.seed)
        said[held_out] = model.predict(matrix[held_out])
    return float(f1_score(truth[judged], said[judged], average="macro"))
