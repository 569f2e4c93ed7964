"""From a pool of rows and a recipe to a bundle of the LR/DT ensemble."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from tamiz.compiled import Doubles, Longs
from tamiz.detect.bundle import SCORE, Bundle
from tamiz.detect.pipeline import chunks
from tamiz.lab.dataset import UNJUDGED
from tamiz.lab.ensemble import Ensemble, Target, fit_ensemble, rough_logits
from tamiz.lab.examples import folds_of
from tamiz.lab.finishing import finished
from tamiz.lab.marking import fit_word_marks
from tamiz.lab.matrices import Matrix, as_matrix, featuriser_of
from tamiz.lab.parts import Part
from tamiz.lab.passes import highest_windows
from tamiz.lab.pool import Pool
from tamiz.lab.progress import Report, unreported
from tamiz.lab.recipe import Recipe
from tamiz.text.normaliser import Normaliser
from tamiz.text.windows import WindowCutter

LABEL_STEP = "labels"
_LIKELY = 0.25  # from this chance, a row is an example of a label
_EXAMPLES_A_LABEL, _OTHERS_A_LABEL = 12_000, 24_000


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    ensembles: list[Ensemble]


def train(name: str, recipe: Recipe, pool: Pool, report: Report = unreported) -> Trained:
    """Fit on the training rows; calibrate and set the threshold on the validation rows."""
    rows, outputs = pool.rows, pool.outputs
    enriched = rows.of_sources(source for source, s in recipe.corpora.items() if s.enriched)
    features, bounds = featurise(rows.texts, pool.normaliser, recipe)
    score, *labels = (Target(truth, rows.weights, enriched) for truth in rows.truth.T)
    chosen = _telling_windows(features, bounds, score, recipe)
    features = {group: matrix[chosen] for group, matrix in features.items()}

    folds = folds_of(rows.passages, recipe.folds)
    shares = iter(np.linspace(0, 1, len(outputs) * len(features) + 1)[1:].tolist())

    def fitted(step: str, targets: list[Target], earlier: Ensemble | None) -> Ensemble:
        return fit_ensemble(
            step, features, targets, folds, recipe, earlier, lambda: report(next(shares))
        )

    ensembles = [fitted(SCORE, [score], None)]
    if labels:  # They read the score, which has far more rows to learn from.
        thinned = [_thinned(label, score.truth) for label in labels]
        ensembles.append(fitted(LABEL_STEP, thinned, ensembles[0]))
    whole = sum(map(Ensemble.export, ensembles), Part(recipe.featurisers(), fit_word_marks(pool)))
    bundle = whole.alone(
        pool.normaliser,
        outputs,
        name=name,
        prevalence=recipe.prevalence,
        window=recipe.window,
        score_step=SCORE,
        label_step=LABEL_STEP if labels else None,
    )
    return Trained(finished(bundle, pool, recipe), ensembles)


def featurise(
    texts: Sequence[str], normaliser: Normaliser, recipe: Recipe
) -> tuple[dict[str, Matrix], Longs]:
    """Each group's matrix, one row a window, and the bounds of each message's rows."""
    featurisers = {s.name: featuriser_of(s, normaliser.classes) for s in recipe.featurisers()}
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


def _thinned(label: Target, score: Doubles) -> Target:
    """A weighted sample, since most rows teach a label nothing. Near misses are the likeliest."""
    truth, weights, enriched = label
    worth = weights * np.where(enriched | (score > _LIKELY), 3, 1)
    chance = np.zeros(len(truth))
    examples, others = truth >= _LIKELY, (truth != UNJUDGED) & (truth < _LIKELY)
    for part, most in ((examples, _EXAMPLES_A_LABEL), (others, _OTHERS_A_LABEL)):
        chance[part] = np.minimum(most * worth[part] / worth[part].sum(), 1)
    kept = np.random.default_rng(0).random(len(truth)) < chance
    return Target(np.where(kept, truth, UNJUDGED), weights / np.where(kept, chance, 1), enriched)


def _telling_windows(
    features: Mapping[str, Matrix], bounds: Longs, score: Target, recipe: Recipe
) -> Longs:
    """For each message, the window that looks most offensive: the one that serving goes by.

    The character n-grams have no say: they cost more than all the rest, and pick no better.
    """
    counts = np.diff(bounds)
    cheap = [name for name, group in recipe.groups.items() if group.kind != "char_ngrams"]
    spread = score._replace(weights=score.weights / counts)
    target = Target._make(np.repeat(column, counts) for column in spread)
    logits = [
        rough_logits(features[group], target, recipe.groups[group].c) for group in cheap or features
    ]
    return highest_windows(np.sum(logits, axis=0), counts)
