"""The decision tree behind a model's score, in words."""

from collections.abc import Iterator

from scipy.special import logit

from tamiz.detect.detector import Detector
from tamiz.detect.steps import TREES
from tamiz.features.vocabularies import FIRST_TERM, Terms

Rule = tuple[str, float]

_DEEPEST = 8
_SUREST = 0.001


def tree_rules(detector: Detector) -> list[Rule]:
    """For each leaf, its conditions and its logit. Empty for a forest, or if there is no tree."""
    steps = (step for step in detector.manifest.steps if step.kind == TREES)
    if not (step := next(steps, None)):
        return []
    arrays, pipeline = detector.bundle.arrays_of(step.name), detector.pipeline
    names = [name for read in step.reads for name in _columns(read, pipeline.head(read))]

    def below(node: int, bounds: dict[tuple[int, str], float], depth: int) -> Iterator[Rule]:
        """A later bound on one side of a column is tighter, and takes the earlier one's place."""
        (column, left, right), value = arrays["branches"][node], float(arrays["values"][node])
        if column < 0:
            said = (f"{names[at]} {side} {bound:.2f}" for (at, side), bound in bounds.items())
            if step.options.get("vote"):
                value = float(logit(min(max(value, _SUREST), 1 - _SUREST)))
            yield " and ".join(said) or "always", value
        elif depth < _DEEPEST:
            yield from below(left, bounds | {(column, "≤"): value}, depth + 1)
            yield from below(right, bounds | {(column, ">"): value}, depth + 1)

    roots = arrays["roots"][0]
    return list(below(roots.item(), {}, 0)) if roots.size == 1 else []


def _columns(name: str, step: object) -> list[str]:
    if names := getattr(step, "names", None):
        return list(names)
    if isinstance(step, Terms):
        return [""] * FIRST_TERM + [f"«{term}»" for terms in step.known.values() for term in terms]
    if width := getattr(step, "columns", 0):
        return [f"{name} [{at}]" for at in range(width)]
    width = getattr(step, "outputs", 1)
    return [f"logit of {name}" + f" [{at}]" * (width > 1) for at in range(width)]
