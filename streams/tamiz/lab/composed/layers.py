"""The layers that a recipe can name. A sequence has the shape (rows, places, width)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool1d, pad, relu

_FOR_DOUBT, _FOR_BREAKS = 0.1, 0.02  # what a rationale pays, beside missing its share


class Layer(nn.Module):
    width: int  # of what it gives


class Plain(Layer):
    """A function, or one of PyTorch's modules."""

    def __init__(self, function: Callable[[Tensor], Tensor], width: int) -> None:
        super().__init__()
        self.function, self.width = function, width

    def forward(self, states: Tensor) -> Tensor:
        return self.function(states)


class Conv(Layer):
    def __init__(self, width: int, filters: int, size: int) -> None:
        super().__init__()
        self.width, self._padding = filters, ((size - 1) // 2, size // 2)
        self.filters = nn.Conv1d(width, filters, size)

    def forward(self, states: Tensor) -> Tensor:
        return relu(self.filters(pad(states.transpose(1, 2), self._padding))).transpose(1, 2)


class Recurrent(Layer):
    """With `keeps_input`, each word stands between its two contexts, as in an RCNN."""

    def __init__(
        self, cell: Any, both_ways: bool, width: int, units: int, keeps_input: bool = False
    ) -> None:
        super().__init__()
        self.width, self._keeps_input = units * (1 + both_ways) + width * keeps_input, keeps_input
        self.cell = cell(width, units, batch_first=True, bidirectional=both_ways)

    def forward(self, states: Tensor) -> Tensor:
        found: Tensor = self.cell(states)[0]
        return torch.cat([found, states], 2) if self._keeps_input else found


class Attention(Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.judge = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1))

    def forward(self, states: Tensor) -> Tensor:
        return torch.sum(self.judge(states).softmax(1) * states, 1)


class Sum(Layer):
    """With the embeddings before it, a dense layer on the bag of terms."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.bias = width, nn.Parameter(torch.zeros(width))

    def forward(self, states: Tensor) -> Tensor:
        return relu(states.sum(1) + self.bias)


class Rationale(Layer):
    """Chooses few words, in runs, and hides the rest from later layers (Lei and others, 2016).

    It learns through a relaxed draw, which is steadier than the paper's policy gradient.
    """

    def __init__(self, width: int, units: int, share: float) -> None:
        super().__init__()
        self.width, self._share = width, share
        self.reader = Recurrent(nn.LSTM, True, width, units, keeps_input=True)
        self.judge = nn.Linear(self.reader.width, 1)
        nn.init.ones_(self.judge.bias)  # Later layers learn nothing until they see some words.
        self.marks = torch.zeros(0)

    def forward(self, states: Tensor) -> Tensor:
        self.marks = self.judge(self.reader(states))[..., 0]
        chosen: Tensor = self.marks > 0
        if self.training:
            drawn = torch.sigmoid(self.marks + torch.rand_like(self.marks).logit(1e-6))
            chosen = drawn + ((drawn > 0.5).float() - drawn).detach()
        return states * chosen[..., None]

    def penalty(self) -> Tensor:
        """For missing its share of the batch's words: a cost for each ends in choosing none."""
        chosen = self.marks.sigmoid()
        undecided, broken = chosen * (1 - chosen), chosen.diff().abs().sum() / chosen.numel()
        return (
            (chosen.mean() - self._share).abs()
            + _FOR_DOUBT * undecided.mean()
            + _FOR_BREAKS * broken
        )


def _pool(width: int, size: int) -> Layer:
    def pooled(states: Tensor) -> Tensor:
        return max_pool1d(pad(states.transpose(1, 2), (0, size - 1)), size).transpose(1, 2)

    return Plain(pooled, width)


# Each takes the width of what it reads, and then its numbers.
MAKERS: dict[str, Callable[..., Layer]] = {
    "dropout": lambda width, share: Plain(nn.Dropout(share), width),
    "dense": lambda width, units: Plain(nn.Sequential(nn.Linear(width, units), nn.ReLU()), units),
    "conv": Conv,
    "pool": _pool,
    "lstm": partial(Recurrent, nn.LSTM, False),
    "gru": partial(Recurrent, nn.GRU, False),
    "bilstm": partial(Recurrent, nn.LSTM, True),
    "bigru": partial(Recurrent, nn.GRU, True),
    "context": partial(Recurrent, nn.LSTM, True, keeps_input=True),
    "rationale": Rationale,
    "sum": Sum,
    "mean": partial(Plain, lambda states: states.mean(1)),
    "max": partial(Plain, lambda states: states.amax(1)),
    "last": partial(Plain, lambda states: states[:, -1]),
    "attention": Attention,
}
