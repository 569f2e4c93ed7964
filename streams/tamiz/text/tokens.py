"""Normalised text, as the arrays that every later step reads."""

from typing import NamedTuple

from tamiz.compiled import Codes, Ints, Longs

# Columns of `Tokens.table`.
START, END = 0, 1  # in `Tokens.chars`
ORIGIN_START, ORIGIN_END = 2, 3  # code points of the original message
CLASS = 4
HASH = 5
LOUDNESS = 6  # the length of a word in capitals, or of a run of one sign
FLAGS = 7
TOKEN_COLUMNS = 8

# Bits of the FLAGS column.
ENDS_SENTENCE = 1
CONTINUES_PHRASE = 2
KNOWN = 4  # the lexicon has this word
CHARGED = 8  # it is in a word or phrase that offends, or can
STARTS_PHRASE, FITS_PHRASE = 16, 32  # some phrase has it as its first word; as a later one

# Classes that come from a token's shape. The lexicons' classes are numbered after them.
SHAPE_CLASSES = (
    "word",
    "mention",
    "link",
    "number",
    "emoji",
    "stop",
    "exclamation",
    "question",
    "comma",
    "quote",
    "punctuation",
)
WORD, MENTION, LINK, NUMBER, EMOJI, STOP, EXCLAMATION, QUESTION, COMMA, QUOTE, PUNCTUATION = range(
    len(SHAPE_CLASSES)
)


class Tokens(NamedTuple):
    """The tokens of a batch of messages."""

    chars: Codes  # every token, with one space on each side
    table: Longs  # one row a token
    bounds: Ints  # message i has the rows bounds[i]:bounds[i + 1]

    def words(self, message: int) -> list[str]:
        return self.between(self.bounds[message], self.bounds[message + 1])

    def between(self, first: int, past: int) -> list[str]:
        if first == past:
            return []
        chars = self.chars[self.table[first, START] : self.table[past - 1, END]]
        return chars.tobytes().decode("utf-32-le", "replace").split(" ")
