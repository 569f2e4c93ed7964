"""Compiling the lexicon files and spaCy's language data into a normaliser."""

import tomllib
from collections.abc import Iterable, Iterator, Set
from importlib import resources
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tamiz.detect.detector import Detector
from tamiz.errors import TrainingError, suggest
from tamiz.lab import language_data
from tamiz.lab.lexicon_files import LanguageFiles, languages
from tamiz.text.characters import character_tables
from tamiz.text.lexicon import (
    ABBREVIATION,
    ALPHABET,
    FIRST_LANGUAGE,
    OFFENSIVE,
    OFTEN_MASKED,
    SOUGHT,
    Entry,
    Lexicon,
)
from tamiz.text.normaliser import Normaliser
from tamiz.text.tokens import FLAGS, KNOWN, SHAPE_CLASSES

SHIPPED_LEXICONS = Path(str(resources.files("tamiz_lexicons")))
_BATCH = 2_000
_LETTERS = frozenset(ALPHABET + " ")


def shipped_normaliser() -> Normaliser:
    """Already compiled, and with the common and the innocent words of many corpora."""
    return Detector.load("fast").pipeline.normaliser


def build_normaliser(
    root: Path = SHIPPED_LEXICONS, common: Set[str] = frozenset(), innocent: Set[str] = frozenset()
) -> Normaliser:
    """Compile the lexicons.

    `common` words become known, which spares them the search and restores them when stretched.
    `innocent` words, like a dictionary's, are never taken for disguises.
    """
    files = languages(root)
    builder = _Builder(tomllib.loads((root / "classes.toml").read_text("utf-8")))
    for number, language in enumerate(files):
        builder.add_words(language, FIRST_LANGUAGE << number)
    for language in files:
        builder.add_rewrites(language)

    innocent = set(innocent).union(*(language.dictionary() for language in files))
    words = (word for word in innocent | common if word.replace("·", "").isalpha())
    disguises = set(_recognised(builder.normaliser(), words))
    for word in builder.spell((innocent & disguises) | (common - disguises)):
        builder.add(word)
    return builder.normaliser()


class _Builder:
    def __init__(self, described: dict[str, Any]) -> None:
        self._entries: dict[str, Entry] = {}
        self._classes = dict.fromkeys(SHAPE_CLASSES) | {
            name: about.get("label") for name, about in described.items()
        }
        self._traits = {
            name: SOUGHT | OFFENSIVE if about.get("label") else SOUGHT * about.get("sought", 0)
            for name, about in described.items()
        }
        self._bare = self.normaliser()

    def normaliser(self) -> Normaliser:
        return Normaliser(*character_tables(), Lexicon.pack(self._entries), self._classes)

    def spell(self, texts: Iterable[str]) -> list[str]:
        """The texts as the normaliser writes them, less any that fall outside the alphabet."""
        listed = list(texts)
        tokens = self._bare(listed)
        written = (" ".join(tokens.words(number)) for number in range(len(listed)))
        return [text for text in written if text and _LETTERS.issuperset(text)]

    def add(self, form: str, traits: int = 0) -> Entry:
        entry = self._entries.setdefault(form, Entry())
        entry.traits |= traits
        return entry

    def add_words(self, files: LanguageFiles, language: int) -> None:
        number_of = {name: number for number, name in enumerate(self._classes)}
        for name, written in files.entries():
            if name not in self._traits:
                raise TrainingError(
                    f"{files.folder}: {written!r} is under [{name}], which classes.toml lacks. "
                    + suggest(name, self._traits)
                )
            forms = files.forms(written)
            for form in self.spell(forms):
                entry = self.add(form, self._traits[name])
                entry.word_class = min(entry.word_class or len(number_of), number_of[name])
                for word in form.split():
                    self.add(word)
            # The halves of «you're» and «t'odio» are no words to join others with.
            for word in self.spell({w for form in forms for w in form.split() if w.isalpha()}):
                self.add(word, language)

        for word in self.spell(files.often_masked()):
            self.add(word, OFTEN_MASKED)
        for word in self.spell(filter(str.isalpha, language_data.stop_words(files.code))):
            self.add(word, language if len(word) > 2 else 0)
        for word in self.spell(language_data.abbreviations(files.code)):
            if word not in self._entries:
                self.add(word, ABBREVIATION)

    def add_rewrites(self, files: LanguageFiles) -> None:
        """Slang; and offensive words typed without their middle dot, or two typed as one."""
        for short, standard in files.slang():
            if len(pair := self.spell((short, standard))) == 2:
                entry = self.add(pair[0])
                if not entry.word_class:
                    entry.rewrite = pair[1]
                    entry.traits |= self._entries.get(pair[1], Entry()).traits & SOUGHT
        for form, entry in list(self._entries.items()):
            if entry.traits & OFFENSIVE and form.count(" ") < 2:
                typed = form.replace("·", "").replace(" ", "")
                self._entries.setdefault(typed, Entry(form, traits=SOUGHT))


def _recognised(normaliser: Normaliser, words: Iterable[str]) -> Iterator[str]:
    """The words that the normaliser would read as lexicon words."""
    remaining = iter(words)
    while batch := list(islice(remaining, _BATCH)):
        tokens = normaliser(batch)
        known = np.flatnonzero(tokens.table[:, FLAGS] & KNOWN)
        owners = np.searchsorted(tokens.bounds, known, side="right") - 1
        yield from (batch[owner] for owner in np.unique(owners))
