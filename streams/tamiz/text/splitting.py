"""Folded characters to pieces: words, numbers, mentions, links and runs of one sign."""

import numpy as np

from tamiz.compiled import Ints, Longs, helper, stage
from tamiz.text.characters import CAPITAL, CODE_POINT, DIGIT, LETTER, NEWLINE, PICTURE, SIGN
from tamiz.text.hashing import mix
from tamiz.text.tokens import (
    COMMA,
    EMOJI,
    EXCLAMATION,
    LINK,
    MENTION,
    NUMBER,
    PUNCTUATION,
    QUESTION,
    QUOTE,
    STOP,
    WORD,
)

# Columns of a table of pieces. A piece's characters are folded[FIRST:PAST:STRIDE].
FIRST, PAST, STRIDE, SHAPE = range(4)
ENTRY = 4  # a word's hash, until the look-up turns it into a lexicon entry or -1
PIECE_COLUMNS = 5
LINE_BREAK = -1  # a shape that gives no token

_AT, _DOLLAR, _DOT, _UNDERSCORE, _MIDDLE_DOT = (SIGN | ord(sign) for sign in "@$._·")
_L = ord("l")
_HTTP, _HTTPS, _WWW = (np.array(list(start), np.int32) for start in (b"http:", b"https:", b"www."))
_SHAPE_OF_SIGN = np.full(128, PUNCTUATION, np.int64)
_SHAPE_OF_SIGN[list(b'.!?,;:"')] = STOP, EXCLAMATION, QUESTION, COMMA, COMMA, COMMA, QUOTE


@helper
def _starts_with(folded: Ints, at: int, start: Ints) -> bool:
    matched = 0
    while matched < len(start) and folded[at + matched] & CODE_POINT == start[matched]:
        matched += 1
    return matched == len(start)


@helper
def _is_lower(char: int) -> bool:
    return LETTER <= char < CAPITAL


@helper
def _handle_end(folded: Ints, at: int) -> int:
    """Where the user name or mail domain that starts here ends."""
    while (
        folded[at] >= DIGIT
        or folded[at] == _UNDERSCORE
        or (folded[at] == _DOT and folded[at + 1] >= DIGIT)
    ):
        at += 1
    return at


@helper
def _is_mail_domain(folded: Ints, first: int) -> bool:
    at = first
    while folded[at] >= DIGIT:
        at += 1
    return bool(at - first > 1 and folded[at] == _DOT and _is_lower(folded[at + 1]))


@helper
def _starts_camel_word(folded: Ints, first: int, at: int) -> bool:
    """True at each capital of «eresUnIdiota», and at none of «iDiOtA»."""
    if not (_is_lower(folded[at - 1]) and _is_lower(folded[at + 1])):
        return False
    return _is_lower(folded[at + 2]) or (at - 2 >= first and _is_lower(folded[at - 2]))


@helper
def _word(folded: Ints, first: int) -> tuple[int, int]:
    """The end and shape of the word, number or mail address that starts here."""
    at = first + 1
    while True:
        char = folded[at]
        if char >= CAPITAL and _starts_camel_word(folded, first, at):
            break
        if char == _AT and _is_mail_domain(folded, at + 1):
            return _handle_end(folded, at + 1), LINK
        if char == _MIDDLE_DOT:
            if not folded[at - 1] & CODE_POINT == folded[at + 1] & CODE_POINT == _L:
                break
        elif char < DIGIT and char != _AT and char != _DOLLAR:
            break
        at += 1

    # Several digits at an edge are a number (A55, 45s), unless other digits show it to be leet.
    letters_from, letters_to = first, at
    while letters_from < at and folded[letters_from] < LETTER:
        letters_from += 1
    if letters_from == at:
        return at, NUMBER
    while folded[letters_to - 1] < LETTER:
        letters_to -= 1
    for inner in range(letters_from, letters_to):
        if folded[inner] < LETTER:
            return at, WORD
    if letters_from - first > 1 and folded[first] >= DIGIT and letters_to == at:
        return letters_from, NUMBER
    if at - letters_to > 1 and folded[letters_to] >= DIGIT and letters_from == first:
        return letters_to, WORD
    return at, WORD


@helper
def _piece(folded: Ints, first: int) -> tuple[int, int]:
    char, at = folded[first], first + 1
    if char >= DIGIT:
        if not (
            _starts_with(folded, first, _HTTP)
            or _starts_with(folded, first, _HTTPS)
            or _starts_with(folded, first, _WWW)
        ):
            return _word(folded, first)
        while folded[at] >= SIGN:
            at += 1
        return at, LINK
    if char == _AT and folded[at] >= DIGIT:
        return _handle_end(folded, at), MENTION
    if char == _DOLLAR and folded[at] >= DIGIT:
        return _word(folded, first)
    while folded[at] == char:
        at += 1
    if char < SIGN:
        return at, LINE_BREAK
    if char >= PICTURE:
        return at, EMOJI
    return at, _SHAPE_OF_SIGN[char - SIGN] if char - SIGN < 128 else PUNCTUATION


@stage
def split(folded: Ints, folded_bounds: Ints) -> tuple[Longs, Ints]:
    """One row for each piece, and the bounds of each message's rows."""
    pieces = np.empty((len(folded), PIECE_COLUMNS), np.int64)
    bounds = np.zeros(len(folded_bounds), np.int32)
    size = at = 0
    for message in range(len(bounds) - 1):
        while at < folded_bounds[message + 1]:
            first, char = at, folded[np.uint32(at)]
            at += 1
            if char < NEWLINE:
                continue
            # Most pieces are plain words before a space, and need no closer look.
            key, shape = mix(0, char & CODE_POINT), WORD
            if char >= LETTER:
                while _is_lower(folded[np.uint32(at)]):
                    key = mix(key, folded[np.uint32(at)] & CODE_POINT)
                    at += 1
            if char < LETTER or folded[np.uint32(at)] >= SIGN:
                at, shape = _piece(folded, first)
                key = 0
                for letter in range(first, at if shape == WORD else first):
                    key = mix(key, folded[letter] & CODE_POINT)
            piece = pieces[np.uint32(size)]
            piece[FIRST], piece[PAST], piece[STRIDE] = first, at, 1
            piece[SHAPE], piece[ENTRY] = shape, key
            size += 1
        bounds[message + 1] = size
    return pieces[:size], bounds
