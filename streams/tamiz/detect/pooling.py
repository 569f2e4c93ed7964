"""From each window's logits to its message's probabilities."""

import numpy as np

from tamiz.compiled import Doubles, Ints, kernel

_FREE_RIVALS = 6


@kernel
def discounts(logits: Doubles, bounds: Ints, rivals: Ints) -> Doubles:
    """For each window and output, the log of its rivals for each window that scores as high.

    One suspect sentence among a hundred may be chance, and a hundred among a hundred are not. So
    length alone seldom raises a flag, and repeating an insult does not hide it. Repeated padding
    is no more rivals than its different sentences, and a few rivals cost nothing.
    """
    found = np.zeros_like(logits)
    for message in range(len(bounds) - 1):
        first, past = bounds[message], bounds[message + 1]
        for output in range(logits.shape[1] if past - first > 1 else 0):
            ranked = np.sort(logits[first:past, output])
            different = 1 + np.count_nonzero(np.diff(ranked))
            for window in range(first, past):
                as_high = len(ranked) - np.searchsorted(ranked, logits[window, output])
                against = min(rivals[window] / as_high, different) / _FREE_RIVALS
                found[window, output] = np.log(max(against, 1.0))
    return found


@kernel
def calibrate(logits: Doubles, discounted_by: Doubles, calibration: Doubles) -> Doubles:
    """Each window's probabilities, to six decimals.

    `calibration` has three rows: the weight of the logit, that of the discount, and the bias.
    """
    chances = np.empty_like(logits)
    for window in range(len(logits)):
        for output in range(logits.shape[1]):
            logit = calibration[0, output] * logits[window, output] + calibration[2, output]
            logit += calibration[1, output] * discounted_by[window, output]
            chances[window, output] = np.rint(1e6 / (1 + np.exp(-logit))) / 1e6
    return chances
