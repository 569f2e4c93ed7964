"""Reader for Excel workbooks."""

from collections.abc import Iterator
from itertools import compress, islice
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from tamiz.errors import FileError, suggest
from tamiz.tables.padding import padded_cells
from tamiz.tables.table import (
    HEADER_SEARCH_ROWS,
    Row,
    Table,
    Wanted,
    column_names,
    filled,
    find_header,
)

_FORMULA_ERROR = (
    "its text is a formula's error. Excel takes a message that starts with =, + or - for a "
    "formula; import the column as Text"
)


def read_workbook(file: IO[bytes], wanted: Wanted, sheet: str | None, source: str) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, CellError

    def unreadable(error: Exception) -> FileError:
        return FileError(f"{source} is no readable workbook ({error}). Save it again.")

    try:
        book = CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in book.sheet_names:
            raise FileError(f"{source} has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}")
        grids: dict[str, list[list[Any]]] = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except CalamineError as error:
        raise unreadable(error) from error

    headers = {name: find_header(grid[:HEADER_SEARCH_ROWS], wanted) for name, grid in grids.items()}
    having = [name for name, header in headers.items() if header is not None]
    if len(having) > 1:
        raise FileError(f"{source} has messages on sheets {having}. Name one with --sheet.")
    name = next(iter(having or grids))
    grid, header = grids[name], headers[name]
    if header is None:
        header = next((at for at, row in enumerate(grid) if filled(row) > 1), 0)
    try:
        for at, column, width in padded_cells(file, name):
            if at < len(grid) and column < len(grid[at]):
                grid[at][column] = _padded(grid[at][column], width)
    except (BadZipFile, KeyError, ParseError) as error:
        raise unreadable(error) from error
    names = column_names(grid[header] if grid else [])
    # A table need not start in column A, and a title may stand beside it.
    used = [any(row[at] != "" for row in islice(grid, header, None)) for at in range(len(names))]
    columns = list(compress(names, used))
    text = wanted.pick(columns, source)
    line = 0

    def rows() -> Iterator[Row]:
        nonlocal line
        for line, values in islice(enumerate(grid, 1), header + 1, None):
            if filled(values):
                cells = dict(zip(columns, map(_as_shown, compress(values, used)), strict=True))
                problem = _FORMULA_ERROR if isinstance(cells[text], CellError) else None
                cells |= {n: cell.value for n, cell in cells.items() if isinstance(cell, CellError)}
                yield Row(line, cells, str(cells[text]), problem)

    return Table(text, rows(), lambda: line / len(grid), columns)


def _as_shown(cell: Any) -> Any:
    """Excel stores 7 as 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _padded(cell: Any, width: int) -> Any:
    number = _as_shown(cell)
    return f"{number:0{width}}" if type(number) is int and number >= 0 else cell
