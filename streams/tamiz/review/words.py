"""Searching cases by the beginnings of words, whatever their case and accents."""

import re
import unicodedata
from collections.abc import Iterable

from sqlalchemy import Connection, text

from tamiz.review.statements import is_sqlite

_MOST_SEARCHED = 16  # words
_SHORTEST_BEGINNING = 3  # letters; fewer must be a whole word
_LONG_WORD = re.compile(r"(?<![^ ])([^ ]{40})[^ ]+")
_SAFE_WORD, _MOST_CHARACTERS = 500, 120_000
_ORDERED_BY = 12  # letters and digits, which is what 63 bits hold


class _Plain(dict[int, str]):
    """For `str.translate`. It learns each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        if unicodedata.category(char) == "So" and unicodedata.normalize("NFKD", char) == char:
            plain = f" u{code:06x} "  # An emoji is a word.
        else:
            parts = unicodedata.normalize("NFKD", char).casefold().replace("·", "")
            seen = (c for c in parts if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
            plain = "".join(c if c.isalnum() else " " for c in seen)
        self[code] = plain
        return plain


_PLAIN = _Plain()
# For `bytes.translate`, which is much faster. 0 marks those that do not stay one such byte.
_PLAIN_LATIN = bytes(
    ord(char) if len(char := _PLAIN[code]) == 1 and ord(char) < 256 else 0 for code in range(256)
)


def plain(written: str) -> str:
    """Only letters, digits and spaces."""
    latin = written.encode("latin-1", "ignore").translate(_PLAIN_LATIN)
    is_whole = len(latin) == len(written) and 0 not in latin
    return latin.decode("latin-1") if is_whole else written.translate(_PLAIN)


def searchable(plain_texts: Iterable[str]) -> str:
    """PostgreSQL refuses a word of over 2,046 bytes, and a row's words of over a megabyte."""
    words = " ".join(plain_texts)[:_MOST_CHARACTERS]
    return _LONG_WORD.sub(r"\1", words) if len(words) > _SAFE_WORD else words


def order_of(plain_text: str) -> int:
    """A number that sorts as the text's first letters do."""
    letters = plain_text[: 4 * _ORDERED_BY].encode("ascii", "ignore").replace(b" ", b"")
    return int(letters[:_ORDERED_BY].ljust(_ORDERED_BY, b"0"), 36)


def found_by(connection: Connection, query: str) -> str:
    """The ids, between commas, of the cases that have every word. There may be a million."""
    words = list(dict.fromkeys(_LONG_WORD.sub(r"\1", plain(query)).split()))[:_MOST_SEARCHED]
    if not words:
        return ""
    if is_sqlite(connection):
        sql = "SELECT group_concat(rowid) FROM search WHERE search MATCH :words"
        wanted = " ".join(f'"{word}"' + "*" * (len(word) >= _SHORTEST_BEGINNING) for word in words)
    else:
        sql = (
            "SELECT string_agg(rowid::text, ',') FROM search WHERE words @@ CAST(:words AS tsquery)"
        )
        wanted = " & ".join(word + ":*" * (len(word) >= _SHORTEST_BEGINNING) for word in words)
    return connection.scalar(text(sql), {"words": wanted}) or ""
