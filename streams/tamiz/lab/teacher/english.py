"""Graded labels for English rows, from a model that was trained on all of Jigsaw's comments.

The English corpora each judge one thing, with a yes or a no. Alone they teach that a subject, such
as politics or women, offends; the grades show which rows on that subject do.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from tamiz.detect.bundle import SCORE
from tamiz.lab.dataset import UNJUDGED
from tamiz.lab.pool import Pool
from tamiz.lab.recipe import GRADED, Grader

_OUR_NAMES = {"toxic": SCORE, "severe_toxic": "severe"}
_LONGEST, _BATCH = 200, 24  # characters; rows


def graded(pool: Pool, grader: Grader, saved: Path) -> Pool:
    """The graded rows become a source of their own. Grades are kept in `saved`."""
    rows = pool.rows
    short = np.array([len(text) <= _LONGEST for text in rows.texts])
    chosen = np.hstack(
        [np.flatnonzero(rows.of_sources([name]) & short)[:n] for name, n in grader.rows.items()]
    )
    grades = json.loads(saved.read_text("utf-8")) if saved.exists() else {}
    if missing := {rows.texts[row] for row in chosen} - grades.keys():
        grades.update(grade(grader.model, sorted(missing)))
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


def grade(name: str, texts: Sequence[str]) -> Iterator[tuple[str, dict[str, float]]]:
    """Each text with the model's chance of each of its labels, the shortest text first."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name).eval()
    labels = [model.config.id2label[at] for at in range(model.config.num_labels)]
    by_length = sorted(texts, key=lambda text: len(tokenizer.tokenize(text)))
    for start in range(0, len(texts), _BATCH):
        batch = by_length[start : start + _BATCH]
        with torch.inference_mode():
            inputs = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            chances = model(**inputs).logits.sigmoid().tolist()
        for text, row in zip(batch, chances, strict=True):
            yield text, dict(zip(labels, row, strict=True))
