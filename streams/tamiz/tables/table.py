"""What every reader returns, and how it finds columns."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tamiz.errors import FileError

HEADER_SEARCH_ROWS = 50


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]
    text: str = ""
    problem: str | None = None


@dataclass(frozen=True)
class Table:
    text_column: str
    rows: Iterator[Row]
    share_read: Callable[[], float | None]
    columns: Sequence[str] = ()  # as far as they are known before the rows are read


def plain(name: object) -> str:
    """Without case, accents or separators, so that «Texto_del Mensaje» is «texto del mensaje»."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    bare = "".join(c for c in unicodedata.normalize("NFKD", parted) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", bare.casefold()))


@dataclass(frozen=True)
class Wanted:
    """A column to find: by the name that the user gave, or else by the names it usually has."""

    role: str
    usual: frozenset[str]
    given: str | None = None

    def among(self, names: Iterable[str]) -> list[str]:
        listed = list(names)
        if self.given is not None:
            if self.given in listed:
                return [self.given]
            return [name for name in listed if plain(name) == plain(self.given)]
        for accepted in ({self.role}, self.usual):
            if found := [name for name in listed if self._is(name, accepted)]:
                return found
        return []

    def pick(self, names: Iterable[str], source: str) -> str:
        listed = list(names)
        found = self.among(listed)
        if len(found) == 1:
            return found[0]
        if found:
            cause = f"has several columns that could be the {self.role}"
        elif self.given is not None:
            cause = f"has no column {self.given!r}"
        else:
            cause = f"has no column that is named like a {self.role} column"
        shown = ", ".join(repr(name[:40]) for name in (found or listed)[:30]) or "none"
        raise FileError(
            f"{source} {cause} (found: {shown}). Name one with --{self.role}-column; "
            "a table needs a header row."
        )

    @staticmethod
    def _is(name: str, accepted: Iterable[str]) -> bool:
        words = set(plain(name).split()) - {"de", "del", "of", "the", "is", "es", "chat"}
        return bool(words) and words.issubset(accepted)


def text_column(given: str | None) -> Wanted:
    names = "text message msg comment content body tweet post sentence"
    names += " texto mensaje comentario contenido frase missatge comentari contingut"
    return Wanted("text", frozenset(names.split()), given)


def find_header(rows: Sequence[Sequence[Any]], wanted: Wanted) -> int | None:
    """Which row is the header.

    A title above it may name the text too, but it stands alone. So may a cell of data, such as a
    type of «text», but then a row as wide stands above it.
    """
    naming = [at for at, row in enumerate(rows) if wanted.among(map(str, row))]
    header = next(iter([at for at in naming if filled(rows[at]) > 1] or naming), None)
    if header is None or wanted.given:
        return header
    return header if all(2 * filled(row) <= filled(rows[header]) for row in rows[:header]) else None


def filled(cells: Sequence[Any]) -> int:
    return sum(1 for cell in cells if not isinstance(cell, str) or cell.strip())


def column_names(header: Sequence[Any]) -> list[str]:
    """The header's cells, with a name for any that is empty or repeated."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = str(cell).strip() or f"column_{number}"
        while name in names:
            name += f"_{number}"
        names[name] = None
    return list(names)
