"""The training loop that every network shares."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, log_softmax

from tamiz.compiled import Doubles, Longs
from tamiz.errors import TrainingError
from tamiz.features.rows import Rows
from tamiz.lab.composed.inputs import Lesson
from tamiz.lab.composed.schema import Neural
from tamiz.lab.progress import Report

ABSENT = -1  # pads a batch's shorter rows

_WARM_UP = 0.08  # of the steps
_SORTED_TOGETHER = 40  # batches, so that a batch's rows are about as long, and need little padding


class Batch(NamedTuple):
    ids: Tensor  # which has no columns if the network reads only `dense`
    scale: Tensor
    dense: Tensor


class Trainable(nn.Module):
    pads_before = True
    longest: int | None = None  # of a row's entries, in training

    def logits(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def penalty(self) -> Tensor | float:
        """Of the last batch."""
        return 0.0

    def groups(self) -> list[tuple[list[nn.Parameter], float]]:
        """The weights to tune, and how many times the recipe's rate they learn at."""
        return [([weights for weights in self.parameters() if weights.requires_grad], 1)]


class Course(NamedTuple):
    """A lesson, and the dense columns that a network reads with it."""

    lesson: Lesson
    dense: Doubles


def descend(
    network: Trainable, head: Neural, courses: Sequence[Course], seed: int, report: Report
) -> None:
    """Learns from the first course. With a second, it keeps the epoch that does best on that."""
    random, (course, *checks) = np.random.default_rng(seed), courses
    epochs = [_epoch(course.lesson, head, random) for _ in range(head.epochs)]
    optimisers, steps, done = _optimisers(network), sum(map(len, epochs)), 0
    dense = [weights for group in optimisers[0].param_groups for weights in group["params"]]
    best, kept = -np.inf, {}
    for batches in epochs:
        network.train()
        for rows in batches:
            logits = network.logits(_batch(network, course, rows))
            if not logits.isfinite().all():
                raise TrainingError("A network's numbers overflowed. Lower its `rate`.")
            torch.autograd.backward(_loss(logits, course.lesson, rows, head) + network.penalty())
            nn.utils.clip_grad_norm_(dense, 1.0)
            rate = head.rate * np.interp(done + 0.5, (0, _WARM_UP * steps, steps), (0, 1, 0.05))
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = float(rate) * group["times"]
                optimiser.step()
                optimiser.zero_grad()
            report((done := done + 1) / steps)
        network.eval()
        if checks and len(epochs) > 1 and (auc := _mean_auc(network, checks[0], head)) > best:
            tuned = {name: w for name, w in network.named_parameters() if w.requires_grad}
            best, kept = auc, deepcopy(tuned)
    network.load_state_dict(kept, strict=False)


def _optimisers(network: Trainable) -> list[torch.optim.Optimizer]:
    tables = [m.weight for m in network.modules() if isinstance(m, nn.Embedding) and m.sparse]
    tables = [table for table in tables if table.requires_grad]
    groups = [
        {"params": [w for w in weights if not any(w is table for table in tables)], "times": times}
        for weights, times in network.groups()
    ]
    optimisers: list[torch.optim.Optimizer] = [torch.optim.AdamW(groups, fused=True)]
    if tables:
        optimisers.append(torch.optim.SparseAdam([{"params": tables, "times": 1}]))
    return optimisers


def _epoch(lesson: Lesson, head: Neural, random: np.random.Generator) -> list[Longs]:
    rows = random.permutation(np.flatnonzero(lesson.weights.any(axis=1)))
    if head.sampling == "weighted":
        says_yes = (lesson.truth[rows, head.classes :] == 1).any(axis=1).astype(int)
        chances = 1 / np.bincount(says_yes)[says_yes]
        rows = random.choice(rows, len(rows), p=chances / chances.sum())
    batches = list(_batches(lesson, rows, head.batch))
    return [batches[at] for at in random.permutation(len(batches))]


def _batches(lesson: Lesson, rows: Longs, size: int) -> Iterator[Longs]:
    values = lesson.inputs.values
    lengths = np.diff(values.indptr) if isinstance(values, Rows) else np.zeros(len(values))
    for start in range(0, len(rows), size * _SORTED_TOGETHER):
        near = rows[start : start + size * _SORTED_TOGETHER]
        near = near[np.argsort(lengths[near], kind="stable")]
        yield from np.split(near, range(size, len(near), size))


def _batch(network: Trainable, course: Course, rows: Longs) -> Batch:
    inputs, dense = course.lesson.inputs, torch.tensor(course.dense[rows], dtype=torch.float32)
    if not isinstance(values := inputs.values, Rows):
        return Batch(torch.zeros(len(rows), 0), torch.ones(len(rows)), dense)
    parts = [
        values.indices[values.indptr[r] : values.indptr[r + 1]][: network.longest] for r in rows
    ]
    ids = np.full((len(rows), max(*map(len, parts), inputs.entries_a_word)), ABSENT)
    for padded, part in zip(ids, parts, strict=True):
        start = len(padded) - len(part) if network.pads_before else 0
        padded[start : start + len(part)] = part
    return Batch(torch.from_numpy(ids), torch.from_numpy(values.values[rows]), dense)


def _loss(logits: Tensor, lesson: Lesson, rows: Longs, head: Neural) -> Tensor:
    truth = torch.tensor(lesson.truth[rows].clip(0), dtype=torch.float32)
    weights = torch.tensor(lesson.weights[rows], dtype=torch.float32)
    if head.classes:
        return -(log_softmax(logits, 1) * truth * weights).sum() / head.batch
    return binary_cross_entropy_with_logits(logits, truth, weights, reduction="sum") / head.batch


def _mean_auc(network: Trainable, course: Course, head: Neural) -> float:
    truth = course.lesson.truth
    logits = np.empty(truth.shape)
    with torch.no_grad():
        for rows in _batches(course.lesson, np.arange(len(truth)), head.batch):
            found = network.logits(_batch(network, course, rows))
            logits[rows] = (log_softmax(found, 1) if head.classes else found).numpy()
    aucs, rarer = [], []
    for column, found_column in zip(truth.T, logits.T, strict=True):
        if count := min((column == 1).sum(), (column == 0).sum()):
            aucs.append(
                roc_auc_score(column[column >= 0], np.nan_to_num(found_column[column >= 0]))
            )
            rarer.append(count)
    return float(np.average(aucs, weights=rarer)) if aucs else -np.inf
