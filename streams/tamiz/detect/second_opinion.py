"""The head of kind `onnx` with a gate: a transformer judges again the windows that get through."""

import numpy as np

from tamiz.compiled import Doubles, Longs
from tamiz.detect.graph import Graph, Opinions
from tamiz.features.pieces import pieces_of
from tamiz.features.vocabularies import read_tokenizer
from tamiz.text.tokens import Tokens
from tamiz.text.windows import Windows

# Off the logit of a part of a short message, as the rest may be what makes it harmless.
_PART_READ, _PART_UNREAD = 1.5, 4.0


class Transformer:
    def __init__(self, graph: bytes, vocabulary: bytes, threads: int | None = None) -> None:
        self._graph = Graph(graph, threads)
        self._tokenizer = read_tokenizer(vocabulary)
        self.outputs = self._graph.first_output_size

    def __call__(self, tokens: Tokens, ranges: Longs) -> Opinions:
        """Of each range of tokens. Those with the same words are read once."""
        places: dict[tuple[bytes, bytes], int] = {}
        feeds: list[dict[str, Longs]] = []
        read = []
        for first, past in ranges.tolist():
            ids, classes, owners = pieces_of(self._tokenizer, tokens, first, past)
            place = places.setdefault((ids.tobytes(), classes.tobytes()), len(places))
            if place == len(feeds):
                feeds.append({"ids": ids, "classes": classes})
            read.append((place, first + owners[1:-1]))
        results = self._graph(feeds)

        logits, marks = np.empty((len(ranges), self.outputs)), np.full(len(tokens.table), np.nan)
        for row, (place, owners) in enumerate(read):
            logits[row] = results[place][0]
            np.fmax.at(marks, owners, results[place][1][1:-1])
        return Opinions(logits, marks)


class SecondOpinion:
    """Reads a first opinion for each output, then the gate's logits, of which any may open it.

    Where the gate stays shut, the first opinion stands. Of one message, it opens for the `most`
    different windows that are likeliest to offend, so that a long one takes no undue time.
    """

    def __init__(
        self, transformer: Transformer, most: int, floor: float, flags_alone_from: float
    ) -> None:
        self.transformer, self._most, self.outputs = transformer, most, transformer.outputs
        self._floor = floor  # for its score: it is too sure of what it finds harmless
        self.flags_alone_from = flags_alone_from  # a logit, which the gate was fitted to foresee

    def accepts(self, columns: int) -> bool:
        return columns > self.outputs

    def __call__(self, inputs: Doubles, tokens: Tokens, windows: Windows) -> Opinions:
        logits, gates = inputs[:, : self.outputs].copy(), inputs[:, self.outputs :]
        asked = np.flatnonzero(
            (gates > 0).any(axis=1) & (windows.ranges[:, 1] > windows.ranges[:, 0])
        )
        logits[windows.is_part, 0] -= _PART_UNREAD
        if not len(asked):
            return Opinions(logits, np.full(len(tokens.table), np.nan))
        if len(asked) > self._most:
            messages = np.searchsorted(windows.bounds, asked, side="right")
            asked = asked[np.lexsort((-gates[asked, 0], messages))]
            rank = np.cumsum(np.diff(gates[asked, 0], prepend=0) != 0)
            asked = asked[rank - rank[np.searchsorted(messages, messages)] < self._most]
        logits[asked], marks = self.transformer(tokens, windows.ranges[asked].astype(np.int64))
        doubt = _PART_READ * windows.is_part[asked]
        logits[asked, 0] = np.maximum(logits[asked, 0] - doubt, self._floor)
        return Opinions(logits, marks)
