"""The dashboard's decisions, as examples."""

from collections.abc import Sequence
from contextlib import closing

from tamiz.detect.bundle import SCORE
from tamiz.errors import TrainingError, suggest
from tamiz.lab.examples import LABELS, Example, sliced
from tamiz.review import audit
from tamiz.review.store import Store, file_of
from tamiz.review.tables import REPORTED
from tamiz.review.training_rows import all_training_rows
from tamiz.settings import Settings


def has_store(settings: Settings) -> bool:
    return (path := file_of(settings.store)) is None or path.exists()


def read_feedback(settings: Settings, actor: str, communities: Sequence[str] = ()) -> list[Example]:
    """Without flags that a policy raised: those are a community's rule, not the model's error."""
    if not has_store(settings):
        raise TrainingError(
            f"There is no store at {file_of(settings.store)}. Run this where the dashboard runs, "
            "or give the file that its “Training rows” saves."
        )
    with closing(Store(settings.store)) as store:
        rows = [row for row in all_training_rows(store) if row["reason"] in ("model", REPORTED)]
        known = sorted({row["community"] for row in rows})
        for name in communities:
            if known and name not in known:
                raise TrainingError(f"{name!r} has no decisions. {suggest(name, known)}")
        rows = [row for row in rows if not communities or row["community"] in communities]
        with store.writing() as writing:
            audit.record(writing, actor, "exported", format="training", cases=len(rows))
    return [
        sliced(r["text"], {SCORE: r["label"]} | {n: r[n] for n in LABELS if r[n] is not None})
        for r in rows
    ]
