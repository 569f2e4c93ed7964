"""The card that goes with a trained bundle."""

from collections import Counter
from pathlib import Path

from tamiz.detect.bundle import Manifest
from tamiz.detect.detector import Detector
from tamiz.lab.corpora import CORPORA
from tamiz.lab.dataset import Dataset
from tamiz.lab.evaluation import score, shown
from tamiz.lab.examples import Corpora
from tamiz.lab.pool import Pool
from tamiz.lab.progress import Report, unreported
from tamiz.lab.recipe import Teacher
from tamiz.lab.scorecard.measuring import as_table, scorecard

CARD_FILE = "card.md"

_FAILURES = """\
## Known failures

- It reads one message alone. It flags banter between friends and reclaimed slurs, and misses abuse
  that needs the conversation, a picture or a private joke to be understood.
- Sarcasm and veiled abuse with no rude word are missed most. Counter-speech and reports that repeat
  the abuse are the likeliest false flags.
- In a long text, one mild or veiled sentence counts for less, so that length alone raises no flag.
  Abuse with no word from the lexicons can be hidden that way, unless the padding repeats itself.
- No Catalan abuse labelled by people exists to train or test on, and no native speaker has reviewed
  the lexicons or the model-labelled rows. Other languages are not judged.
- Davidson's corpus, if used above, is known to over-flag African American English.
- A topic is a hint for a person to follow up. It diagnoses nothing."""


def write_card(
    folder: Path,
    pool: Pool,
    examples: Corpora,
    corpora: Path | None,
    teacher: Teacher | None = None,
    report: Report = unreported,
) -> None:
    detector = Detector.load(folder)
    lines = [
        f"# {detector.model}",
        "",
        "An ensemble of logistic regressions and decision trees"
        + (", with a transformer's second opinion." if detector.has_second_opinion else "."),
        "",
        *summary(detector.manifest),
        "- Its lexicons were inflected and checked with spaCy's language data.",
    ]
    if teacher:
        lines.append(
            f"- The transformer that taught the ensemble is the first {teacher.layers} layers of "
            f"`{teacher.base}` ({teacher.credit}), fine-tuned on the data below."
        )
    if teacher and teacher.grader:
        lines.append(f"- `{teacher.grader.model}` ({teacher.grader.credit}) graded English rows.")
    figures, unmeasured = scorecard(detector, corpora, "test", report)
    lines += [
        "",
        "## Scorecard",
        "",
        "From `tamiz scorecard`, on test rows. A figure whose labels are by a `model` rests only",
        "on rows that a language model wrote and labelled, as it did many training rows: expect",
        "less of real chat. Every Catalan figure about abuse is of that kind.",
        "",
        *as_table(figures),
        *(["", f"Not measured, for want of files: {', '.join(unmeasured)}."] if unmeasured else []),
        "",
        *data_sections(detector, pool.rows, pool.validation, examples),
        "",
        _FAILURES,
    ]
    (folder / CARD_FILE).write_text("\n".join(lines) + "\n", "utf-8")


def summary(manifest: Manifest) -> list[str]:
    return [
        f"- Labels: {', '.join(manifest.labels) or 'none; it gives the score alone'}.",
        f"- Topics: {', '.join(manifest.topics) or 'none'}.",
        f"- Scores are calibrated to a chat in which {manifest.prevalence:.0%} of the messages "
        f"are offensive. A score of {manifest.threshold:.3f} or more is flagged.",
    ]


def data_sections(
    detector: Detector,
    training: Dataset,
    validation: Dataset,
    examples: Corpora,
) -> list[str]:
    lines = ["## Data", "", "| source | training rows | credit | licence |", "|---|--:|---|---|"]
    for name, rows in Counter(training.sources).items():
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
    for name in dict.fromkeys(validation.sources):
        scored = score(detector, [e for e in examples[name] if e.split == "validation"])
        found = scored.figures()
        figures = " | ".join(shown(found[key]) for key in ("recall", "false_flag_rate", "auc"))
        lines.append(f"| {name} | {len(scored.texts):,} | {scored.offensive.sum():,} | {figures} |")
    return lines
