"""What 200 decisions teach a model about a simulated community, and what it forgets."""

import sys
import time
from pathlib import Path
from statistics import median

from tamiz import Detector
from tamiz.lab.corpora import read_corpus
from tamiz.lab.correction import correct
from tamiz.lab.evaluation import score
from tamiz.lab.examples import is_held_out
from tamiz.lab.written_rows import suite

_DECISIONS, _LATER_MESSAGES, _LONGEST = 200, 10_000, 120
_SEEDS = {"fast": range(100, 110), "default": range(100, 103)}  # Tuning used the seeds under 10.


def feedback(_: Detector, corpora: Path) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from community import Community, errors

    offendes, tatoeba = (
        [row for row in read_corpus(name, corpora) if row.split == "test"]
        for name in ("offendes", "tatoeba-es")
    )
    # The decisions, the later messages and the general test each have a third of the rows.
    (first, later, general), everyday = (offendes[at::3] for at in range(3)), tatoeba[:9_000]
    chats = [
        (
            [
                r.text
                for r in [*rows, *everyday[at::3]]
                if not r.truth["score"] and len(r.text) < _LONGEST
            ],
            [r.text for r in rows if r.truth["score"]],
        )
        for at, rows in enumerate((first, later))
    ]
    tests = {"OffendES": general, "the suite": [case.example for case in suite("test")]}

    def aucs(detector: Detector) -> list[float]:
        return [score(detector, rows).figures()["auc"] or 0 for rows in tests.values()]

    for name, seeds in _SEEDS.items():
        base, shares, losses, times = Detector.load(name), [], [], []
        before = aucs(base)
        for community in map(Community, seeds):
            decided = community.decisions(_DECISIONS, base, *chats[0])
            taught, start = (
                [row for row in decided if not is_held_out(row.text)],
                time.perf_counter(),
            )
            trained = Detector(correct(base.bundle, name, taught, is_feedback=True).bundle)
            times.append(time.perf_counter() - start)
            messages = community.messages(_LATER_MESSAGES, *chats[1])
            shares.append(errors(trained, messages) / errors(base, messages))
            losses.append([was - is_ for was, is_ in zip(before, aucs(trained), strict=True)])
        worst = ", ".join(
            f"{test} {max(own):+.4f}"
            for test, own in zip(tests, zip(*losses, strict=True), strict=True)
        )
        left = f"{median(shares):.2f} ({min(shares):.2f} to {max(shares):.2f})"
        print(f"{name}: errors left {left}; most AUC lost: {worst}; {median(times):.1f} s")
