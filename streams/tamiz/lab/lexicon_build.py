"""Compiling the lexicon files and spaCy's language data into a normaliser."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

import tamiz_lexicons
from tamiz.errors import TrainingError, suggest
from tamiz.lab import language_data
from tamiz.lab.lexicon_files import LanguageFiles, languages
from tamiz.text.characters import character_tables
from tamiz.text.lexicon import ABBREVIATION, ALPHABET, FIRST_LANGUAGE, OFTEN_MASKED, SOUGHT, Entry, Lexicon
from tamiz.text.normaliser import Normaliser
from tamiz.text.tokens import FLAGS, KNOWN, SHAPE_CLASSES

SHIPPED_LEXICONS = Path(tamiz_lexicons.__file__).parent
_BATCH = 20_000
_COMMON_WORDS = 30_000
_WORD = re.compile(r"[^\W\d_]+")
_LETTERS = frozenset(ALPHABET + " ")


def build_normaliser(
    root: Path = SHIPPED_LEXICONS, texts: Iterable[str] = (), clean: Iterable[str] = ()
) -> Normaliser:
    """Compile the lexicons.

    The words of `clean` texts, like a dictionary's, are never taken for disguises. The common
    words of `texts` become known, which spares them the search and restores them when stretched.
    """
    described: dict[str, Any] = tomllib.loads((root / "classes.toml").read_text("utf-8"))
    classes = dict.fromkeys(SHAPE_CLASSES) | {name: c.get("label") for name, c in described.items()}
    sought = {name for name, c in described.items() if c.get("label") or c.get("sought")}
    entries: dict[str, Entry] = {}

    def normaliser() -> Normaliser:
        return Normaliser(*character_tables(), Lexicon.pack(entries), classes)

    bare = normaliser()
    files = languages(root)
    for number, language in enumerate(files):
        _add_words(entries, language, FIRST_LANGUAGE << number, bare, sought)
    for number, language in enumerate(files):
        _add_rewrites(entries, language, FIRST_LANGUAGE << number, bare)

    innocent = set(_words(clean)).union(*(language_data.dictionary(f.code) for f in files))
    common = {word for word, _ in Counter(_words(texts)).most_common(_COMMON_WORDS)}
    disguises = set(_recognised(normaliser(), filter(str.isalpha, innocent | common)))
    for word in _spellings(bare, (innocent & disguises) | (common - disguises)):
        entries.setdefault(word, Entry())
    return normaliser()


def _words(texts: Iterable[str]) -> Iterator[str]:
    return (word for text in texts for word in _WORD.findall(text.lower()))


def _spellings(bare: Normaliser, texts: Iterable[str]) -> list[str]:
    """The texts as the normaliser writes them, less any that fall outside the trie's alphabet."""
    listed = list(texts)
    tokens = bare(listed)
    written = (" ".join(tokens.words(number)) for number in range(len(listed)))
    return [text for text in written if text and _LETTERS.issuperset(text)]


def _add_words(
    entries: dict[str, Entry], files: LanguageFiles, language: int, bare: Normaliser, sought: set[str]
) -> None:
    def add(form: str, traits: int) -> Entry:
        entry = entries.setdefault(form, Entry())
        entry.traits |= traits
        return entry

    names = list(bare.classes)
    for name, written in files.entries():
        if name not in names[len(SHAPE_CLASSES) :]:
            raise TrainingError(
                f"{files.folder}: {written!r} is under [{name}], which classes.toml lacks. "
                + suggest(name, names[len(SHAPE_CLASSES) :])
            )
        for form in _spellings(bare, files.forms(written)):
            for word in form.split():
                add(word, language)
            entry = add(form, language | (SOUGHT if name in sought else 0))
            entry.word_class = min(entry.word_class or len(names), names.index(name))
    for word in _spellings(bare, files.often_masked()):
        add(word, language | OFTEN_MASKED)
    for word in _spellings(bare, filter(str.isalpha, language_data.stop_words(files.code))):
        add(word, language)
    for word in _spellings(bare, language_data.abbreviations(files.code)):
        if word not in entries:
            add(word, ABBREVIATION)


def _add_rewrites(
    entries: dict[str, Entry], files: LanguageFiles, language: int, bare: Normaliser
) -> None:
    """Slang, words typed without their middle dot, and short phrases typed as one word."""
    for short, standard in files.slang():
        if len(pair := _spellings(bare, (short, standard))) == 2:
            traits = entries[pair[1]].traits & SOUGHT if pair[1] in entries else 0
            if pair[0] not in entries or not entries[pair[0]].word_class:
                entries[pair[0]] = Entry(pair[1], traits=traits | language)
    for form, entry in list(entries.items()):
        if entry.traits & language and entry.traits & SOUGHT and form.count(" ") < 2:
            typed = form.replace("·", "").replace(" ", "")
            entries.setdefault(typed, Entry(entry.rewrite or form, traits=SOUGHT | language))


def _recognised(normaliser: Normaliser, words: Iterable[str]) -> Iterator[str]:
    """The words that the normaliser would read as lexicon words."""
    remaining = iter(words)
    while batch := list(islice(remaining, _BATCH)):
        tokens = normaliser(batch)
        known = np.flatnonzero(tokens.table[:, FLAGS] & KNOWN)
        owners = np.searchsorted(tokens.bounds, known, side="right") - 1
        yield from (batch[owner] for owner in np.unique(owners))
