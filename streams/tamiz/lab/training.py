"""From examples and a recipe to a bundle."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy.sparse

from tamiz.compiled import Bools, Longs
from tamiz.detect.bundle import SCORE, Bundle, Manifest, Step
from tamiz.detect.detector import Detector
from tamiz.detect.pipeline import Pipeline, chunks
from tamiz.errors import TrainingError, suggest
from tamiz.features.featurisers import KINDS, featuriser
from tamiz.lab.calibration import at_prevalence, best_threshold, fit_calibration, highest_rows
from tamiz.lab.corpora import LABELS
from tamiz.lab.dataset import UNJUDGED, Dataset, as_matrix, training_rows, validation_rows
from tamiz.lab.ensemble import Ensemble, Matrix, Target, fit_ensemble, fit_regression
from tamiz.lab.examples import Example, bucket
from tamiz.lab.lexicon_build import SHIPPED_LEXICONS, build_normaliser
from tamiz.lab.recipe import Recipe
from tamiz.lab.vocabulary import common_words, innocent_words
from tamiz.text.normaliser import Normaliser
from tamiz.text.tokens import CLASS
from tamiz.text.windows import WindowCutter

FEWEST_ROWS = 50  # of each class, for an output to be learned
_LABEL_STEP = "labels"


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    ensembles: list[Ensemble]
    rows: Counter[str]  # trained on, by source


def train(
    name: str,
    recipe: Recipe,
    corpora: Mapping[str, Sequence[Example]],
    lexicons: Path = SHIPPED_LEXICONS,
    report: Callable[[float], None] = lambda share_done: None,
) -> Trained:
    """Fit on the training rows; calibrate and set the threshold on the validation rows."""
    parts = training_rows(corpora, recipe.corpora)
    examples = [example for part, _ in parts.values() for example in part]
    outputs = _learnable(examples)
    rows = Dataset.of(parts, outputs)
    validation = Dataset.of(validation_rows(corpora, recipe.corpora), outputs)
    if not {0, 1} <= set(validation.truth[:, 0]):
        raise TrainingError(
            "The rows held out for calibration lack offensive or harmless messages. Add rows, "
            "or give a corpus that has both a `share` in the recipe."
        )

    clean = [source for source, settings in recipe.corpora.items() if settings.clean]
    clean_texts = (e.text for source in clean for e in corpora[source] if e.split == "train")
    innocent = innocent_words(examples, clean_texts)
    normaliser = build_normaliser(lexicons, common_words(rows.texts), innocent)
    for dataset in (rows, validation):
        dataset.truth[dataset.of_sources(clean) & _is_rude(dataset.texts, normaliser)] = UNJUDGED
    enriched = rows.of_sources(source for source, s in recipe.corpora.items() if s.enriched)
    features, bounds = featurise(rows.texts, normaliser, recipe)
    targets = [Target(truth, rows.weights, enriched) for truth in rows.truth.T]
    chosen = _telling_windows(features, bounds, targets[0], recipe)
    features = {group: matrix[chosen] for group, matrix in features.items()}

    folds = np.array([bucket(text, recipe.folds, "fold") for text in rows.texts])
    shares = iter(np.linspace(0, 1, len(targets) * len(features) + 1)[1:].tolist())
    steps = [Step(group, g.kind, options=g.options) for group, g in recipe.groups.items()]
    weights = {"calibration": np.zeros((3, len(outputs)))}
    ensembles: list[Ensemble] = []
    # The labels read the score, which has far more rows to learn from.
    for part, wanted in ((SCORE, targets[:1]), (_LABEL_STEP, targets[1:])):
        if wanted:
            earlier = ensembles[0] if ensembles else None
            ensemble = fit_ensemble(
                part, features, wanted, folds, recipe, earlier, lambda: report(next(shares))
            )
            heads, arrays = ensemble.export()
            steps, weights, ensembles = steps + heads, weights | arrays, [*ensembles, ensemble]
    manifest = Manifest(
        name=name,
        labels=outputs[1:],
        topics=[],
        threshold=0.5,
        prevalence=recipe.prevalence,
        window=recipe.window,
        classes=dict(normaliser.classes),
        steps=steps,
        score_step=SCORE,
        label_step=_LABEL_STEP if outputs[1:] else None,
    )
    bundle = _calibrated(Bundle(manifest, normaliser.arrays(), weights), validation, recipe)
    return Trained(bundle, ensembles, Counter(rows.sources))


def featurise(
    texts: Sequence[str], normaliser: Normaliser, recipe: Recipe
) -> tuple[dict[str, Matrix], Longs]:
    """Each group's matrix, one row a window, and the bounds of each message's rows."""
    featurisers = {}
    for name, group in recipe.groups.items():
        if group.kind not in KINDS:
            raise TrainingError(f"No featuriser is a {group.kind!r}. {suggest(group.kind, KINDS)}")
        try:
            featurisers[name] = featuriser(group.kind, group.options, normaliser.classes)
        except (TypeError, ValueError) as error:
            raise TrainingError(f"The options of the group {name} are wrong: {error}.") from error

    blocks: dict[str, list[Matrix]] = {name: [] for name in featurisers}
    cut = WindowCutter(recipe.window, normaliser.classes)
    counts = [np.zeros(1, np.int32)]
    for chunk in chunks(texts):
        tokens = normaliser(chunk)
        windows = cut(tokens)
        counts.append(np.diff(windows.bounds))
        for name, extract in featurisers.items():
            blocks[name].append(as_matrix(extract(tokens, windows.ranges), extract.columns))
    matrices = {
        name: scipy.sparse.vstack(b) if scipy.sparse.issparse(b[0]) else np.vstack(b)
        for name, b in blocks.items()
    }
    return matrices, np.cumsum(np.hstack(counts))


def _learnable(examples: Sequence[Example]) -> list[str]:
    counts = Counter(judgement for example in examples for judgement in example.truth.items())
    if min(counts[SCORE, True], counts[SCORE, False]) < FEWEST_ROWS:
        raise TrainingError(
            f"Training needs at least {FEWEST_ROWS} offensive and {FEWEST_ROWS} harmless messages "
            f"after a tenth is held out, and there are {counts[SCORE, True]} and "
            f"{counts[SCORE, False]}. Label more messages."
        )
    outputs = (SCORE, *LABELS)
    return [o for o in outputs if min(counts[o, True], counts[o, False]) >= FEWEST_ROWS]


def _is_rude(texts: Sequence[str], normaliser: Normaliser) -> Bools:
    """Whether each text has an offensive word, and so cannot be presumed harmless."""
    offends = np.array([label is not None for label in normaliser.classes.values()])
    found = []
    for tokens in map(normaliser, chunks(texts)):
        running = np.cumsum(np.append(False, offends[tokens.table[:, CLASS]]))
        found.append(np.diff(running[tokens.bounds]) > 0)
    return np.hstack(found)


def _telling_windows(
    features: Mapping[str, Matrix], bounds: Longs, score: Target, recipe: Recipe
) -> Longs:
    """For each message, the window that looks most offensive: the one that serving goes by."""
    counts = np.diff(bounds)
    spread = score._replace(weights=score.weights / counts)
    target = Target._make(np.repeat(column, counts) for column in spread)
    logits = [
        fit_regression(matrix, target, recipe.groups[group].c)[0].decision_function(matrix)
        for group, matrix in features.items()
    ]
    return highest_rows(np.sum(logits, axis=0), counts)


def _calibrated(bundle: Bundle, validation: Dataset, recipe: Recipe) -> Bundle:
    pipeline = Pipeline(bundle)
    logits, discounts, counts = [], [], []
    for run in (pipeline.run(chunk, labels=True) for chunk in chunks(validation.texts)):
        logits.append(run.logits)
        discounts.append(run.discounts)
        counts.append(np.diff(run.windows.bounds))
    truth = validation.truth
    weights = at_prevalence(truth[:, 0], validation.weights, recipe.prevalence)
    calibration = fit_calibration(
        np.vstack(logits), np.vstack(discounts), np.hstack(counts), truth, weights
    )
    bundle = replace(bundle, weights=bundle.weights | {"calibration": calibration})

    scores, judged = Detector(bundle).score_many(validation.texts).scores, truth[:, 0] != UNJUDGED
    threshold = best_threshold(
        truth[judged, 0], scores[judged], weights[judged], recipe.recall_weight
    )
    return replace(bundle, manifest=replace(bundle.manifest, threshold=threshold))
