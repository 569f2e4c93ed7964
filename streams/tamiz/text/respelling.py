"""Undoing disguises: stretched, leet, masked, spaced and joined spellings of lexicon words.

They are all one search of the lexicon's trie, which only words unknown to the lexicon go through.
"""

import numpy as np

from tamiz.compiled import Ints, Longs, helper, indices, large_helper, stage
from tamiz.text.characters import CODE_POINT, DIGIT, LETTER, SIGN
from tamiz.text.lexicon import (
    BIT_OF,
    EDGES,
    FIRST_CHILD,
    FIRST_LANGUAGE,
    NODE_ENTRY,
    OFFENSIVE,
    OFTEN_MASKED,
    PLAIN_LETTER,
    SOUGHT,
    TRAITS,
    TRAITS_BELOW,
)
from tamiz.text.splitting import ENTRY, FIRST, LINE_BREAK, PAST, PIECE_COLUMNS, SHAPE, STRIDE
from tamiz.text.tokens import EMOJI, LINK, MENTION, NUMBER, WORD

_STAR, _L, _MIDDLE_DOT = map(ord, "*l·")
_APOSTROPHE = SIGN | ord("'")

# The other letters that a character may hide, as bits.
_MAY_HIDE = np.zeros(256, np.int32)
for _char, _letters in {
    **{"1": "l", "|": "l", "!": "l", "6": "bg", "9": "g", "@": "o", "¡": "i", "+": "t"},
    **{"k": "c", "v": "bu", "b": "v", "z": "s", "y": "i", "l": "i"},
    "*": "abcdefghijklmnopqrstuvwxyzñç",
}.items():
    _MAY_HIDE[ord(_char)] = BIT_OF[list(map(ord, _letters))].sum()
_PLAIN_BIT = BIT_OF[PLAIN_LETTER]

_LONGEST_SEARCH = 64  # characters
_LONGEST_CHAIN = 24  # pieces
_SEARCH_STEPS = 24  # for each character, which keeps the time linear in the length of the text
_SHORTEST_HIDDEN = 4  # letters; shorter words turn up by chance
_LETTERS_A_WORD = 3  # the least, on average; any name can be spelled from shorter words
_MOST_DOUBLED = 2  # letters of a word that the quick check tries both ways
_SHORTEST_SPACED = 4  # letters in a row that are one word even if the lexicon lacks it

# A search wants one word with a given trait, or one of these.
_ANY_WORD, _SEVERAL_WORDS = 0, -1
_SWAPPED = 2  # in a search's state: one letter was read as another, which is allowed once

# The scratch table holds the candidate (a row a character), then the words found, then the stack.
_CHAR, _WHERE, _IS_SIGN, _MAY_END = range(4)
_FOUND = _LONGEST_SEARCH
_STACK = 2 * _LONGEST_SEARCH + 1
_STACK_SIZE = 2048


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
def _plain_bit(char: int) -> int:
    return int(_PLAIN_BIT[np.uint32(char)]) if char < 256 else 0


@large_helper
def _load(folded: Ints, first: int, past: int, stride: int, scratch: Longs) -> tuple[int, bool]:
    """Make these characters the candidate. Returns its size, and whether it is leet or stretched.

    The size is 0 for a candidate that is too long to be a word.
    """
    size = run = 0
    disguised = False
    for at in range(first, past, stride):
        char = folded[at] & CODE_POINT
        run = run + 1 if size and char == scratch[size - 1, _CHAR] else 1
        disguised |= run > 2 or (folded[at] < LETTER and char != _MIDDLE_DOT)
        if run <= 2 or char == _STAR:
            if size == _LONGEST_SEARCH:
                return 0, False
            size += 1
        scratch[size - 1, _CHAR] = char
        scratch[size - 1, _WHERE] = at
        scratch[size - 1, _IS_SIGN] = folded[at] < DIGIT
        scratch[size - 1, _MAY_END] = at + stride >= past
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
    return state & SOUGHT != 0 or left >= _SHORTEST_HIDDEN


@large_helper
def _search(nodes: Ints, entries: Ints, scratch: Longs, size: int, wanted: int) -> int:
    """Read the candidate as lexicon words, plainest reading first. Returns how many it found.

    Row _FOUND + i gets the entry of word i and the number of characters up to its end.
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
            scratch[_FOUND + words - 1, 0], scratch[_FOUND + words - 1, 1] = -node - 1, at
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
            shortest = _SHORTEST_HIDDEN if traits & OFFENSIVE else _SHORTEST_HIDDEN + 1
            sought = traits & SOUGHT if at - start >= shortest else 0
            after = state & (traits | SOUGHT) & ~_SWAPPED | sought
            if wanted == _SEVERAL_WORDS:
                may_end = _may_part(after, words + 1, size, at - start, size - at)
            else:
                may_end = scratch[at - 1, _MAY_END] != 0 and traits & wanted == wanted
            if may_end:
                top = _push(scratch, top, at, -entry - 1, after, words + 1, at)
        if at == size:
            continue

        char = scratch[at, _CHAR]
        is_filler = at > start and (char == scratch[at - 1, _CHAR] or scratch[at, _IS_SIGN] != 0)
        if is_filler and char != _STAR:
            top = _push(scratch, top, at + 1, node, state, words, start)
        if char >= 256:
            continue
        swap = _SWAPPED if BIT_OF[char] else 0
        is_long = size >= _SHORTEST_HIDDEN + (char == _L)
        if not swap or (wanted != _SEVERAL_WORDS and not state & swap and is_long):
            hidden = _MAY_HIDE[char] & nodes[node, EDGES]
            while hidden:
                other = _child(nodes, node, hidden & -hidden)
                top = _push(scratch, top, at + 1, other, state | swap, words, start)
                hidden &= hidden - 1
        child = _child(nodes, node, _plain_bit(char))
        if child:
            top = _push(scratch, top, at + 1, child, state, words, start)
    return 0


@helper
def _spaced_run(folded: Ints, pieces: Longs, piece: int, end: int) -> tuple[int, int]:
    """The end and stride of single characters set evenly apart, as in «p.u.t.a»; else (0, 0)."""
    first = last = int(pieces[piece, FIRST])
    count, stride, letters = 1, 0, int(folded[first] >= LETTER)
    for later in range(piece + 1, end):
        at = int(pieces[later, FIRST])
        if folded[at] == _APOSTROPHE or at - last > 4:
            break
        if pieces[later, SHAPE] >= EMOJI or pieces[later, SHAPE] == LINE_BREAK:
            if not stride or at - last != stride:
                continue
            if not _plain_bit(folded[at] & CODE_POINT):
                break
        if pieces[later, PAST] - at > 1 or (stride and at - last != stride):
            break
        if stride and folded[at - 1] != folded[last - 1]:
            break
        count, stride, last = count + 1, at - last, at
        letters += folded[at] >= LETTER
        if count - letters > _LONGEST_CHAIN:  # Or each of a row of figures would read the rest.
            break
    return (last + 1, stride) if count > 2 and letters > 1 else (0, 0)


@helper
def _load_chain(
    folded: Ints, pieces: Longs, piece: int, end: int, in_bold: bool, scratch: Longs
) -> tuple[int, int]:
    """Make a candidate of pieces with no space between them, as in «p*ta» and «im-be-cil».

    Returns its size, or 0, and the trait that a word needs to be read there.
    """
    last = piece
    while (
        last + 1 < min(end, piece + _LONGEST_CHAIN)
        and pieces[last + 1, FIRST] == pieces[last, PAST]
        and pieces[last + 1, PAST] - pieces[piece, FIRST] <= _LONGEST_SEARCH
        and pieces[last + 1, SHAPE] not in (LINE_BREAK, LINK)
        and max(pieces[last, SHAPE], pieces[last + 1, SHAPE]) != NUMBER  # «A55» was cut on purpose.
        and folded[pieces[last + 1, FIRST]] != _APOSTROPHE
    ):
        last += 1
    lone_sign = pieces[last, SHAPE] >= EMOJI and folded[pieces[last, FIRST]] != SIGN | _STAR
    if last == piece or (last == piece + 1 and lone_sign):
        return 0, SOUGHT
    size, _ = _load(folded, pieces[piece, FIRST], pieces[last, PAST], 1, scratch)
    current, ends, masked, digits = piece, False, 0, 0
    for row in range(size):
        while pieces[current, PAST] <= scratch[row, _WHERE]:
            current += 1
        stars = pieces[current, PAST] - pieces[current, FIRST]
        masks = scratch[row, _CHAR] == _STAR and not in_bold and (stars > 1 or row > 2)
        digits += DIGIT <= folded[scratch[row, _WHERE]] < LETTER
        scratch[row, _MAY_END] = (
            current > piece
            and 2 * digits <= row + 1  # With more, it is a part number or a reference.
            and scratch[row, _WHERE] + 1 == pieces[current, PAST]
            and (masks or not scratch[row, _IS_SIGN])
        )
        ends |= scratch[row, _MAY_END] != 0
        masked += scratch[row, _CHAR] == _STAR
    return size if ends else 0, OFTEN_MASKED if masked > 1 else SOUGHT


@helper
def _add(out: Longs, size: int, first: int, past: int, shape: int, stride: int, entry: int) -> int:
    piece = out[np.uint32(size)]
    piece[FIRST], piece[PAST], piece[SHAPE] = first, past, shape
    piece[STRIDE], piece[ENTRY] = stride, entry
    return size + 1


@helper
def _add_found(out: Longs, size: int, first: int, stride: int, scratch: Longs, words: int) -> int:
    for word in range(_FOUND, _FOUND + words):
        last = scratch[scratch[word, 1] - 1, _WHERE]
        size = _add(out, size, first, last + 1, WORD, stride, scratch[word, 0])
        first = last + stride
    return size


@helper
def _holds_sought(nodes: Ints, entries: Ints, scratch: Longs, size: int, skipped: int) -> bool:
    """Whether a sought word is written plainly inside, with a bit in `skipped` for each filler."""
    for start in range(size - _SHORTEST_HIDDEN + 1):
        node = 0
        for at in range(start, size):
            if at == start or not skipped >> at & 1:
                node = _child(nodes, node, _plain_bit(scratch[at, _CHAR]))
            if not (node and nodes[np.uint32(node), TRAITS_BELOW] & SOUGHT):
                break
            entry = nodes[node, NODE_ENTRY] if at - start + 1 >= _SHORTEST_HIDDEN else -1
            if entry >= 0 and entries[entry, TRAITS] & SOUGHT:
                return True
    return False


@helper
def _may_hold_sought(nodes: Ints, entries: Ints, scratch: Longs, size: int) -> bool:
    """Spares most plain words the search for several, which tries each short word at each place."""
    doubled = count = 0
    for at in range(1, size):
        if scratch[at, _CHAR] == scratch[at - 1, _CHAR]:
            doubled, count = doubled | 1 << at, count + 1
        if count > _MOST_DOUBLED or scratch[at, _IS_SIGN]:
            return True
    skipped = 0
    for _ in range(1 << count):  # Each doubled letter may be a filler or not.
        if _holds_sought(nodes, entries, scratch, size, skipped):
            return True
        skipped = (skipped - doubled) & doubled
    return False


@helper
def _undisguise(
    nodes: Ints, entries: Ints, folded: Ints, first: int, past: int, stride: int, scratch: Longs
) -> int:
    """Search for what a word that the lexicon lacks stands for. Returns the number of words."""
    size, disguised = _load(folded, first, past, stride, scratch)
    disguised |= stride > 1
    if size < _SHORTEST_HIDDEN and not disguised:
        return 0
    words = _search(nodes, entries, scratch, size, _ANY_WORD if disguised else SOUGHT)
    if words or size <= _SHORTEST_HIDDEN:
        return words
    if not (disguised or _may_hold_sought(nodes, entries, scratch, size)):
        return 0
    return _search(nodes, entries, scratch, size, _SEVERAL_WORDS)


@helper
def _among_short_words(
    nodes: Ints, entries: Ints, folded: Ints, first: int, past: int, scratch: Longs
) -> int:
    """Find a spaced word that runs into one-letter words, as in «a m o r o n y tú».

    Returns where it starts, or -1.
    """
    for before, after in ((0, 1), (1, 0), (1, 1), (0, 2)):
        size, _ = _load(folded, first + 2 * before, past - 2 * after, 2, scratch)
        if size >= _SHORTEST_HIDDEN and _search(nodes, entries, scratch, size, _ANY_WORD):
            return first + 2 * before
    return -1


@helper
def _read_mention(
    nodes: Ints, entries: Ints, folded: Ints, first: int, past: int, scratch: Longs
) -> int:
    """«@sshole» and «@idiota» name nobody. Returns 1 for those, else 0."""
    for start in (first, first + 1):
        size, _ = _load(folded, start, past, 1, scratch)
        if _search(nodes, entries, scratch, size, SOUGHT):
            return 1
    return 0


@stage
def respell(
    folded: Ints, pieces: Longs, piece_bounds: Ints, nodes: Ints, entries: Ints
) -> tuple[Longs, Ints]:
    """The pieces again, merged or cut where they hid lexicon words, and their new bounds."""
    out = np.empty((len(folded), PIECE_COLUMNS), np.int64)
    scratch = np.empty((_STACK + _STACK_SIZE, 5), np.int64)
    bounds = np.zeros(len(piece_bounds), np.int32)
    size = 0
    for message in range(len(bounds) - 1):
        end, read_to, in_bold = piece_bounds[message + 1] + 0, 0, False
        for piece in indices(piece_bounds[message], end):
            first, past = pieces[piece, FIRST], pieces[piece, PAST]
            shape, entry = pieces[piece, SHAPE], pieces[piece, ENTRY]
            if first < read_to:
                continue
            if entry >= 0 and past - first > 1 and folded[np.uint32(past)] < SIGN:  # most pieces
                size = _add(out, size, first, past, shape, 1, entry)
                continue
            stride, words = 1, 0
            if shape in (WORD, NUMBER):
                following = min(piece + 1, end - 1)
                after = pieces[following, PAST]
                is_single = after - pieces[following, FIRST] == 1
                if past - first == 1 and (is_single or pieces[following, SHAPE] != WORD):
                    run_past, run_stride = _spaced_run(folded, pieces, piece, end)
                    if run_past - first > (_SHORTEST_SPACED - 1) * run_stride:
                        past, shape, stride, entry = run_past, WORD, run_stride, -1
                    elif run_past:
                        length, _ = _load(folded, first, run_past, run_stride, scratch)
                        words = _search(nodes, entries, scratch, length, SOUGHT)
                        stride = run_stride if words else 1
                # Most words are followed by a space, or by one sign and then a space.
                goes_on = (
                    folded[after] >= SIGN or folded[past] >= DIGIT or folded[past] == SIGN | _STAR
                )
                if stride == 1 and folded[past] >= SIGN and goes_on:
                    length, trait = _load_chain(folded, pieces, piece, end, in_bold, scratch)
                    words = _search(nodes, entries, scratch, length, trait) if length else 0
                if entry < 0 and shape == WORD and not words:
                    words = _undisguise(nodes, entries, folded, first, past, stride, scratch)
                if stride == 2 and not words and folded[first + 1] < SIGN:
                    start = _among_short_words(nodes, entries, folded, first, past, scratch)
                    words = int(start == first)
                    if start > first:  # This letter is a word, and the next piece begins the run.
                        past, stride = pieces[piece, PAST], 1
                        shape, entry = pieces[piece, SHAPE], pieces[piece, ENTRY]
            elif shape == MENTION:
                words = _read_mention(nodes, entries, folded, first, past, scratch)
            elif folded[first] == SIGN | _STAR and folded[past] >= LETTER:
                in_bold = True

            if words:
                size = _add_found(out, size, first, stride, scratch, words)
            else:
                size = _add(out, size, first, past, shape, stride, entry)
            read_to = out[size - 1, PAST]
        bounds[message + 1] = size
    return out[:size], bounds
