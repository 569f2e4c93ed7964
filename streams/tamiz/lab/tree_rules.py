"""The decision tree that corrects a model's score, in words."""

from collections.abc import Iterator

from tamiz.detect.detector import Detector


def tree_rules(detector: Detector) -> list[tuple[str, float]]:
    """For each leaf, its conditions and what it adds to the logit. Empty if there is no tree."""
    pipeline = detector.pipeline
    for step in detector.manifest.steps:
        if step.kind == "trees":
            names = [name for read in step.reads for name in _columns(read, pipeline.head(read))]
            arrays = detector.bundle.arrays_of(step.name)
            break
    else:
        return []

    def below(node: int, conditions: list[str]) -> Iterator[tuple[str, float]]:
        (column, left, right), value = arrays["branches"][node], float(arrays["values"][node])
        if column < 0:
            yield " and ".join(conditions) or "always", value
        else:
            yield from below(left, [*conditions, f"{names[column]} ≤ {value:.2f}"])
            yield from below(right, [*conditions, f"{names[column]} > {value:.2f}"])

    return list(below(arrays["roots"][0], []))


def _columns(name: str, step: object) -> list[str]:
    if names := getattr(step, "names", None):
        return list(names)
    width = getattr(step, "outputs", 1)
    return [f"logit of {name}" + f" [{at}]" * (width > 1) for at in range(width)]
