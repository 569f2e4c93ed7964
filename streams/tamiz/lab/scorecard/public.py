"""Figures from public corpora. Those read here, and not in `corpora.py`, are never trained on."""

import csv
import io
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, roc_curve

from tamiz.compiled import Bools, Doubles
from tamiz.detect.bundle import SCORE
from tamiz.lab.calibration import best_threshold
from tamiz.lab.corpus_readers import csv_rows, lines
from tamiz.lab.examples import Split, is_held_out
from tamiz.lab.scorecard.figure import Figure, Trial, auc, in_a_chat, share
from tamiz.lab.written_rows import LANGUAGES


def offendes(trial: Trial) -> Iterator[Figure]:
    def scored(split: Split) -> tuple[Bools, Doubles]:
        rows = trial.rows("offendes", split)
        return np.array([e.truth[SCORE] for e in rows], bool), trial.scores(e.text for e in rows)

    known, known_scores = scored("validation")
    truth, scores = scored(trial.split)
    flagged = scores >= best_threshold(known.astype(np.float64), known_scores)
    yield Figure("OffendES, F1", float(f1_score(truth, flagged)), len(truth), "people")
    yield auc("OffendES", truth, scores, "people")
    yield from in_a_chat("OffendES", truth, scores >= trial.detector.manifest.threshold, "people")


def chilean_tweets(trial: Trial) -> Iterator[Figure]:
    if trial.split == "test":
        path = trial.corpora / "gold-standard-toxicity" / "goldstd_Convention.csv"
        rows = [row for row in csv_rows(path) if row["coder_1"] == row["coder_2"]]
        truth, scores = [float(r["coder_1"]) for r in rows], trial.scores(r["text"] for r in rows)
        yield auc("Chilean tweets (not trained on)", truth, scores, "people")


def hateval(trial: Trial) -> Iterator[Figure]:
    rows = trial.rows("hateval-es")
    truth, scores = [row.truth["score"] for row in rows], trial.scores(row.text for row in rows)
    yield auc("HatEval, Spanish (not trained on)", truth, scores, "people")


def ethos(trial: Trial) -> Iterator[Figure]:
    if trial.split == "test":
        rows = list(csv_rows(trial.corpora / "ethos" / "Ethos_Dataset_Binary.csv", delimiter=";"))
        truth = [float(row["isHate"]) >= 0.5 for row in rows]
        scores = trial.scores(row["comment"] for row in rows)
        yield auc("ETHOS, English (not trained on)", truth, scores, "people")


def tweeteval_rows(corpora: Path, split: Split) -> tuple[list[str], Bools]:
    stem = corpora / "tweeteval-offensive" / ("test" if split == "test" else "val")
    texts = Path(f"{stem}_text.txt").read_text("utf-8").removesuffix("\n").split("\n")
    return texts, np.array(lines(Path(f"{stem}_labels.txt"))) == "1"


def macro_f1(known: Bools, known_scores: Doubles, truth: Bools, scores: Doubles) -> float:
    """At the threshold that is best on the known rows."""
    false_rate, recall, thresholds = roc_curve(known, known_scores)
    hits, false = recall * known.sum(), false_rate * (~known).sum()
    errors, passes = known.sum() - hits + false, (~known).sum() - false
    best = np.argmax(hits / (2 * hits + errors) + passes / (2 * passes + errors))
    return float(f1_score(truth, scores >= thresholds[best], average="macro"))


def tweeteval(trial: Trial) -> Iterator[Figure]:
    known_texts, known = tweeteval_rows(trial.corpora, "validation")
    texts, truth = tweeteval_rows(trial.corpora, trial.split)
    name, scores = "TweetEval offensive (not trained on)", trial.scores(texts)
    value = macro_f1(known, trial.scores(known_texts), truth, scores)
    yield Figure(f"{name}, macro-F1", value, len(truth), "people")
    yield auc(name, truth, scores, "people")


def tatoeba(trial: Trial) -> Iterator[Figure]:
    for code in LANGUAGES:
        flagged = trial.flagged(row.text for row in trial.rows(f"tatoeba-{code}"))
        yield share(f"Everyday sentences flagged, {code}", flagged, "presumed harmless")


def toxic_spans(trial: Trial) -> Iterator[Figure]:
    """The shared task's measure: the mean, over posts, of the F1 of the characters marked."""
    folder = trial.corpora / "toxic-spans"
    if trial.split == "test":
        rows = list(csv_rows(folder / "tsd_test.csv"))
    else:
        rows = [row for row in csv_rows(folder / "tsd_train.csv") if is_held_out(row["text"])]
    results = []
    for row, verdict in zip(rows, trial.detector.score_many(r["text"] for r in rows), strict=True):
        marked = set(json.loads(row["spans"]))
        found = {at for start, end, _ in verdict.spans for at in range(start, end)}
        results.append(
            2 * len(marked & found) / (len(marked) + len(found)) if marked | found else 1
        )
    yield Figure("Toxic spans, character F1", float(np.mean(results)), len(rows), "people")


def spanish_suicide(trial: Trial) -> Iterator[Figure]:
    if trial.split == "test" and "distress" in trial.detector.manifest.topics:
        rows = list(csv_rows(trial.corpora / "spanish-suicide" / "suicidio_notacion.csv"))
        chances = trial.chances(row["tweet_clean"] for row in rows)["distress"]
        name = "`distress` on Spanish suicide tweets (not trained on)"
        yield auc(name, [row["suicidio"] == "1" for row in rows], chances, "people")


def smokpro(trial: Trial) -> Iterator[Figure]:
    """It has no clean class, so its tweets are set against two kinds of others."""
    if trial.split == "test" and "substances" in trial.detector.manifest.topics:
        path = trial.corpora / "smokpro" / "smokpro-tobacco-product-classification-main (1).zip"
        with zipfile.ZipFile(path) as archive:
            member = next(name for name in archive.namelist() if name.endswith("gold_corpus.csv"))
            rows = list(csv.DictReader(io.StringIO(archive.read(member).decode("utf-8-sig"))))
        about = trial.chances(r["tweet"] for r in rows if r["label"] != "0")["substances"]
        others = {
            "TweetEval's tweets": tweeteval_rows(trial.corpora, "test")[0],
            "its ambivalent tweets": [row["tweet"] for row in rows if row["label"] == "0"],
        }
        for name, texts in others.items():
            chances = np.append(about, trial.chances(texts)["substances"])
            name = f"`substances` on SmokPro (not trained on) against {name}"
            yield auc(name, np.arange(len(chances)) < len(about), chances, "people")
