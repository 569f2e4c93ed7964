"""Learning on top of a model: it is frozen, and a linear head on n-grams corrects its logits."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse
from scipy.special import logit

from tamiz.compiled import Doubles
from tamiz.detect.bundle import SCORE, Bundle, Step
from tamiz.detect.marker import MARKER
from tamiz.detect.pipeline import Pipeline, chunks
from tamiz.errors import TrainingError
from tamiz.lab.correction_fit import FOR_DECISIONS, FOR_FILES, Problem
from tamiz.lab.dataset import UNJUDGED, Dataset
from tamiz.lab.examples import Example, fingerprint, folds_of
from tamiz.lab.label_counts import LabelCounts
from tamiz.lab.matrices import Matrix, as_matrix, featuriser_of
from tamiz.lab.parts import Part, owned
from tamiz.lab.progress import Report, unreported
from tamiz.lab.written_rows import LANGUAGES, training_examples
from tamiz.text.tokens import Tokens
from tamiz.text.windows import Windows

_FEWEST_ROWS = 10  # of each class, for an output to be corrected

# Its own, so that any model can be corrected. Words have many columns, since whatever shares one
# with an insult is flagged with it.
_GROUPS = [
    Step("local_words", "word_ngrams", [], {"sizes": [1, 2], "bits": 20, "damping": 15}),
    Step("local_chars", "char_ngrams", [], {"sizes": [5], "bits": 17, "damping": 20}),
]
_FEATURISERS = [featuriser_of(group, {}) for group in _GROUPS]
_WIDTHS = [one.columns for one in _FEATURISERS]
_ANCHORS = 12_000
_FOLDS = 4


class Correction:
    """What some rows teach a model. Its calibration and threshold stay."""

    def __init__(
        self,
        base: Bundle,
        examples: Sequence[Example],
        report: Report = unreported,
        *,
        is_feedback: bool = False,
    ) -> None:
        self._caution = FOR_DECISIONS if is_feedback else FOR_FILES
        self._base, outputs, pipeline = base, base.manifest.outputs, Pipeline(base)
        self._rows = rows = Dataset.of({"": (examples, 1)}, outputs)
        slopes, discounting, biases = base.weights["calibration"]
        blocks, parts = [], []
        for done, chunk in enumerate(every := chunks(rows.texts)):
            report(done / len(every))
            run = pipeline.run(chunk, labels=True)
            blocks.append(_features(run.tokens, run.windows))
            logits = slopes * run.logits + discounting * run.discounts + biases
            parts.append((logits, np.diff(run.windows.bounds), np.diff(run.tokens.bounds)))
        margins, counts, lengths = map(np.concatenate, zip(*parts, strict=True))
        margins[:, 0] -= logit(base.manifest.threshold)
        windows = scipy.sparse.vstack(blocks, "csr")
        self._used = np.flatnonzero(np.bincount(windows.indices) > 1)
        features = _ordinary_chat(pipeline)[:, self._used], windows[:, self._used]
        copies = Counter(prints := list(map(fingerprint, rows.texts)))
        shares = np.array([1 / copies[own] for own in prints])
        learnable = LabelCounts(examples, _FEWEST_ROWS).learnable(outputs)
        self._problems = {
            output: Problem(*features, margins[:, at], counts, lengths, shares, truth)
            for at, (output, truth) in enumerate(zip(outputs, rows.truth.T, strict=True))
            if output == SCORE or output in learnable
        }

    def fits(self, report: Report = unreported) -> dict[str, Doubles]:
        """The weights for the score, and for each label with enough rows."""
        fits: dict[str, Doubles] = {}
        for output, problem in self._problems.items():
            report(len(fits) / len(self._problems))
            fits[output] = problem.of(problem.truth != UNJUDGED).fit(self._caution)
        return fits

    def errors(self, report: Report = unreported) -> tuple[int, int]:
        """Of the base, and of corrections that had not seen the row."""
        problem, after = self._problems[SCORE], 0
        folds = folds_of(self._rows.passages, _FOLDS)
        for fold in np.unique(folds):
            report(fold / _FOLDS)
            weights = (
                None if (is_out := folds == fold).all() else problem.of(~is_out).fit(self._caution)
            )
            after += problem.of(is_out).errors(weights)
        return problem.errors(), after

    def bundle(self, name: str, fits: dict[str, Doubles]) -> Bundle:
        """The base's steps, and after them those that add the correction to its logits."""
        base, manifest = self._base, self._base.manifest
        part, last = Part([group for group in _GROUPS if group not in manifest.steps]), {}
        prefix = f"local{len(manifest.steps)}"  # so that a corrected model can be corrected again
        for kind, frozen, outputs in (
            (SCORE, manifest.score_step, manifest.outputs[:1]),
            ("labels", manifest.label_step, manifest.outputs[1:]),
        ):
            last[kind] = frozen
            if frozen and fits.keys() & outputs:
                part += self._heads(f"{prefix}_{kind}", frozen, outputs, fits)
                last[kind] = part.steps[-1].name
        if marker := base.arrays_of(MARKER):  # or it would mark any word but the slang
            learned = self._by_group([fits[SCORE]])
            sums = {group.name: marker.get(group.name, 0) + own[:, 0] for group, own in learned}
            part += Part(arrays=owned(MARKER, sums))
        return part.after(base, name=name, score_step=last[SCORE], label_step=last["labels"])

    def _heads(self, name: str, frozen: str, outputs: list[str], fits: dict[str, Doubles]) -> Part:
        """One for each group, and one that adds them to the frozen head, before its calibration."""
        taught = [output for output in outputs if output in fits]
        places = list(map(self._base.manifest.outputs.index, taught))
        slopes = self._base.weights["calibration"][0, places]
        part, same = Part(), np.eye(len(outputs))
        for group, weights in self._by_group([fits[output] for output in taught]):
            part += Part.linear(f"{name}_{group.kind}", [group.name], weights)
        onto = same[list(map(outputs.index, taught))] / slopes[:, None]
        total = np.vstack([same, *[onto] * len(part.steps)], dtype="f4")
        return part + Part.linear(name, [frozen, *(step.name for step in part.steps)], total)

    def _by_group(self, fits: list[Doubles]) -> Iterator[tuple[Step, Doubles]]:
        """With a row for each of the group's columns, and a column for each fit."""
        weights = np.zeros((sum(_WIDTHS), len(fits)), "f2")
        weights[self._used] = np.column_stack(fits)
        return zip(_GROUPS, np.split(weights, np.cumsum(_WIDTHS)[:-1]), strict=True)


def corrected(base: Bundle, examples: Sequence[Example], *, is_feedback: bool) -> Bundle:
    taught = taught_rows(examples, is_feedback=is_feedback)
    correction = Correction(base, taught, is_feedback=is_feedback)
    return correction.bundle(base.manifest.name, correction.fits())


def taught_rows(examples: Sequence[Example], *, is_feedback: bool) -> list[Example]:
    """Those that are not held out, if they are enough. Decisions may all be of one kind."""
    taught = [example for example in examples if example.split == "train"]
    counts = LabelCounts(taught, _FEWEST_ROWS)
    if not is_feedback:
        counts.require(SCORE, "check that --offensive names the right labels")
    elif (decided := sum(counts.of(SCORE))) < 2 * _FEWEST_ROWS:
        raise TrainingError(
            f"Learning from decisions needs at least {2 * _FEWEST_ROWS} besides those held out, "
            f"and there are {decided}. Come back when more flags have been reviewed."
        )
    return taught


def _ordinary_chat(pipeline: Pipeline) -> Matrix:
    texts = [
        row.text for code in LANGUAGES for row in training_examples(code) if row.split == "train"
    ]
    sample = chunks(texts[:: max(len(texts) // _ANCHORS, 1)])
    return scipy.sparse.vstack([_features(*pipeline.cut(chunk)) for chunk in sample], "csr")


def _features(tokens: Tokens, windows: Windows) -> Matrix:
    """The groups side by side, with a row for each window."""
    groups = [as_matrix(one(tokens, windows.ranges), one.columns) for one in _FEATURISERS]
    return scipy.sparse.hstack(groups, "csr")
