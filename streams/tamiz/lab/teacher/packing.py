"""From a fine-tuned network to the two files that a bundle holds."""

from collections.abc import Sequence

import numpy as np

from tamiz.detect.pipeline import chunks
from tamiz.lab.stacking import Teaching
from tamiz.lab.teacher.export import export
from tamiz.lab.teacher.network import Network
from tamiz.lab.teacher.vocabulary import Piece, most_used, tokenizer_of
from tamiz.text.normaliser import Normaliser


def packed(
    network: Network, pieces: list[Piece], normaliser: Normaliser, texts: Sequence[str], size: int
) -> Teaching:
    """Prunes the network to the `size` pieces that these texts use most."""
    tokenizer, uses = tokenizer_of(pieces), np.zeros(len(pieces), np.int64)
    for tokens in map(normaliser, chunks(texts)):
        words = tokens.between(0, len(tokens.table))
        np.add.at(uses, tokenizer.encode(words, is_pretokenized=True).ids, 1)
    kept = most_used(pieces, uses.tolist(), size)
    network.keep_pieces(kept)
    return Teaching(export(network), tokenizer_of(pieces[at] for at in kept).to_str().encode())
