"""What spaCy knows of a language: lemmas, stop words and abbreviations."""

from functools import cache
from typing import Any


def _spacy() -> Any:
    """Only when it is used: it takes seconds to import, and training on top of a model does not."""
    import spacy.util

    return spacy.util


@cache
def _table(language: str, name: str) -> dict[str, Any]:
    return dict(_spacy().load_language_data(_spacy().registry.lookups.get(language)[name]))


@cache
def forms_by_lemma(language: str) -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {}
    for form, lemmas in _table(language, "lemma_lookup").items():
        for lemma in [lemmas] if isinstance(lemmas, str) else lemmas:
            forms.setdefault(lemma, []).append(form)
    return forms


def dictionary(language: str) -> set[str]:
    """Every word that the lemma tables have."""
    by_part_of_speech = _table(language, "lemma_index")
    return set(_table(language, "lemma_lookup")).union(
        forms_by_lemma(language), *by_part_of_speech.values()
    )


def stop_words(language: str) -> set[str]:
    return set(_spacy().get_lang_class(language).Defaults.stop_words)


def abbreviations(language: str) -> set[str]:
    """Words such as «Sra» and «etc», whose full stop ends no sentence."""
    exceptions = _spacy().get_lang_class(language).Defaults.tokenizer_exceptions
    stems = {text[:-1] for text in exceptions if text.endswith(".")}
    return {stem for stem in stems if stem.isalpha() and len(stem) > 1}
