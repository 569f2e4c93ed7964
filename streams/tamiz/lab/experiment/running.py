"""`tamiz experiment`: the phases, and their report."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from tamiz.errors import TrainingError, suggest
from tamiz.features.spacy_words import TAGGERS, pipeline
from tamiz.lab.examples import Corpora, Example, is_for_testing
from tamiz.lab.experiment.phases import CURVES, TITLES, Phases
from tamiz.lab.experiment.trials import Bench, Result
from tamiz.lab.extra import lab_extra
from tamiz.lab.lexicon_build import shipped_normaliser

REPORT_FILE = "report.md"

_CURVES_FILE = "learning-curves.png"


def with_test_rows(rows: Sequence[Example]) -> list[Example]:
    """A user's file has none, so a tenth becomes them."""
    return [r._replace(split="test") if is_for_testing(r.text) else r for r in rows]


def run_experiment(
    corpora: Corpora,
    folder: Path,
    language: str,
    most: int | None,
    epochs: int | None,
    say: Callable[[str], None],
) -> None:
    if language not in TAGGERS:
        raise TrainingError(f"There is no tagger for {language!r}. {suggest(language, TAGGERS)}")
    with lab_extra("The experiment"):  # now, and not an hour into it
        for library in ("gensim", "matplotlib", "torch"):
            import_module(library)
    pipeline(language, True)
    results: list[Result] = []

    def on_result(result: Result) -> None:
        if not results or results[-1].phase != result.phase:
            say(f"\nPhase {result.phase}. {TITLES[result.phase]}")
        results.append(result)
        say(f"  F1 {result.f1:.3f}  AUC {result.auc:.3f}  {result.name}")

    shared = {"language": language, "most": most}
    Phases(Bench(corpora, shipped_normaliser(), shared, folder, on_result), epochs).run()
    _draw_curves([result for result in results if result.phase == CURVES], folder / _CURVES_FILE)
    (folder / REPORT_FILE).write_text("\n".join(_report(results)) + "\n", "utf-8")


def _report(results: Sequence[Result]) -> list[str]:
    lines = [
        "# The seven phases",
        "",
        "Figures are on the validation rows, which also stop the networks, until the last phase.",
        "Its models are in `models/`. Each model flags where its own logit is positive.",
    ]
    for phase, title in TITLES.items():
        lines += ["", f"## {phase}. {title}", ""]
        lines += [f"![F1 against the training rows]({_CURVES_FILE})", ""] * (phase == CURVES)
        lines += [
            "| model | rows | precision | recall | F1 | AUC | seconds |",
            "|---" + "|--:" * 6 + "|",
        ]
        for _, name, rows, *figures, seconds in (r for r in results if r.phase == phase):
            shown = " | ".join(f"{figure:.3f}" for figure in figures)
            lines.append(f"| {name} | {rows:,} | {shown} | {seconds:.0f} |")
    return lines


def _draw_curves(results: Sequence[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    curves, name = defaultdict[str, list[Result]](list), ""
    for result in results:  # Each curve starts with all the rows.
        name = result.name if result.rows == results[0].rows else name
        curves[name].append(result)
    axes = (figure := Figure((8, 5), layout="constrained")).subplots()
    for name, points in curves.items():
        axes.plot([p.rows for p in points], [p.f1 for p in points], marker="o", label=name)
    axes.set(xlabel="training rows", ylabel="F1 on the validation rows")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", frameon=False)
    figure.savefig(path, dpi=110)
