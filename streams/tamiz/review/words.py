"""Searching cases by the beginnings of words, whatever their case and accents."""

import re
import unicodedata
from collections.abc import Iterable

from sqlalchemy import Connection, text

from tamiz.review.store import is_sqlite

_MOST_SEARCHED = 16  # words
_SHORTEST_BEGINNING = 3  # letters; fewer must be a whole word
_WORD = re.compile(r"([^\W_]{1,40})[^\W_]*")
_UNORDERED = re.compile(r"[^a-z0-9]+")
_ORDERED_BY = 12  # letters and digits, which is what 63 bits hold


class _Plain(dict[int, str]):
    """For `str.translate`. It learns each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        if unicodedata.category(char) == "So" and unicodedata.normalize("NFKD", char) == char:
            plain = f" u{code:06x} "  # An emoji is a word.
        else:
            parts = unicodedata.normalize("NFKD", char).casefold().replace("·", "")
            plain = "".join(c for c in parts if unicodedata.category(c) not in ("Mn", "Me", "Cf"))
        self[code] = plain
        return plain


_PLAIN = _Plain()


def plain(written: str) -> str:
    return written.lower() if written.isascii() else written.translate(_PLAIN)


def searchable(plain_texts: Iterable[str]) -> str:
    return " ".join(_WORD.findall(" ".join(plain_texts)))


def order_of(plain_text: str) -> int:
    """A number that sorts as the text's first letters do."""
    letters = _UNORDERED.sub("", plain_text[: 4 * _ORDERED_BY])[:_ORDERED_BY]
    return int(letters.ljust(_ORDERED_BY, "0"), 36)


def found_by(connection: Connection, query: str) -> str:
    """The ids, between commas, of the cases that have every word. There may be a million."""
    words = list(dict.fromkeys(searchable([plain(query)]).split()))[:_MOST_SEARCHED]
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
