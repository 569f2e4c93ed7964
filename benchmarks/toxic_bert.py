"""The transformer that `default` is compared with, run in PyTorch as its users run it."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

_NAME = "unitary/toxic-bert"


class ToxicBert:
    def __init__(self) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(_NAME)
        self._model = AutoModelForSequenceClassification.from_pretrained(_NAME).eval()

    def __call__(self, texts: Sequence[str], batch: int = 16) -> np.ndarray:
        """Its chance of `toxic`. Texts of like length share a batch, so that little is padding."""
        order, chances = np.argsort([len(text) for text in texts]), np.empty(len(texts))
        for start in range(0, len(texts), batch):
            rows = order[start : start + batch]
            inputs = self._tokenizer(
                [texts[row] for row in rows], padding=True, truncation=True, return_tensors="pt"
            )
            with torch.inference_mode():
                chances[rows] = self._model(**inputs).logits[:, 0].sigmoid()
        return chances
