"""Scores awkward texts, and prints how many. Run with numba's bounds checks on."""

import random

from tamiz import Detector
from tamiz.features.hashed import Hashed

PARTS = [*"putaidol·ñP 10@$*!.,_-'\n#\u200b\u0303ﬃ⑽😂", "ctm ", "lcdtm", "www.", "idiota", "a b "]

draw, detector = random.Random(0), Detector.load("fast")
texts = [part * copies for part in PARTS for copies in (1, 70, 300)]
for _ in range(4000):
    alphabet = draw.sample(PARTS, draw.randint(1, 12))
    texts.append("".join(draw.choices(alphabet, k=draw.choice([0, 1, 3, 9, 400]))))
detector.score_many(texts, explain=True)
Detector.load().score_many(texts[::20])  # which cuts more windows, and is slow
tokens, windows = detector.pipeline.cut(texts[:300])
for kind in ("char_ngrams", "word_ngrams"):
    Hashed(kind, 8, 1, sizes=[1] * 7)(tokens, windows.ranges[:1])
    Hashed(kind, 8, 1, sizes=[1, 2, 7])(tokens, windows.ranges)
Hashed("class_patterns", 8, 1, reach=7)(tokens, windows.ranges)
print(len([detector.score(text).labels for text in texts]))
