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
        for output in range(logits.shape[1] if past - first > _FREE_RIVALS else 0):
            own = logits[first:past, output]
            order, different = np.argsort(own), 1
            for place in range(1, len(own)):
                different += own[order[place]] != own[order[place - 1]]
            as_high = len(own)
            for place, window in enumerate(order):
                if place and own[window] != own[order[place - 1]]:
                    as_high = len(own) - place
                against = min(rivals[first + window] / as_high, different) / _FREE_RIVALS
                if against > 1:
                    found[first + window, output] = np.log(against)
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
