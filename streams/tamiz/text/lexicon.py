"""The lexicons of all languages, merged and packed into arrays that kernels can read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tamiz.compiled import Codes, Ints, Longs, kernel
from tamiz.text.hashing import mix, slot
from tamiz.text.tokens import CHARGED, FITS_PHRASE, KNOWN, STARTS_PHRASE

ALPHABET = "abcdefghijklmnopqrstuvwxyzñç·"

# A letter's bit in a node's EDGES, by code point; 0 for a character outside the alphabet.
BIT_OF = np.zeros(256, np.int32)
BIT_OF[[ord(letter) for letter in ALPHABET]] = 1 << np.arange(len(ALPHABET))

# The letter that a leet character usually stands for, by code point.
PLAIN_LETTER = np.arange(256, dtype=np.int32)
PLAIN_LETTER[list(b"0134578@$!|")] = list(b"oieastbasii")

# Columns of `Lexicon.slots`. A key is in the first free row from its slot on; a free row has -1.
KEY, KEY_ENTRY = range(2)
# Columns of `Lexicon.nodes`. A node's children are consecutive, in the order of the alphabet.
EDGES, FIRST_CHILD, NODE_ENTRY, TRAITS_BELOW = range(4)
# Columns of `Lexicon.entries`. Slang for several words has a row for each, linked by GOES_ON.
ENTRY_CLASS, TOKEN_FLAGS, TRAITS, SPELLING_START, SPELLING_END = range(5)
# Bits of TRAITS. FIRST_LANGUAGE and those above say in which languages a joined word may hold it.
SOUGHT, ABBREVIATION, OFTEN_MASKED, OFFENSIVE, GOES_ON, FIRST_LANGUAGE = 1, 2, 4, 8, 16, 32

_SPACE = ord(" ")


@dataclass
class Entry:
    """A word or phrase, before it is packed."""

    rewrite: str | None = None
    word_class: int = 0
    traits: int = 0


class Lexicon(NamedTuple):
    slots: Longs  # hash table of words and phrases
    nodes: Ints  # trie of single words
    entries: Ints
    spellings: Codes
    growth: int  # normalised characters, spaces included, that one character can give

    @classmethod
    def pack(cls, entries: Mapping[str, Entry]) -> "Lexicon":
        """Pack forms that are written in the alphabet, with single spaces between words."""
        beginnings = {
            form[:cut] for form in entries for cut, char in enumerate(form) if char == " "
        }
        later_words = {word for form in entries for word in form.split()[1:]}
        row_of: dict[str, int] = {}
        rows, spellings, growth = list[tuple[int, ...]](), list[int](), 3
        for form in sorted(beginnings.union(entries)):
            row_of[form] = len(rows)
            entry = entries.get(form, Entry())
            parts = entry.rewrite.split() if entry.rewrite else [form]
            for left, part in zip(range(len(parts), 0, -1), parts, strict=True):
                meant, start = entries.get(part, Entry()), len(spellings)
                flags = KNOWN | CHARGED * bool(meant.word_class and meant.traits & SOUGHT)
                flags |= STARTS_PHRASE * (part in beginnings) | FITS_PHRASE * (part in later_words)
                spellings.extend([] if " " in part else map(ord, part))
                traits = entry.traits | GOES_ON * (left > 1)
                rows.append((meant.word_class, flags, traits, start, len(spellings)))
            growth = max(growth, len(entry.rewrite or form) // len(form) + 2)
        table = np.array(rows, np.int32).reshape(-1, 5)
        codes = np.array([ord(char) for form in row_of for char in form + " \0"], np.uint32)
        index = _index(codes, np.array([*row_of.values()], np.int32))
        return cls(index, _trie(row_of, table), table, np.array(spellings, np.uint8), growth)


def _trie(row_of: Mapping[str, int], entries: Ints) -> Ints:
    words = {form: number for form, number in row_of.items() if " " not in form}
    next_letters: dict[str, set[str]] = {}
    below: dict[str, int] = {}
    for word, number in words.items():
        for cut in range(len(word) + 1):
            below[word[:cut]] = below.get(word[:cut], 0) | int(entries[number, TRAITS])
            next_letters.setdefault(word[:cut], set()).update(word[cut : cut + 1])

    prefixes, nodes = [""], []
    for prefix in prefixes:  # Breadth first: the list grows as it is read.
        letters = sorted(next_letters.get(prefix, ()), key=ALPHABET.index)
        edges = sum(1 << ALPHABET.index(letter) for letter in letters)
        nodes.append((edges, len(prefixes), words.get(prefix, -1), below.get(prefix, 0)))
        prefixes.extend(prefix + letter for letter in letters)
    return np.array(nodes, np.int32)


@kernel
def _index(codes: Codes, entries: Ints) -> Longs:
    """`codes` has a space after each word and a zero after each form."""
    bits = int(np.log2(2 * len(entries) + 1)) + 1
    index = np.full((1 << bits, 2), -1, np.int64)
    form = key = word = 0
    for code in codes:
        if code == _SPACE:
            key, word = mix(key, word) if key else word, 0
        elif code:
            word = mix(word, code)
        else:
            row = slot(key, bits)
            while index[row, KEY_ENTRY] >= 0:
                row = (row + 1) % len(index)
            index[row, KEY], index[row, KEY_ENTRY] = key, entries[form]
            form, key = form + 1, 0
    return index
