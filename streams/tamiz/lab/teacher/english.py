"""Graded labels for English rows, from a model that was trained on all of Jigsaw's comments.

The English corpora each judge one thing, with a yes or a no. Alone they teach that a subject, such
as politics or women, offends; the grades show which rows on that subject do.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from tamiz.compiled import Doubles
from tamiz.detect.bundle import SCORE
from tamiz.lab.dataset import UNJUDGED
from tamiz.lab.pool import Pool
from tamiz.lab.recipe import GRADED, Grader

_OUR_NAMES = {"toxic": SCORE, "severe_toxic": "severe"}
_LONGEST, _BATCH = 200, 16  # characters; rows


def graded(pool: Pool, grader: Grader, saved: Path) -> Pool:
    """The graded rows become a source of their own. Grades are kept in `saved`."""
    rows = pool.rows
    short = np.array([len(text) <= _LONGEST for text in rows.texts])
    chosen = np.hstack(
        [np.flatnonzero(rows.of_sources([name]) & short)[:n] for name, n in grader.rows.items()]
    )
    grades = json.loads(saved.read_text("utf-8")) if saved.exists() else {}
    if missing := sorted({rows.texts[row] for row in chosen} - grades.keys()):
        classifier = Classifier(grader.model)
        for text, chances in zip(missing, classifier(missing).tolist(), strict=True):
            grades[text] = dict(zip(classifier.labels, chances, strict=True))
        saved.write_text(json.dumps(grades), "utf-8")

    truth, sources = rows.truth.copy(), list(rows.sources)
    for row in chosen:
        sources[row] = GRADED
        for name, chance in grades[rows.texts[row]].items():
            if (ours := _OUR_NAMES.get(name, name)) in pool.outputs:
                at = row, pool.outputs.index(ours)
                # Its «toxic» takes in swearing at nobody, so it never has the whole say on that.
                known = max(truth[at], 0) if ours == SCORE or truth[at] != UNJUDGED else chance
                truth[at] = grader.say * chance + (1 - grader.say) * known
    return replace(pool, rows=replace(rows, truth=truth, sources=sources))


class Classifier:
    """A model from the Hugging Face hub that gives each of its labels a chance."""

    def __init__(self, name: str) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._model = AutoModelForSequenceClassification.from_pretrained(name).eval()
        config = self._model.config
        self.labels: list[str] = [config.id2label[at] for at in range(config.num_labels)]

    def __call__(self, texts: Sequence[str], batch: int = _BATCH) -> Doubles:
        """A row a text. Texts of like length share a batch, so that little is padding."""
        order = np.argsort([len(self._tokenizer.tokenize(text)) for text in texts], kind="stable")
        chances = np.empty((len(texts), len(self.labels)))
        for start in range(0, len(texts), batch):
            rows = order[start : start + batch]
            inputs = self._tokenizer(
                [texts[row] for row in rows], padding=True, truncation=True, return_tensors="pt"
            )
            with torch.inference_mode():
                chances[rows] = self._model(**inputs).logits.sigmoid()
        return chances
