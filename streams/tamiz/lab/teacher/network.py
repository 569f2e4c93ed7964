"""The transformer: a pretrained encoder that also reads each word's class from the lexicons."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, BertModel
from transformers.utils import logging

_BUILT_AS_BERT_IS = ("bert", "roberta", "xlm-roberta", "camembert")


class Network(nn.Module):
    def __init__(self, encoder: BertModel, rows: Sequence[int], classes: int, outputs: int) -> None:
        """Takes over the encoder, keeping only these rows of its embeddings."""
        super().__init__()
        self.encoder, width = encoder, encoder.config.hidden_size
        embeddings = encoder.embeddings
        embeddings.word_embeddings = _table(embeddings.word_embeddings.weight[list(rows)], True)
        # Classes take the place of BERT's segments, and all start as the first segment.
        segment = embeddings.token_type_embeddings.weight[0]
        embeddings.token_type_embeddings = _table(segment.repeat(classes, 1), False)
        self.verdict, self.marker = nn.Linear(width, outputs), nn.Linear(width, 1)
        nn.init.constant_(self.verdict.bias, -2.5)
        nn.init.constant_(self.marker.bias, -3.0)

    def forward(
        self, ids: Tensor, classes: Tensor, present: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Each window's logits, and each piece's logit of being a reason for them."""
        states = self.encoder(ids, present, classes).last_hidden_state
        if present is None:
            pooled = states.mean(1)
        else:
            pooled = (states * present[..., None]).sum(1) / present.sum(1, keepdim=True)
        return self.verdict(pooled), self.marker(states)[..., 0]

    def pretrained_weights(self) -> list[Tensor]:
        """Those that came from the base model."""
        classes = self.encoder.embeddings.token_type_embeddings.weight
        return [weights.detach() for weights in self.encoder.parameters() if weights is not classes]

    def keep_pieces(self, kept: Sequence[int]) -> None:
        embeddings = self.encoder.embeddings
        embeddings.word_embeddings = _table(embeddings.word_embeddings.weight[list(kept)], True)


def pretrained(name: str, layers: int, dropout: float = 0.0) -> BertModel:
    """Its first layers. Dropout costs a seventh of a processor's time."""
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    config = AutoConfig.from_pretrained(name)
    if config.model_type not in _BUILT_AS_BERT_IS:
        raise ValueError(f"It is a {config.model_type} model.")
    config.hidden_dropout_prob, config.attention_probs_dropout_prob = dropout, 0.0
    encoder: BertModel = AutoModel.from_pretrained(name, config=config, add_pooling_layer=False)
    del encoder.encoder.layer[layers:]
    encoder.config.num_hidden_layers = len(encoder.encoder.layer)
    return encoder


def _table(weights: Tensor, sparse: bool) -> nn.Embedding:
    table = nn.Embedding(len(weights), weights.shape[1], sparse=sparse)
    with torch.no_grad():
        table.weight.copy_(weights)
    return table
