"""Measure tamiz beside its peers, on OffendES's test messages. Linux only; see docs/figures.md."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import profanity_check
from sklearn.metrics import f1_score, roc_auc_score

import peers
from streaming import throughput
from tamiz import Detector
from tamiz.lab.calibration import best_threshold
from tamiz.lab.corpora import read_corpus
from tamiz.lab.examples import Example
from tamiz.tables.writing import write_file

_ROUNDS = 5
_BACKLOG_COPIES, _FAUST_COPIES = 30, 4
_FILE_COPIES = 10
_AWKWARD = {
    "one letter": "a",
    "spaces": " ",
    "combining marks": "\u0301",
    "emoji": "😂🤡",
    "spaced figures": "1 ",
    "masks and signs": "p*t*.",
    "short sentences": "eres tonto. ",
}


def split(corpus: Sequence[Example], name: str) -> tuple[list[str], np.ndarray]:
    rows = [example for example in corpus if example.split == name]
    return [row.text for row in rows], np.array([row.truth["score"] for row in rows], float)


def seconds(*actions: Callable[[], object]) -> list[float]:
    """The median time of each action, taken in turns so that all meet the same noise."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(_ROUNDS + 1):
        for taken, action in zip(times, actions, strict=True):
            start = time.perf_counter()
            action()
            taken.append(time.perf_counter() - start)
    return [median(taken[1:]) for taken in times]


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


def tamiz(*arguments: object) -> Callable[[], object]:
    command = [sys.executable, "-m", "tamiz", *map(str, arguments)]
    return lambda: subprocess.run(command, check=True, capture_output=True)


def quality(detector: Detector, corpus: Sequence[Example]) -> None:
    scorers = {"tamiz": lambda texts: detector.score_many(texts).scores}
    for name, model in (("thesis", peers.thesis_recipe()), ("TF-IDF", peers.tfidf_regression())):
        model.fit(*split(corpus, "train"))
        scorers[name] = lambda texts, model=model: model.predict_proba(texts)[:, 1]
    (slice_texts, slice_truth), (texts, truth) = split(corpus, "validation"), split(corpus, "test")
    for name, scorer in scorers.items():
        threshold, scores = best_threshold(slice_truth, scorer(slice_texts)), scorer(texts)
        f1, auc = f1_score(truth, scores >= threshold), roc_auc_score(truth, scores)
        print(f"quality, {name}: F1 {f1:.3f}, AUC {auc:.3f}")


def library(detector: Detector, corpus: Sequence[Example]) -> None:
    texts, _ = split(corpus, "test")
    few = texts[:400]
    with one_core():
        ours, peer = seconds(
            lambda: [verdict.flagged for verdict in detector.score_many(texts)],
            lambda: profanity_check.predict(texts).tolist(),
        )
        _compare("score_many", len(texts) / ours, "alt-profanity-check", len(texts) / peer)
        ours, peer = seconds(
            lambda: [detector.score(text).flagged for text in few],
            lambda: [profanity_check.predict([text])[0] for text in few],
        )
        _compare("score", len(few) / ours, "alt-profanity-check", len(few) / peer)
        for name, unit in _AWKWARD.items():
            short, long = ((unit * size)[:size] for size in (5_000, 50_000))
            times = seconds(*(lambda t=t: detector.score(t).spans for t in (short, long)))
            print(f"5k and 50k characters of {name}: {times[0] * 1e3:.2f}, {times[1] * 1e3:.2f} ms")


def worker(detector: Detector, corpus: Sequence[Example]) -> None:
    texts, _ = split(corpus, "test")
    backlog, flags = texts * _BACKLOG_COPIES, int(detector.score_many(texts).flagged.sum())
    ours = throughput("tamiz", backlog, flags * _BACKLOG_COPIES)
    stock = throughput("faust", texts * _FAUST_COPIES, len(texts) * _FAUST_COPIES)
    bare = throughput("bare", backlog, len(backlog))
    _compare("worker", ours.messages_per_second, "stock Faust", stock.messages_per_second)
    _compare("worker", ours.messages_per_second, "a bare loop", bare.messages_per_second)
    print(f"worker: {flags / len(texts):.0%} flagged, {ours.peak_megabytes:.0f} MB at most")


def commands(_: Detector, corpus: Sequence[Example]) -> None:
    texts = split(corpus, "test")[0] * _FILE_COPIES
    rows = [{"id": number, "text": text} for number, text in enumerate(texts)]
    with one_core(), TemporaryDirectory() as folder:
        check, usage = seconds(tamiz("check", "eres un inútil"), tamiz("--help"))
        print(f"tamiz check: {check:.2f} s; tamiz --help: {usage:.2f} s")
        for suffix in ("jsonl", "csv", "parquet", "xlsx"):
            path = Path(folder) / f"messages.{suffix}"
            write_file(path, [rows])
            start = time.perf_counter()
            tamiz("score", path)()
            rate = len(rows) / (time.perf_counter() - start)
            print(f"tamiz score, {len(rows):,} rows of {suffix}, start included: {rate:,.0f}/s")


def _compare(what: str, ours: float, peer_name: str, peer: float) -> None:
    print(f"{what}: {ours:,.0f}/s; {peer_name}: {peer:,.0f}/s; ratio {ours / peer:.2f}")


def main() -> None:
    parts = {part.__name__: part for part in (quality, library, worker, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True, help="holds offendes/")
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    corpus, detector = read_corpus("offendes", arguments.corpora), Detector.load("fast")
    print(detector.model)
    for name in [arguments.only] if arguments.only else parts:
        parts[name](detector, corpus)


if __name__ == "__main__":
    main()
