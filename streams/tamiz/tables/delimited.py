"""Reader for CSV and TSV files as spreadsheets and people save them."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from tamiz.errors import FileError
from tamiz.tables.lines import UNDECODABLE, is_undecodable
from tamiz.tables.table import HEADER_SEARCH_ROWS, Row, Wanted, column_names, filled, find_header

_SEPARATORS = ",;\t|"
_LARGEST_CELL = 1 << 26


class _Record(NamedTuple):
    line: int
    cells: list[str]
    raw: str
    broken: bool = False


def read_delimited(
    lines: Iterator[str], wanted: Wanted, source: str
) -> tuple[list[str], str, Iterator[Row]]:
    """The columns, the text column and the rows. The separator is the one that finds the header."""
    csv.field_size_limit(_LARGEST_CELL)
    top = list(islice(lines, HEADER_SEARCH_ROWS))
    separator, header = _layout(top, wanted)
    if not header.cells:
        raise FileError(f"{source} is empty. Export it again, with a header row.")
    if is_undecodable("".join(top[: header.line])) or "\0" in header.raw:
        raise FileError(f"Cannot read {source}: {UNDECODABLE}.")
    columns = column_names(header.cells)
    text = wanted.pick(columns, source)
    records = (r for r in _records(chain(top, lines), separator) if r.line > header.line)
    if len(columns) == 1:
        return columns, text, (_only_cell(r, text) for r in records if r.raw.strip("\r\n"))
    rows = (_row(r, columns, text) for r in records if "".join(r.cells).strip())
    named = 1 + max(
        at for at, cell in enumerate(header.cells) if cell.strip() or columns[at] == text
    )
    if spare := columns[named:]:
        rows = (_without_empty(spare, row) for row in rows)
    return columns[:named], text, rows


def _without_empty(spare: list[str], row: Row) -> Row:
    """Excel ends each line with separators for any columns that were once used."""
    for name in spare:
        if not row.cells[name]:
            del row.cells[name]
    return row


def _layout(top: list[str], wanted: Wanted) -> tuple[str, _Record]:
    """The separator and the header. If no row names the text, the first of the widest rows."""
    candidates = []
    for separator in _SEPARATORS:
        records = [r for r in _records(iter(top), separator) if filled(r.cells)]
        found = find_header([record.cells for record in records], wanted)
        for record in records[:5] if found is None else [records[found]]:
            candidates.append(((found is not None, len(record.cells)), separator, record))
    _, separator, header = max(candidates, key=lambda c: c[0], default=(0, ",", _Record(0, [], "")))
    return separator, header


def _records(lines: Iterator[str], separator: str) -> Iterator[_Record]:
    """A record with broken quoting costs one line: reading starts again at the next."""
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    number = 1
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, strict=True):
                yield _Record(number, cells, "".join(taken))
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            # Tab-separated files often have no quoting at all, and then a quote is just text.
            cells = taken[0].rstrip("\r\n").split(separator)
            yield _Record(number, cells, taken[0], broken=separator != "\t")
            number += 1
            taken.clear()


def _may_be_several_rows(raw: str, width: int) -> bool:
    """Where a TSV has no quoting, two stray quotes look like one cell that holds whole rows."""
    lines = raw.strip("\r\n").split("\n")
    return len(lines) > 1 and all(line.count("\t") == width - 1 for line in lines if line.strip())


def _only_cell(record: _Record, column: str) -> Row:
    """With one column there is no separator, so a comma is part of the text."""
    text = record.cells[0] if len(record.cells) == 1 else record.raw.rstrip("\r\n")
    return Row(record.line, {column: text}, text, UNDECODABLE if is_undecodable(text) else None)


def _row(record: _Record, columns: list[str], text_column: str) -> Row:
    values, width = record.cells, len(columns)
    cells = dict(zip(columns, values, strict=False))
    problem = None
    if is_undecodable(record.raw):
        problem = UNDECODABLE
    elif record.broken:
        problem = "a quoted cell is not closed properly; a quote inside one is written twice"
    elif "\t" in record.raw and _may_be_several_rows(record.raw, width):
        problem = (
            "it is either one quoted cell of several lines or several rows with stray quotes; "
            "remove the quotes, or save the file as CSV"
        )
    elif len(values) < width or (len(values) > width and filled(values[width:])):
        problem = (
            f"the header has {width} cells and it has {len(values)}; "
            "give it a cell for each column, and double quotes round a text with the separator"
        )
    if len(values) < width:
        cells.update(dict.fromkeys(columns[len(values) :], ""))
    return Row(record.line, cells, cells[text_column], problem)
