"""Finding a community's own words in messages, through the disguises that the lexicon's may wear.

The words are grafted onto the model's trie for the length of one search. So they are read by the
model's own code, and one community's words never change what is found for another.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

import numpy as np

from tamiz.compiled import Ints, Longs
from tamiz.text.lexicon import (
    ALPHABET,
    EDGES,
    FIRST_CHILD,
    FIRST_LANGUAGE,
    GOES_ON,
    NODE_ENTRY,
    OFFENSIVE,
    OFTEN_MASKED,
    SOUGHT,
    SPELLING_END,
    SPELLING_START,
    TRAITS,
    TRAITS_BELOW,
    Lexicon,
)
from tamiz.text.normaliser import Normaliser
from tamiz.text.tokens import (
    CLASS,
    HASH,
    KNOWN,
    LINK,
    MENTION,
    NUMBER,
    ORIGIN_END,
    ORIGIN_START,
    Tokens,
)

_OF_A_LISTED_WORD = SOUGHT | OFFENSIVE | OFTEN_MASKED | -FIRST_LANGUAGE
_SHORTEST_GRAFT = 3  # Shorter words are found as written; their disguises would turn up by chance.
_LISTS_KEPT = 4_096
_HOST = re.compile(r"[\w-]+(\.[\w-]+)+(/\S*)?")  # which is also looked for inside links


class Match(NamedTuple):
    message: int
    first: int  # rows of the tokens' table
    past: int


class _Part(NamedTuple):
    key: int
    written: str  # of a number, link or mention, which all have one key; otherwise empty


class _Graft(NamedTuple):
    places: Longs  # of the nodes that change or are new
    nodes: Ints
    entries: Ints
    spellings: bytes
    phrases: dict[int, list[list[_Part]]]  # by the key of the first token


class WordFinder:
    """Safe across threads."""

    def __init__(self, normaliser: Normaliser) -> None:
        self._model, self._lock = normaliser, Lock()
        self._working = normaliser  # a copy with room for a graft, once one is needed
        self._graft_of = lru_cache(_LISTS_KEPT)(self._graft)

    def find(self, words: tuple[str, ...], texts: Sequence[str]) -> tuple[Tokens, list[Match]]:
        graft = self._graft_of(words)
        with self._lock:
            tokens = self._read_with(graft, texts)
        return tokens, list(_matches(graft.phrases, tokens, texts))

    def _read_with(self, graft: _Graft, texts: Sequence[str]) -> Tokens:
        if not graft.spellings:
            return self._model(texts)
        base = self._model.lexicon
        nodes, entries, spellings = self._with_room_for(graft)[1:4]
        entries[len(base.entries) :][: len(graft.entries)] = graft.entries
        spellings[len(base.spellings) :][: len(graft.spellings)] = list(graft.spellings)
        before, nodes[graft.places] = nodes[graft.places], graft.nodes
        try:
            return self._working(texts)
        finally:
            nodes[graft.places] = before

    def _with_room_for(self, graft: _Graft) -> Lexicon:
        base = self._model.lexicon
        needed = max(int(graft.places.max()) + 1 - len(base.nodes), len(graft.spellings))
        if len(self._working.lexicon.nodes) - len(base.nodes) < needed:
            nodes, entries = (np.pad(rows, [(0, 2 * needed), (0, 0)]) for rows in base[1:3])
            entries[len(base.entries) :, TRAITS] = GOES_ON  # so that none is made a ready word
            spellings = np.pad(base.spellings, (0, 2 * needed))
            roomy = base._replace(nodes=nodes, entries=entries, spellings=spellings)
            self._working = replace(self._model, lexicon=roomy)
            self._working([""])
        return self._working.lexicon

    def _graft(self, words: tuple[str, ...]) -> _Graft:
        base, tokens = self._model.lexicon, self._model(words)
        phrases: dict[int, list[list[_Part]]] = {}
        link = int(self._model(["https://example.org"]).table[0, HASH])
        for at, word in enumerate(words):
            rows = tokens.table[tokens.bounds[at] : tokens.bounds[at + 1]].tolist()
            if parts := [_Part(row[HASH], _written(row, word)) for row in rows]:
                phrases.setdefault(parts[0].key, []).append(parts)
            if _HOST.fullmatch(word):
                phrases.setdefault(link, []).append([_Part(link, word.casefold())])

        trie, entries, spellings = _Overlay(base.nodes), list[list[int]](), b""
        for form in sorted({form for at in range(len(words)) for form in tokens.words(at)}):
            if len(form) >= _SHORTEST_GRAFT and set(form) <= set(ALPHABET):
                node = trie.path_to(form)
                known = node[NODE_ENTRY]
                entry = base.entries[known].tolist() if known >= 0 else [0, KNOWN, 0, 0, 0]
                entry[TRAITS] = _OF_A_LISTED_WORD
                entry[SPELLING_START] = len(base.spellings) + len(spellings)
                entry[SPELLING_END] = entry[SPELLING_START] + len(form)
                node[NODE_ENTRY] = len(base.entries) + len(entries)
                entries.append(entry)
                spellings += form.encode("latin-1")
        places, nodes = np.array([*trie.rows], np.int64), np.array([*trie.rows.values()], np.int32)
        return _Graft(places, nodes, np.array(entries, np.int32), spellings, phrases)


class _Overlay:
    """The rows in which a trie with more words differs from its base."""

    def __init__(self, base: Ints) -> None:
        self._base, self._size = base, len(base)
        self.rows: dict[int, list[int]] = {}

    def path_to(self, word: str) -> list[int]:
        """The row of its last node, to be changed in place."""
        node = self._changing(0)
        for letter in word:
            bit = 1 << ALPHABET.index(letter)
            rank = (node[EDGES] & (bit - 1)).bit_count()
            if not node[EDGES] & bit:  # Children are consecutive, so they all move to the end.
                places = range(node[FIRST_CHILD], node[FIRST_CHILD] + node[EDGES].bit_count())
                children = [self.rows.pop(p, None) or self._base[p].tolist() for p in places]
                children.insert(rank, [0, 0, -1, 0])
                self.rows |= dict(enumerate(children, self._size))
                node[EDGES], node[FIRST_CHILD] = node[EDGES] | bit, self._size
                self._size += len(children)
            node = self._changing(node[FIRST_CHILD] + rank)
        return node

    def _changing(self, place: int) -> list[int]:
        if place not in self.rows:
            self.rows[place] = self._base[place].tolist()
        self.rows[place][TRAITS_BELOW] |= _OF_A_LISTED_WORD
        return self.rows[place]


def _written(row: list[int], text: str) -> str:
    is_symbol = row[CLASS] in (NUMBER, LINK, MENTION)
    return text[row[ORIGIN_START] : row[ORIGIN_END]].casefold() if is_symbol else ""


def _matches(
    phrases: dict[int, list[list[_Part]]], tokens: Tokens, texts: Sequence[str]
) -> Iterator[Match]:
    def fits(part: _Part, row: list[int], text: str) -> bool:
        if row[HASH] != part.key:
            return False
        written = _written(row, text)
        if row[CLASS] == LINK:
            return bool(re.search(rf"(?<![\w-]){re.escape(part.written)}(?![\w-])", written))
        return part.written == written

    firsts = np.flatnonzero(np.isin(tokens.table[:, HASH], list(phrases)))
    messages = np.searchsorted(tokens.bounds, firsts, "right") - 1
    for first, message in zip(firsts.tolist(), messages.tolist(), strict=True):
        for parts in phrases[tokens.table[first, HASH]]:
            past = first + len(parts)
            if past <= tokens.bounds[message + 1] and all(
                fits(part, row, texts[message])
                for part, row in zip(parts, tokens.table[first:past].tolist(), strict=True)
            ):
                yield Match(message, first, past)
