"""Reading characters as lexicon words, through stretching, leet, masks and joining."""

import numpy as np

from tamiz.compiled import Ints, Longs, helper, large_helper, stage
from tamiz.text.characters import CODE_POINT, DIGIT, LETTER
from tamiz.text.lexicon import (
    BIT_OF,
    EDGES,
    FIRST_CHILD,
    FIRST_LANGUAGE,
    NODE_ENTRY,
    OFFENSIVE,
    PLAIN_LETTER,
    SOUGHT,
    TRAITS,
    TRAITS_BELOW,
)

STAR, _L, _MIDDLE_DOT = map(ord, "*l·")

# The other letters that a character may hide, as bits.
_MAY_HIDE = np.zeros(256, np.int32)
for _char, _letters in {
    **{"1": "l", "|": "l", "!": "l", "6": "bg", "9": "g", "@": "o", "¡": "i", "+": "t"},
    **{"k": "c", "v": "bu", "b": "v", "z": "s", "y": "i", "l": "i"},
    "*": "abcdefghijklmnopqrstuvwxyzñç",
}.items():
    _MAY_HIDE[ord(_char)] = BIT_OF[list(map(ord, _letters))].sum()
_PLAIN_BIT = BIT_OF[PLAIN_LETTER]

LONGEST_SEARCH = 64  # characters
_SEARCH_STEPS = 24  # for each character, which keeps the time linear in the length of the text
SHORTEST_HIDDEN = 4  # letters; shorter words turn up by chance
_LETTERS_A_WORD = 3  # the least, on average; any name can be spelled from shorter words
_MOST_DOUBLED = 2  # letters of a word that the quick check tries both ways

# A search wants one word with a given trait, or one of these.
ANY_WORD, _SEVERAL_WORDS = 0, -1
_SWAPPED = 2  # in a search's state: one letter was read as another, which is allowed once

# The scratch table holds the candidate (a row a character), then the words found, then the stack.
CHAR, WHERE, IS_SIGN, MAY_END = range(4)
FOUND = LONGEST_SEARCH
_STACK = 2 * LONGEST_SEARCH + 1
_STACK_SIZE = 2048


@stage
def new_scratch() -> Longs:
    return np.empty((_STACK + _STACK_SIZE, 5), np.int64)


@helper
def _child(nodes: Ints, node: int, bit: int) -> int:
    """The node that a letter leads to, or 0."""
    edges = int(nodes[np.uint32(node), EDGES])
    if not edges & bit:
        return 0
    before = edges & (bit - 1)
    before -= (before >> 1) & 0x55555555
    before = (before & 0x33333333) + ((before >> 2) & 0x33333333)
    count = ((((before + (before >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24) & 0xFF
    return int(nodes[np.uint32(node), FIRST_CHILD]) + count


@helper
def plain_bit(char: int) -> int:
    return int(_PLAIN_BIT[np.uint32(char)]) if char < 256 else 0


@large_helper
def load(folded: Ints, first: int, past: int, stride: int, scratch: Longs) -> tuple[int, bool]:
    """Make these characters the candidate. Returns its size, and whether it is leet or stretched.

    The size is 0 for a candidate that is too long to be a word.
    """
    size = run = 0
    disguised = False
    for at in range(first, past, stride):
        char = folded[at] & CODE_POINT
        run = run + 1 if size and char == scratch[size - 1, CHAR] else 1
        disguised |= run > 2 or (folded[at] < LETTER and char != _MIDDLE_DOT)
        if run <= 2 or char == STAR:
            if size == LONGEST_SEARCH:
                return 0, False
            size += 1
        scratch[size - 1, CHAR] = char
        scratch[size - 1, WHERE] = at
        scratch[size - 1, IS_SIGN] = folded[at] < DIGIT
        scratch[size - 1, MAY_END] = at + stride >= past
    return size, disguised


@helper
def _push(scratch: Longs, top: int, at: int, node: int, state: int, words: int, start: int) -> int:
    if top == len(scratch):
        return top
    row = scratch[np.uint32(top)]
    row[0], row[1], row[2], row[3], row[4] = at, node, state, words, start
    return top + 1


@helper
def _may_part(state: int, words: int, size: int, length: int, left: int) -> bool:
    """Whether a joined word may be cut after a word of this length, with `left` letters to go."""
    if state & -FIRST_LANGUAGE == 0 or words * _LETTERS_A_WORD > size + 1:
        return False
    if left == 0:
        return state & SOUGHT != 0 and length > 1
    return state & SOUGHT != 0 or left >= SHORTEST_HIDDEN


@large_helper
def search(nodes: Ints, entries: Ints, scratch: Longs, size: int, wanted: int) -> int:
    """Read the candidate as lexicon words, plainest reading first. Returns how many it found.

    Row FOUND + i gets the entry of word i and the number of characters up to its end.
    """
    # A state has the languages that all its words share, and SOUGHT once one of them is.
    top = _push(scratch, _STACK, 0, 0, -FIRST_LANGUAGE, 0, 0)
    for _ in range(_SEARCH_STEPS * size):
        if top == _STACK:
            break
        top -= 1
        row = scratch[np.uint32(top)]
        at, node, state, words, start = row[0], row[1], row[2], row[3], row[4]
        if node < 0:  # A word ends here.
            scratch[FOUND + words - 1, 0], scratch[FOUND + words - 1, 1] = -node - 1, at
            if wanted != _SEVERAL_WORDS or at == size:
                return int(words)
            top = _push(scratch, top, at, 0, state, words, start)
            continue
        if wanted > 0 and not nodes[node, TRAITS_BELOW] & wanted:
            continue
        if wanted < 0 and not nodes[node, TRAITS_BELOW] & state & -FIRST_LANGUAGE:
            continue

        entry = nodes[node, NODE_ENTRY]
        if entry >= 0:
            traits = entries[entry, TRAITS]
            shortest = SHORTEST_HIDDEN if traits & OFFENSIVE else SHORTEST_HIDDEN + 1
            sought = traits & SOUGHT if at - start >= shortest else 0
            after = state & (traits | SOUGHT) & ~_SWAPPED | sought
            if wanted == _SEVERAL_WORDS:
                may_end = _may_part(after, words + 1, size, at - start, size - at)
            else:
                may_end = scratch[at - 1, MAY_END] != 0 and traits & wanted == wanted
            if may_end:
                top = _push(scratch, top, at, -entry - 1, after, words + 1, at)
        if at == size:
            continue

        char = scratch[at, CHAR]
        is_filler = at > start and (char == scratch[at - 1, CHAR] or scratch[at, IS_SIGN] != 0)
        if is_filler and char != STAR:
            top = _push(scratch, top, at + 1, node, state, words, start)
        if char >= 256:
            continue
        swap = _SWAPPED if BIT_OF[char] else 0
        is_long = size >= SHORTEST_HIDDEN + (char == _L)
        if not swap or (wanted != _SEVERAL_WORDS and not state & swap and is_long):
            hidden = _MAY_HIDE[char] & nodes[node, EDGES]
            while hidden:
                other = _child(nodes, node, hidden & -hidden)
                top = _push(scratch, top, at + 1, other, state | swap, words, start)
                hidden &= hidden - 1
        child = _child(nodes, node, plain_bit(char))
        if child:
            top = _push(scratch, top, at + 1, child, state, words, start)
    return 0


@helper
def _holds_sought(nodes: Ints, entries: Ints, scratch: Longs, size: int, skipped: int) -> bool:
    """Whether a sought word is written plainly inside, with a bit in `skipped` for each filler."""
    for start in range(size - SHORTEST_HIDDEN + 1):
        node = 0
        for at in range(start, size):
            if at == start or not skipped >> at & 1:
                node = _child(nodes, node, plain_bit(scratch[at, CHAR]))
            if not (node and nodes[np.uint32(node), TRAITS_BELOW] & SOUGHT):
                break
            entry = nodes[node, NODE_ENTRY] if at - start + 1 >= SHORTEST_HIDDEN else -1
            if entry >= 0 and entries[entry, TRAITS] & SOUGHT:
                return True
    return False


@helper
def _may_hold_sought(nodes: Ints, entries: Ints, scratch: Longs, size: int) -> bool:
    """Spares most plain words the search for several, which tries each short word at each place."""
    doubled = count = 0
    for at in range(1, size):
        if scratch[at, CHAR] == scratch[at - 1, CHAR]:
            doubled, count = doubled | 1 << at, count + 1
        if count > _MOST_DOUBLED or scratch[at, IS_SIGN]:
            return True
    skipped = 0
    for _ in range(1 << count):  # Each doubled letter may be a filler or not.
        if _holds_sought(nodes, entries, scratch, size, skipped):
            return True
        skipped = (skipped - doubled) & doubled
    return False


@helper
def undisguise(
    nodes: Ints, entries: Ints, folded: Ints, first: int, past: int, stride: int, scratch: Longs
) -> int:
    """Search for what a word that the lexicon lacks stands for. Returns the number of words."""
    size, disguised = load(folded, first, past, stride, scratch)
    disguised |= stride > 1
    if size < SHORTEST_HIDDEN and not disguised:
        return 0
    words = search(nodes, entries, scratch, size, ANY_WORD if disguised else SOUGHT)
    if words or size <= SHORTEST_HIDDEN:
        return words
    if not (disguised or _may_hold_sought(nodes, entries, scratch, size)):
        return 0
    return search(nodes, entries, scratch, size, _SEVERAL_WORDS)
