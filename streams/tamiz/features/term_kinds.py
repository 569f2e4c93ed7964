"""The kinds of term that a passage can be read as: «chars:3», «tags:2», «special» and so on."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from tamiz.errors import suggest
from tamiz.features.passages import Passage, Splitter, Word
from tamiz.features.spacy_words import stop_words
from tamiz.text.tokens import LINK, MENTION, NUMBER, PUNCTUATION

Found = tuple[list[str], list[int]]  # terms, and the token that each comes from

SUBWORDS, SUBWORDS_A_WORD = "subwords", 20  # enough for the whole of a word of nine letters

_NAME = re.compile(r"(\w+)(?::([1-9])(?:-([1-9]))?)?")
_SYMBOLS = {MENTION: "@", NUMBER: "0"}
_TELLING_TAGS = {
    ("VERB", "ADJ"),
    ("ADJ", "VERB"),
    ("NOUN", "ADJ"),
    ("ADJ", "NOUN"),
    ("PRON", "VERB"),
}


@dataclass(frozen=True)
class Reading:
    language: Literal["es", "ca", "en"] = "es"
    # The normaliser also undoes slang and disguises, and splits hashtags.
    splitter: Splitter = "spacy"
    keep_stop_words: bool = True
    keep_hashtags: bool = True  # or only their words that can offend

    def words(self, passage: Passage) -> Found:
        """With no links or punctuation, and a symbol for each mention and number."""
        stops = () if self.keep_stop_words else stop_words(self.language)
        tagged = set() if self.keep_hashtags else passage.in_hashtags()
        kept = [
            word
            for word in passage.words(self.splitter, self.language)
            if word.shape not in (LINK, PUNCTUATION)
            and word.text not in stops
            and (word.token not in tagged or passage.is_charged[word.token])
        ]
        return [_SYMBOLS.get(w.shape, w.text) for w in kept], [word.token for word in kept]


def expanded(names: Iterable[str]) -> list[str]:
    """«chars:3-4» becomes «chars:3» and «chars:4». Raises ValueError for a wrong name."""
    found = []
    for name in names:
        match = _NAME.fullmatch(name)
        kind, least, most = match.groups() if match else (name, None, None)
        if kind in _SIZED and least and least <= (most or least):
            found += [f"{kind}:{size}" for size in range(int(least), int(most or least) + 1)]
        elif kind in _PLAIN and not least:
            found.append(kind)
        else:
            known = [*(f"{kind}:2" for kind in _SIZED), *_PLAIN]
            raise ValueError(f"{name!r} is no kind of term. {suggest(name, known)}")
    return list(dict.fromkeys(found))


def needs_tags(name: str) -> bool:
    return name.startswith(("tags", "patterns"))


def terms_of(passage: Passage, names: Iterable[str], reading: Reading) -> list[Found]:
    source, found = _Source(passage, reading, reading.words(passage)), []
    for kind, _, size in (name.partition(":") for name in names):
        found.append(_SIZED[kind](source, int(size)) if size else _PLAIN[kind](source))
    return found


def subwords_of(word: str) -> list[str]:
    """The word between brackets, and then its runs of three and four characters."""
    word = f"<{word}>"
    runs = [
        word[at : at + size] for at in range(min(len(word) - 2, SUBWORDS_A_WORD)) for size in (3, 4)
    ]
    return list(dict.fromkeys([word, *runs]))[:SUBWORDS_A_WORD]


@dataclass(frozen=True)
class _Source:
    passage: Passage
    reading: Reading
    words: Found

    def chars(self, size: int) -> Found:
        words, tokens = self.words
        text = f" {' '.join(words)} "
        owners = [token for word, token in zip(words, tokens, strict=True) for _ in f" {word}"]
        runs = [text[at : at + size] for at in range(len(text) - size + 1)] if words else []
        return runs, (owners + owners[-1:])[size // 2 : size // 2 + len(runs)]

    def word_runs(self, size: int) -> Found:
        return _runs(self.words, size)

    def skips(self, skipped: int) -> Found:
        words, tokens = self.words
        pairs = list(map(" ".join, zip(words, words[skipped + 1 :], strict=False)))
        return pairs, tokens[: len(pairs)]

    def tags(self, size: int) -> Found:
        tagged = self._all(tagged=True)
        return _runs(([word.tag for word in tagged], [word.token for word in tagged]), size)

    def aggressive(self, size: int) -> Found:
        charged = self.passage.is_charged
        tokens = [token for token in range(len(charged)) if charged[token]]
        return _runs(([self.passage.normalised[token] for token in tokens], tokens), size)

    def function_words(self, size: int) -> Found:
        stops = stop_words(self.reading.language)
        return _runs(_found(word for word in self._all() if word.text in stops), size)

    def punctuation(self, size: int) -> Found:
        signs = (word for word in self._all() if word.shape == PUNCTUATION)
        return _runs(_found(signs), size)

    def patterns(self) -> Found:
        """Neighbours such as a noun and its adjective: their tags, and their words."""
        found = []
        for first, second in pairwise(self._all(tagged=True)):
            if (first.tag, second.tag) in _TELLING_TAGS:
                for text in (f"{first.tag} {second.tag}", f"{first.text} {second.text}"):
                    found.append(first._replace(text=text))
        return _found(found)

    def special(self) -> Found:
        text, charged = self.passage.text, self.passage.is_charged
        first = charged.index(True) if any(charged) else 0
        holds = {
            "capitals": 3 * sum(map(str.isupper, text)) > sum(map(str.isalpha, text)),
            "exclamations": text.count("!") >= 3,
            "an offensive word": any(charged),
            "three offensive words": sum(charged) >= 3,
        }
        return (found := [name for name in holds if holds[name]]), [first] * len(found)

    def subwords(self) -> Found:
        """The same number for each word, so that a network can tell where one ends."""
        words, tokens = self.words
        padded = ((subwords_of(w) + [""] * SUBWORDS_A_WORD)[:SUBWORDS_A_WORD] for w in words)
        owners = [token for token in tokens for _ in range(SUBWORDS_A_WORD)]
        return [term for terms in padded for term in terms], owners

    def _all(self, *, tagged: bool = False) -> list[Word]:
        return self.passage.words(self.reading.splitter, self.reading.language, tagged=tagged)


def _found(words: Iterable[Word]) -> Found:
    listed = list(words)
    return [word.text for word in listed], [word.token for word in listed]


def _runs(items: Found, size: int) -> Found:
    terms, tokens = items
    runs = list(map(" ".join, zip(*(terms[at:] for at in range(size)), strict=False)))
    return runs, tokens[: len(runs)]


_SIZED: dict[str, Callable[[_Source, int], Found]] = {
    "chars": _Source.chars,
    "words": _Source.word_runs,
    "skips": _Source.skips,
    "tags": _Source.tags,
    "aggressive": _Source.aggressive,
    "function": _Source.function_words,
    "punctuation": _Source.punctuation,
}
_PLAIN: dict[str, Callable[[_Source], Found]] = {
    "patterns": _Source.patterns,
    "special": _Source.special,
    SUBWORDS: _Source.subwords,
}
