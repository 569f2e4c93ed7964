"""Whether one model is worse than another on rows that neither was trained on."""

from collections.abc import Sequence
from typing import NamedTuple

from tamiz.detect.detector import Detector
from tamiz.lab.evaluation import judged, score
from tamiz.lab.examples import Example
from tamiz.lab.seen import unseen
from tamiz.lab.written_rows import suite

_AUC_MAY_FALL = 0.01


class Check(NamedTuple):
    said: str
    is_worse: bool


def lost_outputs(old: Detector, new: Detector) -> list[str]:
    """Notices rest on labels, and wellbeing alerts on topics."""
    return [name for name in old.manifest.outputs if name not in new.manifest.outputs]


def checks(old: Detector, new: Detector, own_rows: Sequence[Example]) -> list[Check]:
    """On the user's rows, by errors at its own threshold; on the suite, by what it forgot."""
    found = []
    if rows := unseen(judged(own_rows), (old.bundle, new.bundle)):
        scored = (score(detector, rows) for detector in (old, new))
        before, after = (int((s.said[:, 0] != s.offensive).sum()) for s in scored)
        said = f"Errors on {len(rows):,} held-out rows of yours: {before} before, {after} now."
        found.append(Check(said, after > before))
    general = [case.example for case in suite("validation")]
    was, is_ = (score(detector, general).figures()["auc"] or 0 for detector in (old, new))
    said = f"AUC on the general suite (model-labelled): {was:.3f} before, {is_:.3f} now."
    return [*found, Check(said, is_ < was - _AUC_MAY_FALL)]
