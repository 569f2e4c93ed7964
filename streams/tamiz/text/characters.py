"""What each Unicode code point reads as: tables generated at training and kept in the bundle.

Keeping them there makes a verdict independent of the Unicode version of the Python that serves it.
"""

import re
import sys
import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tamiz.compiled import Ints

# A folded character is a code point with its kind in the bits above, so it compares as its kind.
CODE_POINT = (1 << 21) - 1
SPACE, NEWLINE, INVISIBLE, MARK, SIGN, PICTURE, DIGIT, LETTER, CAPITAL = range(0, 9 << 21, 1 << 21)
IRREGULAR = 1 << 30  # on a reading that is dropped, is several characters, or is the code point
LONGEST_READING = 3

_LOOK_ALIKES = {
    "a": "аАαΑɑᎪꓮª",
    "b": "вВьЬΒβᏴꓐ",
    "c": "сСϲϹᏟꓚ¢",
    "d": "ԁᎠꓓð",
    "e": "еЕєЄεΕɛᎬꓰ€",
    "f": "Ϝꓝ",
    "g": "ɡցԌᏀꓖ",
    "h": "нНһҺΗհᎻꓧ",
    "i": "іІιΙıɩӀꓲ",
    "j": "јЈϳᎫꓙ",
    "k": "кКκΚᏦꓗ",
    "l": "ӏᏞꓡ",
    "m": "мМΜᎷꓟ",
    "n": "пηΝոꓠ",
    "o": "оОοΟσօՕꓳº",
    "p": "рРρΡᏢꓑ",
    "q": "ԛԚǫ",
    "r": "гᎡꓣ",
    "s": "ѕЅᏚꓢ",
    "t": "тТτΤᎢꓔ",
    "u": "υμսՍꓴ",
    "v": "νѵѴᏙꓦ",
    "w": "ԝԜωѡꓪ",
    "x": "хХχΧꓫ",
    "y": "уУүҮγΥꓬ",
    "z": "ΖᏃꓜ",
    "ae": "æÆ",
    "oe": "œŒ",
    "'": "’‘´`ʼ",
    '"': "“”„«»",
    "·": "•∙⋅‧・",
    "-": "‐‑‒–—",
}
_PLAIN = {odd: plain for plain, odds in _LOOK_ALIKES.items() for odd in odds}
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_STYLED_LETTER = re.compile(
    r"(?:LATIN|REGIONAL INDICATOR SYMBOL) (?:SMALL |CAPITAL )*LETTER (?:SMALL CAPITAL )?"
    r"([A-Z])(?: WITH .*)?$"
)


def _reading(char: str) -> str:
    """Lower case and unadorned. ñ and ç stay: «año» must not become «ano»."""
    if char in _PLAIN:
        return _PLAIN[char]
    if char in "ñÑçÇ":
        return char.lower()
    if styled := _STYLED_LETTER.search(unicodedata.name(char, "")):
        return styled[1].lower() + ("·" if char in "ŀĿ" else "")
    bare = [part for part in unicodedata.normalize("NFKD", char) if not unicodedata.combining(part)]
    plain = "".join(_PLAIN.get(part, part.casefold()) for part in bare)
    usable = plain.isascii() and " " not in plain and char not in "™℠"
    return plain if usable and 0 < len(plain) <= LONGEST_READING else char.casefold()[0]


def _describe(char: str) -> tuple[int, str]:
    """A character's kind and its reading, which is empty when it reads as itself."""
    category = unicodedata.category(char)
    if char in "\n\r\v\f\x85\u2028\u2029":
        return NEWLINE, "\n"
    if category in ("Zs", "Cc") or char in _BLANKS:
        return SPACE, " "
    if category == "Cf":
        return INVISIBLE, ""
    if category in ("Mn", "Me") or ord(char) in _SKIN_TONES:
        return MARK, ""
    if category == "Cs":
        return PICTURE, "\ufffd"
    if category in ("Cn", "Co"):  # Mostly emoji newer than this Python.
        return PICTURE, ""
    reading = _reading(char)
    if reading[0].isalpha() or category == "Mc":
        kind = CAPITAL if char.isupper() else LETTER
    elif reading[0].isdigit():
        kind = DIGIT
    else:
        kind = PICTURE if category == "So" else SIGN
    return kind, "" if reading == char and ord(char) > 0xFF else reading


def _pack(kind: int, reading: str) -> list[int]:
    folded = [SIGN | ord(char) if char == "·" else kind | ord(char) for char in reading] or [kind]
    if len(reading) != 1:
        folded[0] |= IRREGULAR
    return folded + [0] * (LONGEST_READING - len(folded))


@cache
def character_tables() -> tuple[NDArray[np.uint16], Ints]:
    """For each code point a row number; for each row its folded characters, padded with zeros."""
    rows: dict[tuple[int, str], int] = {}
    row_of = [rows.setdefault(_describe(chr(c)), len(rows)) for c in range(sys.maxunicode + 1)]
    return np.array(row_of, np.uint16), np.array([_pack(*row) for row in rows], np.int32)
