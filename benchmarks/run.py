"""Measure tamiz beside its peers. Linux only; see docs/figures.md."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import profanity_check
import torch
from sklearn.metrics import f1_score, roc_auc_score

import peers
from api import api
from dashboard import dashboard
from feedback import feedback, own_rows
from interfaces.table import interfaces
from measuring import chat, compare, one_core, seconds
from pipeline import capture, latency, memory, services, two_workers
from policies import policies
from recipes import recipes
from streaming import throughput
from tamiz import Detector
from tamiz.lab.calibration import best_threshold
from tamiz.lab.corpora import read_corpus
from tamiz.lab.examples import Example
from tamiz.lab.scorecard.public import macro_f1, tweeteval_rows
from tamiz.lab.teacher.english import Classifier
from tamiz.tables.writing import is_flat, packed, write_file
from training import training

_BACKLOG_COPIES, _FAUST_COPIES = 30, 4
_QUICK_ROUNDS = 51  # of a tenth of a second each, so five would be at the mercy of one disturbance
_FILE_COPIES = 10
_CHAT_COPIES = 10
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


def tamiz(*arguments: object) -> Callable[[], object]:
    command = [sys.executable, "-m", "tamiz", *map(str, arguments)]
    return lambda: subprocess.run(command, check=True, capture_output=True)


def quality(_: Detector, corpora: Path) -> None:
    corpus, scorers = read_corpus("offendes", corpora), {}
    for name, model in (("thesis", peers.thesis_recipe()), ("TF-IDF", peers.tfidf_regression())):
        model.fit(*split(corpus, "train"))
        scorers[name] = lambda texts, model=model: model.predict_proba(texts)[:, 1]
    (slice_texts, slice_truth), (texts, truth) = split(corpus, "validation"), split(corpus, "test")
    for name, scorer in scorers.items():
        threshold, scores = best_threshold(slice_truth, scorer(slice_texts)), scorer(texts)
        f1, auc = f1_score(truth, scores >= threshold), roc_auc_score(truth, scores)
        print(f"quality, {name}: F1 {f1:.3f}, AUC {auc:.3f}")


def library(detector: Detector, corpora: Path) -> None:
    texts, _ = split(read_corpus("offendes", corpora), "test")
    few = texts[:400]
    with one_core():
        ours, peer = seconds(
            lambda: [verdict.flagged for verdict in detector.score_many(texts)],
            lambda: profanity_check.predict(texts).tolist(),
            rounds=_QUICK_ROUNDS,
        )
        compare("score_many", len(texts) / ours, "alt-profanity-check", len(texts) / peer)
        ours, peer = seconds(
            lambda: [detector.score(text).flagged for text in few],
            lambda: [profanity_check.predict([text])[0] for text in few],
        )
        compare("score", len(few) / ours, "alt-profanity-check", len(few) / peer)
        for name, unit in _AWKWARD.items():
            short, long = ((unit * size)[:size] for size in (5_000, 50_000))
            times = seconds(*(lambda t=t: detector.score(t).spans for t in (short, long)))
            print(f"5k and 50k characters of {name}: {times[0] * 1e3:.2f}, {times[1] * 1e3:.2f} ms")


def second_opinion(_: Detector, corpora: Path) -> None:
    detector, peer, texts = (
        Detector.load(threads=1),
        Classifier("unitary/toxic-bert"),
        chat(corpora),
    )
    (known_texts, known), (tweets, truth) = (
        tweeteval_rows(corpora, split) for split in ("validation", "test")
    )
    f1 = macro_f1(known, peer(known_texts)[:, 0], truth, peer(tweets)[:, 0])
    print(f"toxic-bert on TweetEval: macro-F1 {f1:.3f}")
    few = texts[:64]
    torch.set_num_threads(1)
    with one_core():
        ours, batched, ours_singly, singly = seconds(
            lambda: detector.score_many(texts),
            lambda: peer(few),
            lambda: list(map(detector.score, texts[:2_000])),
            lambda: peer(few, batch=1),
        )
        compare(
            f"{detector.model}, score_many", len(texts) / ours, "toxic-bert", len(few) / batched
        )
        compare(f"{detector.model}, score", 2_000 / ours_singly, "toxic-bert", len(few) / singly)
        (check,) = seconds(tamiz("check", "eres un inútil"))
    flags = int(detector.score_many(texts).flagged.sum())
    backlog = throughput("default", texts * _CHAT_COPIES, flags * _CHAT_COPIES)
    print(f"worker: {backlog.messages_per_second:,.0f}/s, {backlog.peak_megabytes:.0f} MB at most")
    print(f"tamiz check: {check:.2f} s; {len(texts):,} messages, {flags / len(texts):.1%} flagged")


def worker(detector: Detector, corpora: Path) -> None:
    texts, _ = split(read_corpus("offendes", corpora), "test")
    backlog, flags = texts * _BACKLOG_COPIES, int(detector.score_many(texts).flagged.sum())
    ours = throughput("fast", backlog, flags * _BACKLOG_COPIES)
    stock = throughput("faust", texts * _FAUST_COPIES, len(texts) * _FAUST_COPIES)
    bare = throughput("bare", backlog, len(backlog))
    compare("worker", ours.messages_per_second, "stock Faust", stock.messages_per_second)
    compare("worker", ours.messages_per_second, "a bare loop", bare.messages_per_second)
    print(f"worker: {flags / len(texts):.0%} flagged, {ours.peak_megabytes:.0f} MB at most")


def commands(_: Detector, corpora: Path) -> None:
    texts = split(read_corpus("offendes", corpora), "test")[0] * _FILE_COPIES
    rows = [{"id": number, "text": text} for number, text in enumerate(texts)]
    with TemporaryDirectory() as folder:
        check, usage = seconds(tamiz("check", "--model", "fast", "eres un inútil"), tamiz("--help"))
        print(f"tamiz check: {check:.2f} s; tamiz --help: {usage:.2f} s")
        for suffix in ("jsonl", "csv", "parquet", "xlsx"):
            path = Path(folder) / f"messages.{suffix}"
            write_file(path, [packed(rows, is_flat(path))])
            _score_file("fast", path, len(rows))
        texts = chat(corpora) * _CHAT_COPIES
        write_file(
            path := Path(folder) / "chat.jsonl", [packed([{"text": t} for t in texts], False)]
        )
        _score_file("default", path, len(texts))


def _score_file(model: str, path: Path, rows: int) -> None:
    rates = []
    for cores in (one_core, nullcontext):
        with cores():
            start = time.perf_counter()
            tamiz("score", "--model", model, path)()
            rates.append(f"{rows / (time.perf_counter() - start):,.0f}/s")
    print(f"tamiz score, {model}, {rows:,} rows of {path.suffix}, on one core and all:", *rates)


def main() -> None:
    scoring = quality, library, worker, second_opinion, commands
    streaming = services, two_workers, capture, latency, memory, policies, dashboard, api
    parts = {part.__name__: part for part in (*scoring, *streaming, feedback, own_rows, training)}
    every = parts | {
        "recipes": recipes,
        "interfaces": interfaces,
    }  # which take too long to run unasked
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, default="corpora", help="holds the public corpora")
    parser.add_argument("--only", choices=every, nargs="+")
    arguments = parser.parse_args()
    detector = Detector.load("fast")
    print(detector.model)
    for name in arguments.only or parts:
        every[name](detector, arguments.corpora)


if __name__ == "__main__":
    main()
