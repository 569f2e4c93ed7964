"""Running a model over many messages, and going from its windows back to the messages."""

from collections.abc import Iterator, Sequence

import numpy as np

from tamiz.compiled import Doubles, Longs
from tamiz.detect.pipeline import Pass, Pipeline, chunks


def passes(pipeline: Pipeline, texts: Sequence[str]) -> Iterator[Pass]:
    return (pipeline.run(chunk, labels=True) for chunk in chunks(texts))


def of_first_windows(pipeline: Pipeline, steps: Sequence[str], texts: Sequence[str]) -> Doubles:
    """The steps' results, side by side. A short message's first window is all of it."""
    return np.vstack(
        [
            np.hstack([run.results[step] for step in steps])[run.windows.bounds[:-1]]
            for run in passes(pipeline, texts)
        ]
    )


def highest(by_window: Doubles, counts: Longs) -> Doubles:
    """For each message. Message i has `counts[i]` windows."""
    return np.maximum.reduceat(by_window, counts.cumsum() - counts)


def highest_windows(by_window: Doubles, counts: Longs) -> Longs:
    """Which windows those are."""
    by_message_then_value = np.lexsort((by_window, np.repeat(np.arange(len(counts)), counts)))
    return by_message_then_value[np.cumsum(counts) - 1]
