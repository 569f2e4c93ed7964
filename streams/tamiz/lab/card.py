"""The card that goes with a trained bundle."""

from collections.abc import Mapping, Sequence

from tamiz.detect.detector import Detector
from tamiz.lab.corpora import CORPORA
from tamiz.lab.evaluation import evaluate, shown
from tamiz.lab.examples import Example

CARD_FILE = "card.md"


def write_card(
    detector: Detector, corpora: Mapping[str, Sequence[Example]], trained_on: Mapping[str, int]
) -> str:
    manifest = detector.manifest
    lines = [
        f"# {detector.model}",
        "",
        "An ensemble of logistic regressions and decision trees, written by `tamiz train`.",
        "",
        f"- Labels: {', '.join(manifest.labels) or 'none; it gives the score alone'}.",
        f"- Scores are calibrated to a chat in which {manifest.prevalence:.0%} of the messages "
        f"are offensive. A score of {manifest.threshold:.3f} or more is flagged.",
        "- Its lexicons were inflected and checked with spaCy's language data.",
        "",
        "## Data",
        "",
        "| source | training rows | credit | licence |",
        "|---|--:|---|---|",
    ]
    for name, rows in trained_on.items():
        about = CORPORA.get(name)
        credit = f"{about.credit} | {about.licence}" if about else "your own file | "
        lines.append(f"| {name} | {rows:,} | {credit} |")
    lines += [
        "",
        "## On the validation rows",
        "",
        "These were not trained on, but they set the calibration and the threshold.",
        "",
        "| source | rows | offensive | recall | harmless flagged | AUC |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for name, examples in corpora.items():
        result = evaluate(detector, [e for e in examples if e.split == "validation"])
        figures = " | ".join(map(shown, (result.recall, result.false_flag_rate, result.auc)))
        lines.append(f"| {name} | {result.rows:,} | {result.offensive:,} | {figures} |")
    return "\n".join(lines) + "\n"
