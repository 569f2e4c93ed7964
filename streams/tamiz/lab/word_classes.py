"""Which word classes each text has."""

from collections.abc import Iterable, Sequence

import numpy as np

from tamiz.compiled import Bools
from tamiz.detect.pipeline import chunks
from tamiz.text.normaliser import Normaliser
from tamiz.text.tokens import CLASS


class ClassesPresent:
    def __init__(self, texts: Sequence[str], normaliser: Normaliser) -> None:
        self._classes, found = normaliser.classes, []
        for tokens in map(normaliser, chunks(texts)):
            lengths = np.diff(tokens.bounds)
            found.append(present := np.zeros((len(lengths), len(self._classes)), bool))
            present[np.repeat(np.arange(len(lengths)), lengths), tokens.table[:, CLASS]] = True
        self._present = np.vstack(found)

    def any_of(self, names: Iterable[str]) -> Bools:
        wanted = np.isin(list(self._classes), list(names))
        return np.asarray(self._present[:, wanted].any(axis=1))

    def rude(self) -> Bools:
        """Whether each text has an offensive word, and so cannot be presumed harmless."""
        return self.any_of(name for name, label in self._classes.items() if label)
