"""Every paper's recipe on a public corpus, as the table in docs/recipes.md. It takes two hours.

Each row is kept in build/recipes, so a second run does only what is missing.
"""

import json
import os
import resource
import shlex
import subprocess
import sys
import time
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from tamiz import Detector
from tamiz.lab import evaluation
from tamiz.lab.corpora import read_corpus
from tamiz.lab.examples import with_concern

_KEPT = Path("build/recipes")


class Task(NamedTuple):
    options: str  # of `tamiz train`
    test: str
    figures: tuple[str, ...]


_TASKS = {
    "HatEval": Task("--corpus hateval-es", "hateval-es", ("macro_f1", "exact_match")),
    "OffendES": Task("--corpus offendes --set most=6000 --set outputs=[]", "offendes", ("f1",)),
    "Jigsaw": Task(
        "--corpus jigsaw-six --corpus wiki-context --corpus toxic-spans --set most=3000",
        "jigsaw-six",
        ("f1",),
    ),
    "Topics": Task(
        "--corpus model-labelled-es --set most=6000",
        "suite-es",
        ("concern", "distress", "violence"),
    ),
}
# A recipe, its task, any more options, and the paper's figure on its own data.
_ROWS = [
    ("hate-speech", "HatEval", "", ""),
    ("argota/svm", "HatEval", "", "0.730"),
    ("argota/forest", "HatEval", "", "–, 0.596"),
    ("urrutia/regression", "OffendES", "", "0.82"),
    ("urrutia/augmented", "OffendES", "", ""),
    ("urrutia/forest", "OffendES", "", "0.43"),
    ("urrutia/feed-forward", "OffendES", "", "0.75"),
    ("urrutia/cnn", "OffendES", "", "0.69"),
    ("urrutia/lstm", "OffendES", "", "0.71"),
    ("urrutia/lstm-word2vec", "OffendES", "", "0.59"),
    ("urrutia/cnn-lstm", "OffendES", "", "0.68"),
    ("urrutia/cnn-gru", "OffendES", "", "0.76"),
    ("urrutia/tree-stack", "OffendES", "", "0.80"),
    ("urrutia/network-stack", "OffendES", "", "0.21"),
    ("ait-ali-braham/naive-bayes", "Jigsaw", "", "0.336"),
    ("ait-ali-braham/regression", "Jigsaw", "", "0.713"),
    ("ait-ali-braham/svm", "Jigsaw", "", "0.773"),
    ("ait-ali-braham/boosting", "Jigsaw", "", "0.642"),
    ("ait-ali-braham/forest", "Jigsaw", "", "0.697"),
    ("ait-ali-braham/mlp", "Jigsaw", "", "0.654"),
    ("ait-ali-braham/fasttext", "Jigsaw", "", "0.746"),
    ("ait-ali-braham/cnn", "Jigsaw", "", "0.738"),
    ("ait-ali-braham/gru", "Jigsaw", "", "0.748"),
    ("ait-ali-braham/gru-cnn", "Jigsaw", "", "0.757"),
    ("ait-ali-braham/lstm-attention", "Jigsaw", "", "0.775"),
    ("ait-ali-braham/rcnn", "Jigsaw", "", "0.763"),
    ("ait-ali-braham/characters", "Jigsaw", "", "0.674"),
    ("ait-ali-braham/rationales", "Jigsaw", "", ""),
    ("scanner/mean-vector", "Jigsaw", "", "accuracy 0.794"),
    ("scanner/cnn-lstm", "Jigsaw", "", "accuracy 0.953"),
    ("scanner/chain", "Jigsaw", "", ""),
    ("costa-jussa/svm", "Topics", "", "0.533, 0.426, 0.154"),
    ("costa-jussa/svm-classes", "Topics", "", ""),
    ("costa-jussa/forest", "Topics", "", "0.161, 0.057, 0.054"),
    ("costa-jussa/bert", "Topics", "", "0.487, 0.328, 0.324"),
    ("ait-ali-braham/roberta", "Jigsaw", "--set most=700 --set heads.model.longest=64", "0.842"),
]


def recipes(_: Detector, corpora: Path) -> None:
    """TAMIZ_BENCHMARK_RECIPES chooses some, as in `urrutia/*`."""
    print("| recipe | task | figure | the paper's | AUC | training, s | messages/s |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for recipe, task, more, theirs in _ROWS:
        if not fnmatch(recipe, os.environ.get("TAMIZ_BENCHMARK_RECIPES", "*")):
            continue
        if not (kept := _KEPT / f"{recipe}.json").exists():
            found = _measured(recipe, _TASKS[task], more, corpora)
            kept.write_text(json.dumps(found))
        found = json.loads(kept.read_text())
        ours = ", ".join(evaluation.shown(found[name]) for name in _TASKS[task].figures)
        rounded = float(f"{found['speed']:.2g}")
        speeds = f"{found['seconds']:,.0f} | {rounded:,.0f}"
        command = " ".join(filter(None, (recipe, more)))
        print(
            f"| `{command}` | {task} | {ours} | {theirs} | {found['auc']:.3f} | {speeds} |",
            flush=True,
        )


def _measured(recipe: str, task: Task, more: str, corpora: Path) -> dict[str, float | None]:
    """In processor time, on one thread."""
    options = ["--corpora", str(corpora), "--output", str(folder := _KEPT / recipe)]
    command = ["train", "--recipe", recipe, *shlex.split(f"{task.options} {more}"), *options]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run(
        [sys.executable, "-m", "tamiz", *command],
        check=True,
        stdout=subprocess.DEVNULL,
        env=one_thread,
    )
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    rows = [with_concern(row) for row in read_corpus(task.test, corpora) if row.split == "test"]
    (detector := Detector.load(folder, threads=1)).warm_up()
    started = time.process_time()
    scored = evaluation.score(detector, rows, detector.manifest.outputs)
    speed = len(rows) / (time.process_time() - started)
    return scored.figures() | scored.label_f1s() | {"seconds": seconds, "speed": speed}
