"""The models that tamiz is compared with."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import spacy
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer


@cache
def _spanish() -> Any:
    return spacy.blank("es")


def _without_stop_words(texts: Sequence[str]) -> list[str]:
    return [
        " ".join(token.lower_ for token in document if not (token.is_stop or token.is_punct))
        for document in _spanish().pipe(texts)
    ]


def _special(texts: Sequence[str]) -> np.ndarray:
    return np.array([[sum(map(str.isupper, t)) / (len(t) + 1), "!!" in t] for t in texts])


def thesis_recipe() -> Pipeline:
    """After Urrutia (2020): spaCy's tokens, character 3- and 5-grams, style, a regression."""
    ngrams = (CountVectorizer(analyzer="char", ngram_range=(n, n)) for n in (3, 5))
    characters = make_pipeline(FunctionTransformer(_without_stop_words), make_union(*ngrams))
    return make_pipeline(
        make_union(characters, FunctionTransformer(_special)),
        LogisticRegression(solver="liblinear", class_weight="balanced"),
    )


def tfidf_regression() -> Pipeline:
    return make_pipeline(
        make_union(
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        ),
        LogisticRegression(C=3, solver="liblinear", class_weight="balanced"),
    )
