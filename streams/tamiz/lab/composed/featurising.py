"""Fitting a recipe's featurisers: their vocabularies, term weights and word vectors."""

import json
from collections import Counter
from dataclasses import asdict, replace

import numpy as np

from tamiz.detect.bundle import Step
from tamiz.errors import TrainingError
from tamiz.features.term_kinds import SUBWORDS, SUBWORDS_A_WORD, Reading, terms_of
from tamiz.features.vocabularies import FIRST_TERM, TERMS, VOCABULARY_FILE, Terms
from tamiz.lab.composed import vectors
from tamiz.lab.composed.borrowing import borrowed
from tamiz.lab.composed.inputs import Fitted, Inputs
from tamiz.lab.composed.material import Sheet
from tamiz.lab.composed.schema import FASTTEXT, MODEL, WORD2VEC, Composition, Features
from tamiz.lab.matrices import featuriser_of
from tamiz.lab.parts import Part

_WORDS = "words:1"


class NoTermsError(TrainingError):
    """Which a search passes over."""


def fit_featuriser(name: str, settings: Features, recipe: Composition, sheet: Sheet) -> Fitted:
    if settings.kind == TERMS:
        return _fit_terms(name, settings, recipe, sheet)
    if settings.kind == MODEL:
        return borrowed(name, settings.model, sheet)
    step = Step(name, settings.kind, options=settings.options)
    extract = featuriser_of(step, sheet.shelf.normaliser.classes)
    return Fitted(
        Part([step]), lambda rows: Inputs(extract(rows.tokens, rows.ranges), extract.columns)
    )


def _fit_terms(name: str, settings: Features, recipe: Composition, sheet: Sheet) -> Fitted:
    reading = Reading(
        recipe.language, settings.splitter, settings.keep_stop_words, settings.keep_hashtags
    )
    uses = {kind: Counter[str]() for kind in settings.terms}
    for passage in sheet.passages:
        for used, (terms, _) in zip(uses.values(), terms_of(passage, uses, reading), strict=True):
            used.update(dict.fromkeys(terms).keys())
    vocabulary = {
        kind: [term for term, n in used.most_common(settings.most) if term and n >= settings.fewest]
        for kind, used in uses.items()
    }
    if not any(vocabulary.values()):
        raise NoTermsError(
            f"The featuriser {name} found no term in {settings.fewest} messages. Give more rows, "
            "or lower its `fewest`."
        )

    table = None
    if settings.vectors:
        kind = SUBWORDS if SUBWORDS in vocabulary else _WORDS
        if kind not in vocabulary or (kind == SUBWORDS and settings.vectors != FASTTEXT):
            raise TrainingError(
                f"The featuriser {name} has vectors, so its terms need {_WORDS!r}, or "
                f"{SUBWORDS!r} with {FASTTEXT!r}."
            )
        if settings.vectors in (WORD2VEC, FASTTEXT):
            sentences = [reading.words(passage)[0] for passage in sheet.passages]
            found = vectors.learned(settings, sentences, vocabulary[kind], recipe.seed)
        else:
            found = vectors.from_file(settings.vectors, uses[kind])
            vocabulary[kind] = list(dict.fromkeys([*vocabulary[kind], *found]))
        listed = [term if k == kind else "" for k, terms in vocabulary.items() for term in terms]
        table = vectors.table_of([""] * FIRST_TERM + listed, found, recipe.seed)

    arrays = {}
    if settings.weighting.endswith("tfidf"):
        counts = [uses[kind][term] for kind, terms in vocabulary.items() for term in terms]
        documents = np.array([0] * FIRST_TERM + counts)
        arrays["idf"] = 1 + np.log((1 + len(sheet.passages)) / (1 + documents))
    content = json.dumps(vocabulary).encode()
    options = {"weighting": settings.weighting, "reading": asdict(reading)}
    terms_step = Terms(content, settings.weighting, asdict(reading), **arrays)
    entries = SUBWORDS_A_WORD if SUBWORDS in vocabulary else 1
    shape = Inputs(np.empty(0), terms_step.columns, terms_step.idf, table, entries)
    return Fitted(
        Part.of(Step(name, TERMS, options=options), {VOCABULARY_FILE: content}, **arrays),
        lambda rows: replace(shape, values=terms_step(rows.passages, rows.ranges[:, 0])),
    )
