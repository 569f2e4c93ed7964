"""A recipe: what a model is made of and what it learns from."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tamiz.detect.detector import SHIPPED_MODELS
from tamiz.errors import TrainingError


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Group(_Strict):
    """A featuriser, and the logistic regression that reads it."""

    kind: str
    options: dict[str, Any] = {}
    c: float = Field(gt=0)


class Tree(_Strict):
    depth: int = Field(ge=1)
    smallest_leaf: float = Field(gt=0, le=0.5)  # as a share of the rows' weight
    rate: float = Field(ge=0, le=1)  # how much of the tree's correction is applied


class Source(_Strict):
    weight: float = Field(1.0, gt=0)  # of each row, in training
    share: float = Field(0.0, ge=0)  # of the messages that calibration takes a chat to have
    most: int | None = None  # training rows
    clean: bool = False  # unlabelled text that is presumed harmless
    enriched: bool = False  # written to be offensive far more often than real messages are


class Recipe(_Strict):
    window: int = Field(ge=4)
    folds: int = Field(ge=2)
    prevalence: float = Field(gt=0, lt=1)
    recall_weight: float = Field(gt=0)  # the beta of the F-score that the threshold maximises
    groups: dict[str, Group] = Field(min_length=1)
    tree: Tree
    corpora: dict[str, Source] = {}
    own_rows: Source = Source(weight=4, share=1)

    @classmethod
    def load(cls, recipe: str) -> "Recipe":
        shipped = {path.stem: path for path in (SHIPPED_MODELS / "recipes").glob("*.toml")}
        path = shipped.get(recipe, Path(recipe))
        try:
            return cls.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
        except OSError as error:
            raise TrainingError(
                f"There is no recipe {recipe!r}. Name a TOML file, or one of: {', '.join(shipped)}."
            ) from error
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise TrainingError(f"The recipe {path} is wrong. {'; '.join(faults)}.") from error
        except ValueError as error:
            raise TrainingError(f"The recipe {path} is not TOML: {error}.") from error
