"""A recipe for the LR/DT ensemble: what it is made of and what it learns from."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from tamiz.detect.bundle import Step

GRADED = "graded"  # what a stage calls the grader's rows


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Group(Strict):
    """A featuriser, and the logistic regression that reads it."""

    kind: str
    options: dict[str, Any] = {}
    c: float = Field(gt=0)


class Tree(Strict):
    depth: int = Field(ge=1)
    smallest_leaf: float = Field(gt=0, le=0.5)  # as a share of the rows' weight
    rate: float = Field(ge=0, le=1)  # how much of the tree's correction is applied


class Source(Strict):
    weight: float = Field(default=1.0, gt=0)  # of each row, in training
    share: float = Field(default=0.0, ge=0)  # of the messages that calibration takes a chat to have
    most: int | None = None  # training rows
    clean: bool = False  # unlabelled text that is presumed harmless
    informal: bool = False  # clean text that nobody edited
    enriched: bool = False  # written to be offensive far more often than real messages are


class Stage(Strict):
    rates: tuple[float, float]  # of learning, at its start and at its end
    rows: dict[str, int]  # how many to draw from each corpus


class Grader(Strict):
    """A classifier of Jigsaw's six labels, which grades some English rows for the teacher."""

    model: str
    credit: str = "credit not given"
    say: float = Field(ge=0, le=1)  # its share, beside a row's own label
    rows: dict[str, int] = Field(min_length=1)  # how many of each corpus


class Teacher(Strict):
    """The transformer that teaches the ensemble, and gives the second opinion."""

    base: str  # a BERT model with a Unigram vocabulary: its name on the Hugging Face hub, or folder
    credit: str = "credit not given"  # its makers and licence, for the card
    layers: int = Field(ge=1)
    pieces: int = Field(ge=1)  # kept in the vocabulary
    longest: int = Field(ge=1)  # tokens in a row that it learns from
    swearing: float = Field(ge=0, le=1)  # the score taught for swearing at nobody
    kept: float = Field(1, gt=0, le=1)  # of how far fine-tuning moved the base model's weights
    trust: float = Field(ge=0, le=1)  # its share, beside a row's own label, of what is distilled
    say: float = Field(0.4, ge=0, le=1)  # its share of the score, as the second opinion
    recall_weight: float = Field(2, gt=0)  # of the model that has the second opinion
    gate_keeps: float = Field(gt=0, le=1)  # of the true flags that it would raise alone
    grader: Grader | None = None
    stages: list[Stage] = Field(min_length=1)


class Recipe(Strict):
    about: str = ""
    window: int = Field(ge=4)
    folds: int = Field(ge=2)
    prevalence: float = Field(gt=0, lt=1)
    recall_weight: float = Field(gt=0)  # the beta of the F-score that the threshold maximises
    long_flagged: float = Field(0.012, ge=0, le=1)  # the share of long harmless texts that may be
    marks_from: float = Field(0.28, gt=0, lt=1)  # the chance from which a word is part of a span
    groups: dict[str, Group] = Field(min_length=1)
    tree: Tree
    corpora: dict[str, Source] = {}
    own_rows: Source = Source(weight=4, share=1)
    teacher: Teacher | None = None

    def featurisers(self) -> list[Step]:
        return [
            Step(name, group.kind, options=group.options) for name, group in self.groups.items()
        ]
