"""Which of a user's rows a model was trained on, so that it is never judged on them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from tamiz.compiled import Codes
from tamiz.detect.bundle import Bundle
from tamiz.lab.examples import Example, bucket

_ARRAY = "trained_on"


def remembering(bundle: Bundle, texts: Iterable[str], *parts: Bundle) -> Bundle:
    """It keeps 32 bits of each one's hash, and no text; and what the models in it remember."""
    hashes = np.unique(np.concatenate([_hashes(texts), *map(_of, (bundle, *parts))]))
    return replace(bundle, weights=bundle.weights | {_ARRAY: hashes})


def unseen(examples: Sequence[Example], bundles: Iterable[Bundle]) -> list[Example]:
    known = np.concatenate(list(map(_of, bundles)))
    is_new = ~np.isin(_hashes(example.text for example in examples), known)
    return list(compress(examples, is_new))


def _of(bundle: Bundle) -> Codes:
    return bundle.weights.get(_ARRAY, np.zeros(0, np.uint32))


def _hashes(texts: Iterable[str]) -> Codes:
    return np.array([bucket(text, 1 << 32, "seen") for text in texts], np.uint32)
