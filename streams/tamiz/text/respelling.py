"""Finding the pieces that may be a disguised word, and putting the word in their place.

Only words that the lexicon lacks, and pieces that are spaced or chained, are searched for.
"""

import numpy as np

from tamiz.compiled import Ints, Longs, helper, indices, stage
from tamiz.text.characters import CODE_POINT, DIGIT, LETTER, SIGN
from tamiz.text.lexicon import OFTEN_MASKED, SOUGHT
from tamiz.text.splitting import ENTRY, FIRST, LINE_BREAK, PAST, PIECE_COLUMNS, SHAPE, STRIDE
from tamiz.text.tokens import EMOJI, LINK, MENTION, NUMBER, WORD
from tamiz.text.trie_search import (
    ANY_WORD,
    CHAR,
    FOUND,
    IS_SIGN,
    LONGEST_SEARCH,
    MAY_END,
    SHORTEST_HIDDEN,
    STAR,
    WHERE,
    load,
    new_scratch,
    plain_bit,
    search,
    undisguise,
)

_APOSTROPHE = SIGN | ord("'")

_LONGEST_CHAIN = 24  # pieces
_SHORTEST_SPACED = 4  # letters in a row that are one word even if the lexicon lacks it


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
            if not plain_bit(folded[at] & CODE_POINT):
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
        and pieces[last + 1, PAST] - pieces[piece, FIRST] <= LONGEST_SEARCH
        and pieces[last + 1, SHAPE] not in (LINE_BREAK, LINK)
        and max(pieces[last, SHAPE], pieces[last + 1, SHAPE]) != NUMBER  # «A55» was cut on purpose.
        and folded[pieces[last + 1, FIRST]] != _APOSTROPHE
    ):
        last += 1
    lone_sign = pieces[last, SHAPE] >= EMOJI and folded[pieces[last, FIRST]] != SIGN | STAR
    if last == piece or (last == piece + 1 and lone_sign):
        return 0, SOUGHT
    size, _ = load(folded, pieces[piece, FIRST], pieces[last, PAST], 1, scratch)
    current, ends, masked, digits = piece, False, 0, 0
    for row in range(size):
        while pieces[current, PAST] <= scratch[row, WHERE]:
            current += 1
        stars = pieces[current, PAST] - pieces[current, FIRST]
        masks = scratch[row, CHAR] == STAR and not in_bold and (stars > 1 or row > 2)
        digits += DIGIT <= folded[scratch[row, WHERE]] < LETTER
        scratch[row, MAY_END] = (
            current > piece
            and 2 * digits <= row + 1  # With more, it is a part number or a reference.
            and scratch[row, WHERE] + 1 == pieces[current, PAST]
            and (masks or not scratch[row, IS_SIGN])
        )
        ends |= scratch[row, MAY_END] != 0
        masked += scratch[row, CHAR] == STAR
    return size if ends else 0, OFTEN_MASKED if masked > 1 else SOUGHT


@helper
def _add(out: Longs, size: int, first: int, past: int, shape: int, stride: int, entry: int) -> int:
    piece = out[np.uint32(size)]
    piece[FIRST], piece[PAST], piece[SHAPE] = first, past, shape
    piece[STRIDE], piece[ENTRY] = stride, entry
    return size + 1


@helper
def _add_found(out: Longs, size: int, first: int, stride: int, scratch: Longs, words: int) -> int:
    for word in range(FOUND, FOUND + words):
        last = scratch[scratch[word, 1] - 1, WHERE]
        size = _add(out, size, first, last + 1, WORD, stride, scratch[word, 0])
        first = last + stride
    return size


@helper
def _among_short_words(
    nodes: Ints, entries: Ints, folded: Ints, first: int, past: int, scratch: Longs
) -> int:
    """Find a spaced word that runs into one-letter words, as in «a m o r o n y tú».

    Returns where it starts, or -1.
    """
    for before, after in ((0, 1), (1, 0), (1, 1), (0, 2)):
        size, _ = load(folded, first + 2 * before, past - 2 * after, 2, scratch)
        if size >= SHORTEST_HIDDEN and search(nodes, entries, scratch, size, ANY_WORD):
            return first + 2 * before
    return -1


@helper
def _read_mention(
    nodes: Ints, entries: Ints, folded: Ints, first: int, past: int, scratch: Longs
) -> int:
    """«@sshole» and «@idiota» name nobody. Returns 1 for those, else 0."""
    for start in (first, first + 1):
        size, _ = load(folded, start, past, 1, scratch)
        if search(nodes, entries, scratch, size, SOUGHT):
            return 1
    return 0


@stage
def respell(
    folded: Ints, pieces: Longs, piece_bounds: Ints, nodes: Ints, entries: Ints
) -> tuple[Longs, Ints]:
    """The pieces again, merged or cut where they hid lexicon words, and their new bounds."""
    out = np.empty((len(folded), PIECE_COLUMNS), np.int64)
    scratch = new_scratch()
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
                        length, _ = load(folded, first, run_past, run_stride, scratch)
                        words = search(nodes, entries, scratch, length, SOUGHT)
                        stride = run_stride if words else 1
                # Most words are followed by a space, or by one sign and then a space.
                goes_on = (
                    folded[after] >= SIGN or folded[past] >= DIGIT or folded[past] == SIGN | STAR
                )
                if stride == 1 and folded[past] >= SIGN and goes_on:
                    length, trait = _load_chain(folded, pieces, piece, end, in_bold, scratch)
                    words = search(nodes, entries, scratch, length, trait) if length else 0
                if entry < 0 and shape == WORD and not words:
                    words = undisguise(nodes, entries, folded, first, past, stride, scratch)
                if stride == 2 and not words and folded[first + 1] < SIGN:
                    start = _among_short_words(nodes, entries, folded, first, past, scratch)
                    words = int(start == first)
                    if start > first:  # This letter is a word, and the next piece begins the run.
                        past, stride = pieces[piece, PAST], 1
                        shape, entry = pieces[piece, SHAPE], pieces[piece, ENTRY]
            elif shape == MENTION:
                words = _read_mention(nodes, entries, folded, first, past, scratch)
            elif folded[first] == SIGN | STAR and folded[past] >= LETTER:
                in_bold = True

            if words:
                size = _add_found(out, size, first, stride, scratch, words)
            else:
                size = _add(out, size, first, past, shape, stride, entry)
            read_to = out[size - 1, PAST]
        bounds[message + 1] = size
    return out[:size], bounds
