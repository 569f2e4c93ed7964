"""Scores awkward texts, and prints how many. Run with numba's bounds checks on."""

import random

from tamiz import Detector

PARTS = [*"putaidol·ñP 10@$*!.,_-'\n#\u200b\u0303ﬃ⑽😂", "ctm ", "lcdtm", "www.", "idiota", "a b "]

draw, detector = random.Random(0), Detector.load("fast")
texts = [part * copies for part in PARTS for copies in (1, 70, 300)]
for _ in range(4000):
    alphabet = draw.sample(PARTS, draw.randint(1, 12))
    texts.append("".join(draw.choices(alphabet, k=draw.choice([0, 1, 3, 9, 400]))))
detector.score_many(texts, explain=True)
Detector.load().score_many(texts[::20])  # which cuts more windows, and is slow
print(len([detector.score(text).labels for text in texts]))
