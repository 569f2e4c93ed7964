"""Training the LR/DT ensemble for one label, beside one fit of the thesis's recipe."""

from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

import peers
from measuring import one_core, seconds
from tamiz import Detector
from tamiz.lab.corpora import read_corpus
from tamiz.lab.dataset import sample
from tamiz.lab.examples import Example
from tamiz.lab.pool import pooled
from tamiz.lab.recipe import Source
from tamiz.lab.recipe_files import load_ensemble_recipe
from tamiz.lab.training import train


def training(_: Detector, corpora: Path) -> None:
    every = (row for row in read_corpus("offendes", corpora) if row.split != "test")
    rows = sample((row._replace(truth={"score": row.truth["score"]}) for row in every), None)
    tenth = rows[: len(rows) // 10]
    with one_core(), threadpool_limits(1):  # or two threads of BLAS would spin on it
        ours, less, theirs = seconds(
            partial(_ours, rows), partial(_ours, tenth), partial(_theirs, rows)
        )
    print(f"training on {len(rows):,} rows: {ours:.2f} s; the thesis's recipe: {theirs:.2f} s")
    print(f"on a tenth of them: {less:.2f} s; ratio {ours / less:.1f}")


def _ours(rows: list[Example]) -> None:
    """From texts to a calibrated bundle."""
    sources = {"rows": Source(share=1)}
    recipe = load_ensemble_recipe("fast").model_copy(update={"corpora": sources})
    train("timed", recipe, pooled({"rows": rows}, sources))


def _theirs(rows: list[Example]) -> None:
    peers._spanish.cache_clear()  # or it would remember every word from the round before
    peers.thesis_recipe().fit([row.text for row in rows], [row.truth["score"] for row in rows])
