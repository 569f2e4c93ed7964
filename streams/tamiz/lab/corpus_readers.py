"""Reading each public corpus, with its labels mapped onto ours.

A corpus speaks only of what it judged. "Not sexist" is not "harmless", so such a row leaves the
other labels out, and its `score` is a rough chance.
"""

import csv
import html
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tamiz.detect.spans import ABUSE
from tamiz.lab.examples import Example, Marks, Split, is_for_testing, sliced

_HARMLESS = dict.fromkeys(("score", *ABUSE, "severe", "targeted", "aggressive"), False)
_CLEAN = _HARMLESS | {"obscene": False}
_SENTENCE = re.compile(r"\S.*?(?:[.!?]+(?=\s)|$)", re.MULTILINE)
_SPAN_KINDS = {"insult": "Insult", "threat": "Threat", "identity_hate": "Identity based Attack"}


def csv_rows(path: Path, **dialect: Any) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.DictReader(file, **dialect)


def tsv_rows(path: Path) -> Iterator[dict[str, str]]:
    """Of a file in which quotes are text like any other."""
    return csv_rows(path, delimiter="\t", quoting=csv.QUOTE_NONE)


def _example(text: str, truth: Mapping[str, float], is_test: bool) -> Example:
    return Example(text, truth, "test") if is_test else sliced(text, truth)


def offendes(folder: Path) -> Iterator[Example]:
    truths = {
        "NO": _CLEAN,
        "NOE": _HARMLESS | {"obscene": True},
        "OFP": {"score": True, "insult": True, "targeted": True},
        "OFG": {"score": True, "targeted": False},
    }
    for split in ("training", "dev", "test"):
        for row in csv_rows(folder / f"{split}_set.tsv", delimiter="\t"):
            yield _example(row["comment"], truths[row["label"]], split == "test")


def hateval(language: str, folder: Path) -> Iterator[Example]:
    """Its question is hate of women and immigrants, so a row with no hate may still insult."""
    answers = {row["id"]: row for row in csv_rows(folder / f"hateval2019_{language}_test.csv")}
    columns = {"score": "HS", "targeted": "TR", "aggressive": "AG"}
    splits: dict[str, Split] = {"train": "train", "dev": "validation", "test": "test"}
    for name, split in splits.items():
        for row in tsv_rows(folder / f"{name}_{language}.tsv"):
            labels = answers[row["id"]] if split == "test" else row
            truth = {ours: labels[theirs] == "1" for ours, theirs in columns.items()}
            yield Example(row["text"], truth, split)


def cad(folder: Path) -> Iterator[Example]:
    for split in ("train", "dev", "test"):
        for row in csv_rows(folder / f"cad_v1_1_{split}.tsv", delimiter="\t"):
            person, identity = ("Person" in row["labels"]), ("Identity" in row["labels"])
            truth = _HARMLESS
            if "Abuse" in row["labels"]:
                truth = {"score": True, "identity_hate": identity, "targeted": person}
                truth |= {"insult": True} if person else {}
            yield _example(row["text"].replace("[linebreak]", "\n"), truth, split == "test")


def convabuse(folder: Path) -> Iterator[Example]:
    votes = defaultdict(list)
    for row in csv_rows(folder / "ConvAbuseEMNLPfull.csv"):
        votes[row["user"]].append(row)
    test = {row["user"] for row in csv_rows(folder / "ConvAbuseEMNLPtest.csv")}
    for text, rows in votes.items():

        def share(*columns: str, rows: list[dict[str, str]] = rows) -> float:
            return sum(any(row[column] == "1" for column in columns) for row in rows) / len(rows)

        abusive = share("is_abuse.-1", "is_abuse.-2", "is_abuse.-3")
        if abusive > 0.5:
            harassing = share("type.sex_harassment") >= 0.5
            truth = {
                "score": True,
                "sexual_harassment": harassing,
                "severe": share("is_abuse.-3") >= 0.5,
                "targeted": share("target.generalised") < 0.5,
            }
            yield _example(text, truth | ({} if harassing else {"insult": True}), text in test)
        elif abusive == 0:
            yield _example(text, _HARMLESS, text in test)


def davidson(folder: Path) -> Iterator[Example]:
    # Its "offensive" is swearing, and more often than not at nobody.
    swearing = {"score": 0.4, "obscene": True}
    truths: dict[str, Mapping[str, float]] = {"0": {"score": True}, "1": swearing, "2": _CLEAN}
    for row in csv_rows(folder / "labeled_data.csv"):
        text = re.sub(r"^\W*RT @\w+:", "", html.unescape(row["tweet"]))
        yield sliced(text, truths[row["class"]])


def edos(folder: Path) -> Iterator[Example]:
    for row in csv_rows(folder / "edos_labelled_aggregated.csv"):
        text = row["text"].replace("[USER]", "@user").replace("[URL]", "https://link")
        truth = {"score": 0.1, "threat": row["label_category"].startswith("1.")}
        if row["label_sexist"] == "sexist":
            truth |= {"score": True, "identity_hate": True}
        yield _example(text, truth, row["split"] == "test")


def hatemoji(folder: Path) -> Iterator[Example]:
    for split in ("train", "validation", "test"):
        for row in csv_rows(folder / f"{split}.csv"):
            truth = {"score": 0.15, "identity_hate": False}
            if row["label_gold"] == "1":
                threatens = row["type"] == "threateninglanguage"
                truth = {"score": True, "identity_hate": True, "threat": threatens}
            yield _example(row["text"], truth, split == "test")


def jigsaw(folder: Path) -> Iterator[Example]:
    for name in ("train_sample", "val_sample", "toxic_comments", "test_examples"):
        for row in csv_rows(folder / f"{name}.csv"):
            truth = {key: row[key] == "1" for key in ("insult", "threat", "identity_hate")}
            if any(truth.values()) or row["toxic"] == "0":
                truth["score"] = any(truth.values())
            truth |= {"obscene": row["obscene"] == "1", "severe": row["severe_toxic"] == "1"}
            yield _example(row["comment_text"], truth, name == "test_examples")


def jigsaw_six(folder: Path) -> Iterator[Example]:
    """With its own question, «toxic», for the score, and a larger test split."""
    columns = {"score": "toxic", "severe": "severe_toxic"}
    columns |= {label: label for label in ("obscene", "threat", "insult", "identity_hate")}
    for name in ("train_sample", "toxic_comments", "val_sample", "test_examples"):
        for row in csv_rows(folder / f"{name}.csv"):
            truth = {ours: row[theirs] == "1" for ours, theirs in columns.items()}
            yield _example(row["comment_text"], truth, name in ("val_sample", "test_examples"))


def toxic_spans(folder: Path) -> Iterator[Example]:
    """Its posts are long and all toxic, so each sentence is a row, judged by the marks in it."""
    annotations = {row["annotation"]: row for row in csv_rows(folder / "annotations.csv")}
    readers = Counter(row["comment_id"] for row in annotations.values())
    spans = defaultdict(list)
    for row in csv_rows(folder / "spans.csv"):
        span = row["annotation"], row["type"], int(row["start"]), int(row["end"])
        spans[annotations[row["annotation"]]["comment_id"]].append(span)
    test = {row["text"] for row in csv_rows(folder / "tsd_test.csv")}
    for row in csv_rows(folder / "comments.csv"):
        text, post = row["comment_text"], row["comment_id"]
        split: Split = "test" if text in test else sliced(text, {}).split
        for sentence in _SENTENCE.finditer(text):
            truth, marks = _judged_sentence(*sentence.span(), spans[post], readers[post])
            yield Example(sentence[0], truth, split, marks)


def _judged_sentence(
    start: int, end: int, spans: list[tuple[str, str, int, int]], readers: int
) -> tuple[dict[str, float], Marks]:
    inside = [span for span in spans if span[2] < end and span[3] > start]
    votes = Counter(kind for _, kind in {span[:2] for span in inside})
    covered = Counter(at for _, at in {(who, at) for who, _, a, b in inside for at in range(a, b)})
    marks = [(at - start, at - start + 1) for at in range(start, end) if 2 * covered[at] > readers]
    truth: dict[str, float] = {
        label: votes[kind] > 1 for label, kind in _SPAN_KINDS.items() if votes[kind] != 1
    }
    # Its readers call «a stupid idea» an insult too, so even their agreement is short of certain.
    abusive = len({who for who, kind, _, _ in inside if kind in _SPAN_KINDS.values()})
    truth["score"] = min(0.04 + 0.85 * abusive / max(readers, 1), 0.89) + 0.1 * bool(marks)
    return truth, marks


def paradetox(folder: Path) -> Iterator[Example]:
    """Its toxic side is an insult about as often as it is swearing at nobody."""
    for row in csv_rows(folder / "paradetox.tsv", delimiter="\t"):
        yield (toxic := sliced(row["toxic"], {"score": 0.45}))
        yield Example(
            row["neutral1"], {"score": 0.05, "obscene": False}, toxic.split, None, toxic.text
        )


def goemotions(folder: Path) -> Iterator[Example]:
    """Comments that show no hostile emotion are taken as harmless. The others are unlabelled."""
    emotions = lines(folder / "labels.txt")
    hostile = {str(emotions.index(name)) for name in ("anger", "annoyance", "disgust")}
    for split in ("train", "dev", "test"):
        for text, felt, _ in (line.split("\t") for line in lines(folder / f"{split}.tsv")):
            truth = _CLEAN if hostile.isdisjoint(felt.split(",")) else {}
            yield _example(re.sub(r"\[(NAME|RELIGION)]", "@user", text), truth, split == "test")


def wiki_context(folder: Path) -> Iterator[Example]:
    for name in ("gc", "gn"):
        for row in csv_rows(folder / f"{name}.csv"):
            yield sliced(row["text"], {"score": True} if row["label"] == "1" else _HARMLESS)


def _everyday(sentences: Iterable[str]) -> Iterator[Example]:
    """Unlabelled everyday sentences, taken as harmless. A tenth is kept as a test split."""
    for text in dict.fromkeys(filter(None, map(str.strip, sentences))):
        yield _example(text, _CLEAN, is_for_testing(text))


def lines(*paths: Path) -> list[str]:
    return [line for path in paths for line in path.read_text("utf-8-sig").splitlines()]


def tatoeba_pairs(folder: Path, side: int) -> Iterator[Example]:
    pairs = zipfile.Path(folder / "spa-eng.zip", "spa-eng/spa.txt").read_text(encoding="utf-8")
    return _everyday(line.split("\t")[side] for line in pairs.splitlines())


def tatoeba_catalan(folder: Path) -> Iterator[Example]:
    return _everyday(lines(folder / "tatoeba.en-ca.ca", folder / "tatoeba.ja-es-ca.ca"))


def softcatala(folder: Path) -> Iterator[Example]:
    names = ("common-short-sentences", "common-voice-sentences", "softcatala")
    return _everyday(lines(*(folder / f"{name}.txt" for name in names)))
