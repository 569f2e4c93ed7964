"""The kinds of featuriser that a recipe or a bundle can name."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from tamiz.compiled import Doubles, Ints
from tamiz.features.hashed import HASHED_KINDS, Hashed
from tamiz.features.rows import Rows
from tamiz.features.style import Style
from tamiz.text.tokens import Tokens


class Featuriser(Protocol):
    @property
    def columns(self) -> int: ...

    def __call__(self, tokens: Tokens, windows: Ints) -> Rows | Doubles: ...


KINDS = (*HASHED_KINDS, "style")


def featuriser(
    kind: str, options: Mapping[str, Any], classes: Mapping[str, str | None]
) -> Featuriser:
    """Raises TypeError or ValueError for options that the kind does not take."""
    for name in options.keys() - {"damping"}:
        if not all(type(n) is int for n in np.ravel(np.array(options[name], object))):
            raise TypeError(f"{name} takes whole numbers")
    return Style(classes, **options) if kind == "style" else Hashed(kind, **options)
