"""Reading the lexicon files and inflecting their entries."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

from tamiz.errors import TrainingError, suggest
from tamiz.lab import language_data

_SPACY_PARADIGM = "v"


@dataclass(frozen=True)
class LanguageFiles:
    """One language's folder, named by its spaCy code."""

    folder: Path

    @property
    def code(self) -> str:
        return self.folder.name

    def entries(self) -> Iterator[tuple[str, str]]:
        """Each entry as written, after the name of its class."""
        for name in ("offensive.txt", "context.txt"):
            word_class = ""
            for line in self._lines(name):
                if line.startswith("["):
                    word_class = line.strip("[]")
                else:
                    yield from ((word_class, entry) for entry in _items(line))

    def slang(self) -> Iterator[tuple[str, str]]:
        """Each chat spelling, with the words that it stands for."""
        for line in self._lines("slang.txt"):
            short, equals, standard = line.partition("=")
            if not equals:
                raise TrainingError(
                    f"{self.folder / 'slang.txt'}: write {line!r} as 'short = standard words'."
                )
            yield from ((spelling, standard.strip()) for spelling in _items(short))

    def often_masked(self) -> list[str]:
        return [word for line in self._lines("masked.txt") for word in _items(line)]

    def forms(self, entry: str) -> list[str]:
        """Every spelling of an entry such as «hijo/a de puta|perra»."""
        slots = [
            [form for choice in word.split("|") for form in self._inflect(*choice.split("/", 1))]
            for word in entry.split()
        ]
        return [" ".join(words) for words in product(*slots)]

    def dictionary(self) -> set[str]:
        """spaCy's words, and the forms that the table `derived` of inflections.toml adds."""
        words = language_data.dictionary(self.code)
        derived = [
            word.removesuffix(ending) + other
            for ending, others in self._paradigms.get("derived", {}).items()
            for word in words
            if word.endswith(ending)
            for other in others
        ]
        return words.union(derived)

    def _inflect(self, lemma: str, paradigm: str = "") -> list[str]:
        if not paradigm:
            return [lemma]
        if paradigm == _SPACY_PARADIGM:
            return [lemma, *language_data.forms_by_lemma(self.code).get(lemma, ())]
        if paradigm not in self._paradigms:
            raise TrainingError(
                f"{self.folder}: {lemma}/{paradigm} names no table of inflections.toml. "
                + suggest(paradigm, self._paradigms)
            )
        rules = self._paradigms[paradigm]
        ending = max((key for key in rules if lemma.endswith(key)), key=len, default=None)
        if ending is None:
            raise TrainingError(f"{self.folder}: no ending of /{paradigm} fits {lemma!r}; add one.")
        return [lemma, *(lemma.removesuffix(ending) + other for other in rules[ending])]

    @cached_property
    def _paradigms(self) -> dict[str, dict[str, list[str]]]:
        return tomllib.loads((self.folder / "inflections.toml").read_text("utf-8"))

    def _lines(self, name: str) -> Iterator[str]:
        for line in (self.folder / name).read_text("utf-8-sig").splitlines():
            if content := line.partition("#")[0].strip():
                yield content


def languages(root: Path) -> list[LanguageFiles]:
    return [LanguageFiles(path.parent) for path in sorted(root.glob("*/offensive.txt"))]


def _items(line: str) -> list[str]:
    return [item.strip() for item in line.split(",") if item.strip()]
