"""Fitting the marker, which picks the words of a span."""

from dataclasses import replace

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from tamiz.detect.bundle import Arrays, Bundle
from tamiz.detect.marker import CLUES, MARKER, Marker
from tamiz.detect.pipeline import Pipeline, chunks
from tamiz.features.surroundings import BITS, surroundings
from tamiz.lab.dataset import marked_tokens
from tamiz.lab.matrices import as_matrix
from tamiz.lab.parts import owned
from tamiz.lab.pool import FEWEST_ROWS, Pool

_WORDS_C = 0.2


def fit_word_marks(pool: Pool) -> Arrays:
    """The marker's arrays, before its blend is fitted; or none, if too few rows have marks.

    Only rows with a marked word count: whether a row offends at all is the score's question.
    """
    rows = [row for row, marks in enumerate(pool.rows.marks) if marks]
    if min(len(rows), sum(bool(example.marks) for example in pool.marked)) < FEWEST_ROWS:
        return {}
    tokens = pool.normaliser([pool.rows.texts[row] for row in rows])
    marked = marked_tokens([pool.rows.marks[row] for row in rows], tokens)
    model = LogisticRegression(C=_WORDS_C, solver="liblinear", tol=1e-3)
    model.fit(as_matrix(surroundings(tokens), 1 << BITS), marked)
    arrays = {
        "words": model.coef_.T.astype(np.float16),
        "words_bias": model.intercept_,
        "blend": np.zeros((CLUES, 1)),
        "bias": np.zeros(1),
    }
    return owned(MARKER, arrays)


def with_marker_blended(bundle: Bundle, pool: Pool, marks_from: float) -> Bundle:
    marker = Marker.of(bundle.arrays_of(MARKER))
    if marker is None:
        return bundle
    pipeline, examples = Pipeline(bundle), iter(pool.marked)
    clues, marked = [], []
    for chunk in chunks([example.text for example in pool.marked]):
        run = pipeline.run(chunk, labels=False)
        clues.append(marker.clues(run))
        marked.append(marked_tokens([next(examples).marks for _ in chunk], run.tokens))
    model = LogisticRegression().fit(np.vstack(clues), np.hstack(marked))
    fitted = {"blend": model.coef_.T, "bias": model.intercept_ - logit(marks_from)}
    return replace(bundle, weights=bundle.weights | owned(MARKER, fitted))
