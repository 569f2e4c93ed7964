"""One stage of fine-tuning."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from tamiz.lab.dataset import UNJUDGED
from tamiz.lab.progress import Report
from tamiz.lab.teacher.lessons import Batch
from tamiz.lab.teacher.network import Network

_BATCHES_A_STEP = 3  # of different lengths, and so of different sources
_WARM_UP_STEPS = 60
_LABEL_WEIGHT, _MARK_WEIGHT = 0.25, 0.08  # of each label and each piece, beside the score's 1
_NEW_PARTS_FASTER, _PIECES_FASTER = 8, 4  # times the encoder's learning rate


def fit_stage(
    network: Network,
    batches: Sequence[Batch],
    rates: tuple[float, float],
    report: Report,
) -> None:
    """The learning rate warms up, and goes in a line from the first rate to the second."""
    embeddings = network.encoder.embeddings
    pieces = embeddings.word_embeddings.weight
    new = [embeddings.token_type_embeddings.weight]
    new += [*network.verdict.parameters(), *network.marker.parameters()]
    rest = [p for p in network.parameters() if not any(p is other for other in (pieces, *new))]
    groups = [{"params": rest, "times": 1}, {"params": new, "times": _NEW_PARTS_FASTER}]
    optimisers = (
        torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.02, fused=True),
        torch.optim.SparseAdam([{"params": [pieces], "times": _PIECES_FASTER}]),
    )
    network.train()
    starts = range(0, len(batches), _BATCHES_A_STEP)
    for step, start in enumerate(starts):
        for batch in batches[start : start + _BATCHES_A_STEP]:
            torch.autograd.backward(_loss(network, batch))
        torch.nn.utils.clip_grad_norm_([*rest, *new], 50.0)
        rate = np.interp(step, (0, len(starts)), rates) * min((step + 1) / _WARM_UP_STEPS, 1)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = float(rate) * group["times"]
            optimiser.step()
            optimiser.zero_grad()
        report((step + 1) / len(starts))
    network.eval()


def _loss(network: Network, batch: Batch) -> Tensor:
    """A sum, so that a row counts the same in a batch of few long rows or of many short ones."""
    ids, classes, marks, truth, present = map(torch.from_numpy, batch)
    logits, reasons = network(ids, classes, None if present.all() else present)
    return (
        _judged_loss(logits[:, 0], truth[:, 0])
        + _LABEL_WEIGHT * _judged_loss(logits[:, 1:], truth[:, 1:])
        + _MARK_WEIGHT * _judged_loss(reasons, marks)
    )


def _judged_loss(logits: Tensor, truth: Tensor) -> Tensor:
    judged = truth != UNJUDGED
    return binary_cross_entropy_with_logits(logits[judged], truth[judged].float(), reduction="sum")
