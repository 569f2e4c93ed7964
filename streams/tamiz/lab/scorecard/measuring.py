"""Running every measure."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tamiz.detect.detector import Detector
from tamiz.errors import CorpusError
from tamiz.lab.corpora import UNREADABLE
from tamiz.lab.examples import Split
from tamiz.lab.progress import Report, unreported
from tamiz.lab.scorecard import behaviour, evasion, gate, public
from tamiz.lab.scorecard.figure import Figure, Trial

Measure = Callable[[Trial], Iterator[Figure]]

_OF_CORPORA: list[Measure] = [
    public.offendes,
    public.chilean_tweets,
    public.hateval,
    public.tweeteval,
    public.ethos,
    public.toxic_spans,
    public.spanish_suicide,
    public.smokpro,
    public.tatoeba,
    evasion.long_news,
    evasion.padding,
    gate.gate_on_offendes,
]
_OF_THE_SUITE: list[Measure] = [
    gate.gate_on_the_suite,
    evasion.disguises,
    behaviour.neutral_mentions,
    behaviour.behaviour,
]


class Scorecard(NamedTuple):
    figures: list[Figure]
    unmeasured: list[str]  # as their files are missing or damaged


def scorecard(
    detector: Detector,
    corpora: Path | None,
    split: Split = "test",
    report: Report = unreported,
) -> Scorecard:
    """Without `corpora`, only the figures of the suite."""
    trial, card = Trial(detector, corpora or Path(), split), Scorecard([], [])
    measures = (_OF_CORPORA if corpora else []) + _OF_THE_SUITE
    for done, measure in enumerate(measures, 1):
        try:
            card.figures.extend(list(measure(trial)))
        except (CorpusError, *UNREADABLE):
            card.unmeasured.append(measure.__name__.replace("_", "-"))
        report(done / len(measures))
    return card


def as_table(figures: Iterable[Figure]) -> list[str]:
    """In Markdown."""
    rows = (f"| {f.name} | {f.shown} | {f.rows:,} | {f.labels} |" for f in figures)
    return ["| figure | value | rows | labels by |", "|---|--:|--:|---|", *rows]
