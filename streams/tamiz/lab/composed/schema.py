"""What a recipe with `[heads]` may say."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from tamiz.detect.marker import MARKER
from tamiz.errors import suggest
from tamiz.features.featurisers import KINDS
from tamiz.features.passages import Splitter
from tamiz.features.term_kinds import SUBWORDS, expanded
from tamiz.features.vocabularies import TERMS, Weighting
from tamiz.lab.composed.layer_names import checked_layers
from tamiz.lab.examples import CONCERN
from tamiz.lab.recipe import Strict
from tamiz.vocabulary import TOPICS

WORD2VEC, FASTTEXT = "word2vec", "fasttext"
MODEL = "model"  # the kind of featuriser that gives a trained model's logits

TermKinds = Annotated[list[str], AfterValidator(expanded)]
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]*$")]  # Steps add «_something» to it.
Share = Annotated[float, Field(ge=0, le=1)]


class Search(Strict):
    """Among configurations of a featuriser, each judged by a cross-validated linear SVM."""

    random: int = Field(8, ge=0)  # tries, before the best is changed one choice at a time
    most: int = Field(48, ge=1)  # tries in all
    optional: list[str] = []  # kinds of term, each of which is used or not
    choices: dict[
        str, Annotated[list[Any], Field(min_length=1)]
    ] = {}  # for other keys of the featuriser


class Features(Strict):
    kind: str = TERMS
    model: str = "default"
    options: dict[str, Any] = {}  # of the ensemble's kinds; the rest is for `terms`
    terms: TermKinds = ["words:1"]
    weighting: Weighting = "counts"
    splitter: Splitter = "spacy"
    keep_stop_words: bool = True
    keep_hashtags: bool = True
    fewest: int = Field(2, ge=1)  # messages that a term must be in
    most: int = Field(200_000, ge=1)  # terms of each kind
    vectors: str | None = None  # a file, or a kind to learn from the rows
    width: int = Field(64, ge=1, le=1024)  # of a network's embeddings, unless a file has its own
    search: Search | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.kind not in (kinds := [TERMS, MODEL, *KINDS]):
            raise ValueError(f"no featuriser is a {self.kind!r}. {suggest(self.kind, kinds)}")
        keys = {TERMS: set(Features.model_fields) - {"model", "options"}, MODEL: {"model"}}
        if others := self.model_fields_set - keys.get(self.kind, {"options"}) - {"kind", "width"}:
            raise ValueError(f"the kind {self.kind!r} takes no {min(others)}")
        if SUBWORDS in self.terms and (len(self.terms) > 1 or self.weighting != "labels"):
            raise ValueError(f"{SUBWORDS} go alone, with the weighting 'labels'")
        if not self.terms:
            raise ValueError("it has no terms")
        return self


class _Head(Strict):
    reads: list[str] = Field(min_length=1)  # a featuriser, or earlier heads
    class_weight: Annotated[float, Field(gt=0)] | Literal["balanced"] = 1  # of a row that says yes
    # «weighted» draws as many offensive rows as harmless ones; «balanced» drops the surplus.
    sampling: Literal["all", "weighted", "balanced"] = "all"
    classes: bool = False  # each set of labels that occurs is a class, and one class is chosen


class Classic(_Head):
    learner: Literal[
        "naive_bayes", "regression", "scaled_regression", "svm", "tree", "forest", "boosting"
    ]
    options: dict[str, Any] = {}  # for scikit-learn


class Mean(Strict):
    learner: Literal["mean"]
    reads: list[str] = Field(min_length=1)
    weights: list[float] = []
    classes: bool = False  # of its heads' logits for each class, and then one class is chosen


class Neural(_Head):
    epochs: int = Field(5, ge=1)
    rate: float = Field(2e-3, gt=0)
    batch: int = Field(32, ge=1)


class Layered(Neural):
    learner: Literal["network"]
    layers: Annotated[list[str], AfterValidator(checked_layers)]
    tune_vectors: bool = True
    # «apart» is a network for each output; in a «chain», each also reads those before it.
    outputs: Literal["together", "apart", "chain"] = "together"


class Pretrained(Neural):
    learner: Literal["transformer"]
    reads: list[str] = Field([], max_length=0)  # It has its own tokenizer.
    base: str  # a BERT or RoBERTa model: its name on the Hugging Face hub, or its folder
    layers: int = Field(48, ge=1)  # the first so many are kept
    frozen: int = Field(0, ge=0)  # layers that are not tuned
    longest: int = Field(128, ge=4, le=512)  # pieces of a row that it learns from
    rate: float = Field(3e-5, gt=0)


Head = Annotated[Classic | Mean | Layered | Pretrained, Field(discriminator="learner")]


class Augmentation(Strict):
    """Each row gets copies, in which each word has these chances of a change."""

    copies: int = Field(1, ge=1, le=20)
    rows: Literal["all", "offensive"] = "all"
    noise: Share = 0
    misspellings: Share = 0
    synonyms: Share = 0


class Composition(Strict):
    about: str = ""
    language: Literal["es", "ca", "en"] = "es"  # of spaCy's tokens, stop words and tags
    outputs: list[str] | None = None  # besides the score; by default, all that the rows teach
    most: int | None = Field(None, ge=1)  # training rows of each source
    window: int = Field(256, ge=4, le=4096)
    seed: int = Field(0, ge=0, lt=1 << 31)
    prevalence: float | None = Field(None, gt=0, lt=1)  # by default, that of the validation rows
    # «tuned» has the best F-score on the validation rows; «own» is the last head's logit of 0.
    threshold: Literal["tuned", "own"] = "tuned"
    recall_weight: float = Field(1, gt=0)
    augment: Augmentation | None = None
    features: dict[Name, Features] = {}
    heads: dict[Name, Head] = Field(min_length=1)  # The last gives the outputs.

    def stacks(self, head: Head) -> bool:
        """Whether it learns from other heads, and so from the validation rows."""
        return not isinstance(head, Mean) and any(read in self.heads for read in head.reads)

    @model_validator(mode="after")
    def _reads_run_one_way(self) -> Self:
        if MARKER in [*self.features, *self.heads]:
            raise ValueError(f"the name {MARKER} is taken")
        earlier, has_topics = list[str](), not {*TOPICS, CONCERN}.isdisjoint(self.outputs or ())
        for name, head in self.heads.items():
            if name in self.features:
                raise ValueError(f"{name} names both a featuriser and a head")
            for read in head.reads:
                if read not in (known := [*self.features, *earlier]):
                    raise ValueError(f"the head {name} reads {read!r}. {suggest(read, known)}")
            of_features = [read for read in head.reads if read in self.features]
            if of_features and (len(head.reads) > 1 or isinstance(head, Mean)):
                wanted = "only heads" if isinstance(head, Mean) else "one featuriser, or only heads"
                raise ValueError(f"the head {name} must read {wanted}")
            if isinstance(head, Mean) and len(head.weights) not in (0, len(head.reads)):
                raise ValueError(f"the head {name} needs a weight for each head that it reads")
            if (
                isinstance(head, Mean)
                and head.classes
                and not all(self.heads[read].classes for read in head.reads)
            ):
                raise ValueError(f"the head {name} averages classes, so its heads need them too")
            if isinstance(head, Layered) and head.classes and head.outputs != "together":
                raise ValueError(f"the head {name} chooses a class, so its outputs go together")
            if isinstance(head, Layered) and has_topics and "rationale" in " ".join(head.layers):
                raise ValueError(f"the head {name} would show moderators the words of a topic")
            earlier.append(name)
        return self
