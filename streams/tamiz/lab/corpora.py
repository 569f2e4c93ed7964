"""The public corpora, each with its labels mapped onto ours.

A corpus speaks only of what it judged: "not sexist" is not "harmless", so such rows leave `score`
out. Every corpus here allows commercial reuse.
"""

import csv
import html
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tamiz.detect.detector import SHIPPED_MODELS
from tamiz.detect.spans import ABUSE
from tamiz.errors import TrainingError, suggest
from tamiz.lab.examples import Example, bucket, sliced

LABELS = (*ABUSE, "severe", "obscene", "targeted", "aggressive")
MODEL_LABELLED = "model-labelled"

_HARMLESS = dict.fromkeys(("score", *ABUSE, "severe", "targeted", "aggressive"), False)
_CLEAN = _HARMLESS | {"obscene": False}


def _rows(path: Path, **dialect: Any) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.DictReader(file, **dialect)


def _example(text: str, truth: Mapping[str, bool], is_test: bool) -> Example:
    return Example(text, truth, "test") if is_test else sliced(text, truth)


def _offendes(folder: Path) -> Iterator[Example]:
    truths = {
        "NO": _CLEAN,
        "NOE": _HARMLESS | {"obscene": True},
        "OFP": {"score": True, "insult": True, "targeted": True},
        "OFG": {"score": True, "targeted": False},
    }
    for split in ("training", "dev", "test"):
        for row in _rows(folder / f"{split}_set.tsv", delimiter="\t"):
            yield _example(row["comment"], truths[row["label"]], split == "test")


def _cad(folder: Path) -> Iterator[Example]:
    for split in ("train", "dev", "test"):
        for row in _rows(folder / f"cad_v1_1_{split}.tsv", delimiter="\t"):
            person, identity = ("Person" in row["labels"]), ("Identity" in row["labels"])
            truth = _HARMLESS
            if "Abuse" in row["labels"]:
                truth = {"score": True, "identity_hate": identity, "targeted": person}
                truth |= {"insult": True} if person else {}
            yield _example(row["text"].replace("[linebreak]", "\n"), truth, split == "test")


def _convabuse(folder: Path) -> Iterator[Example]:
    votes = defaultdict(list)
    for row in _rows(folder / "ConvAbuseEMNLPfull.csv"):
        votes[row["user"]].append(row)
    test = {row["user"] for row in _rows(folder / "ConvAbuseEMNLPtest.csv")}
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


def _davidson(folder: Path) -> Iterator[Example]:
    # Its "offensive" is mostly swearing at nobody, so those rows say nothing about `score`.
    truths = {"0": {"score": True}, "1": {"obscene": True}, "2": _CLEAN}
    for row in _rows(folder / "labeled_data.csv"):
        text = re.sub(r"^\W*RT @\w+:", "", html.unescape(row["tweet"]))
        yield sliced(text, truths[row["class"]])


def _edos(folder: Path) -> Iterator[Example]:
    for row in _rows(folder / "edos_labelled_aggregated.csv"):
        text = row["text"].replace("[USER]", "@user").replace("[URL]", "https://link")
        truth = {"threat": row["label_category"].startswith("1.")}
        if row["label_sexist"] == "sexist":
            truth |= {"score": True, "identity_hate": True}
        yield _example(text, truth, row["split"] == "test")


def _hatemoji(folder: Path) -> Iterator[Example]:
    for split in ("train", "validation", "test"):
        for row in _rows(folder / f"{split}.csv"):
            truth = {"identity_hate": False}
            if row["label_gold"] == "1":
                threatens = row["type"] == "threateninglanguage"
                truth = {"score": True, "identity_hate": True, "threat": threatens}
            yield _example(row["text"], truth, split == "test")


def _jigsaw(folder: Path) -> Iterator[Example]:
    for name in ("train_sample", "val_sample", "toxic_comments", "test_examples"):
        for row in _rows(folder / f"{name}.csv"):
            truth = {key: row[key] == "1" for key in ("insult", "threat", "identity_hate")}
            if any(truth.values()) or row["toxic"] == "0":
                truth["score"] = any(truth.values())
            truth |= {"obscene": row["obscene"] == "1", "severe": row["severe_toxic"] == "1"}
            yield _example(row["comment_text"], truth, name == "test_examples")


def _toxic_spans(folder: Path) -> Iterator[Example]:
    comment_of = {row["annotation"]: row["comment_id"] for row in _rows(folder / "annotations.csv")}
    marks = {(row["annotation"], row["type"]) for row in _rows(folder / "spans.csv")}
    votes = Counter((comment_of[annotation], kind) for annotation, kind in marks)
    test = {row["text"] for row in _rows(folder / "tsd_test.csv")}
    kinds = {"insult": "Insult", "threat": "Threat", "identity_hate": "Identity based Attack"}
    for row in _rows(folder / "comments.csv"):
        counts = {label: votes[row["comment_id"], kind] for label, kind in kinds.items()}
        truth = {label: count > 1 for label, count in counts.items() if count != 1}
        if any(truth.values()):
            text = row["comment_text"]
            yield _example(text, truth | {"score": True}, text in test)


def _wiki_context(folder: Path) -> Iterator[Example]:
    for name in ("gc", "gn"):
        for row in _rows(folder / f"{name}.csv"):
            yield sliced(row["text"], {"score": True} if row["label"] == "1" else _HARMLESS)


def _everyday(sentences: Iterable[str]) -> Iterator[Example]:
    """Unlabelled everyday sentences, taken as harmless. A tenth is kept as a test split."""
    for text in dict.fromkeys(filter(None, map(str.strip, sentences))):
        yield _example(text, _CLEAN, bucket(text, 10, "test") == 0)


def _lines(*paths: Path) -> list[str]:
    return [line for path in paths for line in path.read_text("utf-8-sig").splitlines()]


def _tatoeba_pairs(folder: Path, side: int) -> Iterator[Example]:
    pairs = zipfile.Path(folder / "spa-eng.zip", "spa-eng/spa.txt").read_text(encoding="utf-8")
    return _everyday(line.split("\t")[side] for line in pairs.splitlines())


def _tatoeba_catalan(folder: Path) -> Iterator[Example]:
    return _everyday(_lines(folder / "tatoeba.en-ca.ca", folder / "tatoeba.ja-es-ca.ca"))


def _softcatala(folder: Path) -> Iterator[Example]:
    names = ("common-short-sentences", "common-voice-sentences", "softcatala")
    return _everyday(_lines(*(folder / f"{name}.txt" for name in names)))


def _model_labelled(_: Path) -> Iterator[Example]:
    for path in sorted((SHIPPED_MODELS / "rows").glob("*.tsv")):
        for row in _rows(path, delimiter="\t", quoting=csv.QUOTE_NONE):
            truth = {label: label in row["labels"].split() for label in LABELS}
            yield sliced(row["text"], {"score": any(truth[label] for label in ABUSE), **truth})


@dataclass(frozen=True)
class Corpus:
    folder: str
    read: Callable[[Path], Iterator[Example]]
    credit: str
    licence: str


_TATOEBA = ("The volunteers of tatoeba.org, in part through manythings.org", "CC BY 2.0 FR")
CORPORA = {
    "offendes": Corpus(
        "offendes",
        _offendes,
        "Plaza-del-Arco, Montejo-Ráez, Ureña-López and Martín-Valdivia, OffendES (2021)",
        "Apache-2.0 by the first author's dataset card, which also asks downloaders to accept "
        "conditions; the GitHub copy states no licence",
    ),
    "cad": Corpus(
        "cad",
        _cad,
        "Vidgen, Nguyen, Margetts, Rossini and Tromble, Contextual Abuse Dataset (2021)",
        "CC BY 4.0, as stated by a redistributor",
    ),
    "convabuse": Corpus(
        "convabuse",
        _convabuse,
        "Cercas Curry, Abercrombie and Rieser, ConvAbuse (2021)",
        "CC BY 4.0",
    ),
    "davidson": Corpus("davidson", _davidson, "Davidson, Warmsley, Macy and Weber (2017)", "MIT"),
    "edos": Corpus("edos", _edos, "Kirk, Yin, Vidgen and Röttger, EDOS (2023)", "CC0 1.0"),
    "hatemoji": Corpus(
        "hatemoji-build",
        _hatemoji,
        "Kirk, Vidgen, Röttger, Thrush and Hale, HatemojiBuild (2022)",
        "CC BY 4.0",
    ),
    "jigsaw": Corpus(
        "jigsaw",
        _jigsaw,
        "Jigsaw, Toxic Comment Classification Challenge (2018), samples",
        "CC0; text CC BY-SA 3.0",
    ),
    "toxic-spans": Corpus(
        "toxic-spans",
        _toxic_spans,
        "Pavlopoulos, Sorensen, Laugier and Androutsopoulos, Toxic Spans (2021)",
        "CC0 1.0",
    ),
    "wiki-context": Corpus(
        "wiki-context",
        _wiki_context,
        "Pavlopoulos, Sorensen, Dixon, Thain and Androutsopoulos (2020)",
        "Apache-2.0; text CC BY-SA",
    ),
    "tatoeba-es": Corpus("tatoeba", lambda folder: _tatoeba_pairs(folder, 1), *_TATOEBA),
    "tatoeba-en": Corpus("tatoeba", lambda folder: _tatoeba_pairs(folder, 0), *_TATOEBA),
    "tatoeba-ca": Corpus("tatoeba", _tatoeba_catalan, *_TATOEBA),
    "softcatala": Corpus("softcatala-text", _softcatala, "Softcatalà", "CC0"),
    MODEL_LABELLED: Corpus(
        "", _model_labelled, "Written and labelled by a language model for tamiz", "Apache-2.0"
    ),
}


def read_corpus(name: str, root: Path) -> list[Example]:
    if name not in CORPORA:
        raise TrainingError(f"There is no corpus {name!r}. {suggest(name, CORPORA)}")
    try:
        return list(CORPORA[name].read(root / CORPORA[name].folder))
    except OSError as error:
        raise TrainingError(
            f"Cannot read the corpus {name}: {error}. Point --corpora at a folder that holds "
            "the files listed in tamiz_models/corpora.tsv."
        ) from error
