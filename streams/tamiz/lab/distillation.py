"""What the teacher thinks of the training rows, mixed into what the ensemble learns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from tamiz.compiled import Doubles
from tamiz.detect.pipeline import chunks
from tamiz.detect.second_opinion import Transformer
from tamiz.lab.dataset import UNJUDGED
from tamiz.lab.pool import Pool
from tamiz.lab.progress import Report, unreported
from tamiz.text.normaliser import Normaliser


def opinions(
    teacher: Transformer,
    normaliser: Normaliser,
    texts: Sequence[str],
    longest: int,
    report: Report = unreported,
) -> Doubles:
    """Its logits for each text as one window, or NaN for a text of over `longest` tokens."""
    found, parts = [], chunks(texts)
    for done, tokens in enumerate(map(normaliser, parts), 1):
        ranges = np.column_stack([tokens.bounds[:-1], tokens.bounds[1:]]).astype(np.int64)
        short = np.diff(tokens.bounds) <= longest
        found.append(logits := np.full((len(short), teacher.outputs), np.nan))
        logits[short] = teacher(tokens, ranges[short]).logits
        report(done / len(parts))
    return np.vstack(found)


def distilled(pool: Pool, logits: Doubles, trust: float) -> Pool:
    """The teacher has all the say where a row has no label, and little where it has a sure one."""
    truth, chances = pool.rows.truth, expit(logits)
    say = np.where(truth == UNJUDGED, 1, trust + (1 - trust) * 2 * np.minimum(truth, 1 - truth))
    mixed = np.where(np.isnan(chances), truth, say * chances + (1 - say) * truth)
    return replace(pool, rows=replace(pool.rows, truth=mixed))
