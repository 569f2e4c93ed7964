"""Writing rows to a file of the suffix's kind. The file appears only once it is whole."""

import csv
import os
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from math import isfinite
from pathlib import Path
from typing import IO, Any, NamedTuple

from tamiz.errors import FileError
from tamiz.tables.encoding import as_text, to_json, well_formed

Batch = list[dict[str, Any]]

_EXCEL_ROWS, _EXCEL_CELL = 1_048_576, 32_767
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


class _LongInt:
    """Marks a column with an integer that a float would round."""


class Packed(NamedTuple):
    """A batch made ready for writing, which any process can do."""

    data: bytes  # lines of JSON or, for a flat file, pickled columns
    rows: int
    types: dict[str, set[type]]  # of each column of a flat file


def packed(batch: Batch, flat: bool) -> Packed:
    if not flat:
        return Packed(b"\n".join([*map(to_json, batch), b""]), len(batch), {})
    names = dict.fromkeys(name for keys in dict.fromkeys(map(tuple, batch)) for name in keys)
    by_column = {name: [row.get(name) for row in batch] for name in names}
    types = {name: _types(values) for name, values in by_column.items()}
    return Packed(pickle.dumps((len(batch), by_column)), len(batch), types)


def _types(values: list[Any]) -> set[type]:
    types = set(map(type, values)) - {type(None)}
    if int in types:
        bits = max(value.bit_length() for value in values if type(value) is int)
        types |= {str} if bits > 63 else {_LongInt} if bits > 53 else set()
    return types


def write_json_lines(file: IO[bytes], batches: Iterable[Packed]) -> None:
    for batch in batches:
        file.write(batch.data)
        file.flush()


def is_flat(path: Path) -> bool:
    """Whether the file holds plain cells, rather than nested values."""
    return path.suffix.lower() != ".jsonl"


def write_file(path: Path, batches: Iterable[Packed], columns: Sequence[str] = ()) -> None:
    """`columns` come first; any others follow in the order in which they turn up."""
    write = _FLAT_WRITERS.get(path.suffix.lower())
    if is_flat(path) and write is None:
        raise FileError(f"Cannot write {path}: end its name in .jsonl, {', '.join(_FLAT_WRITERS)}.")
    partial_path = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial_path.open("wb") as file:
            if write is None:
                write_json_lines(file, batches)
            else:
                with tempfile.TemporaryFile(dir=path.parent) as spool:
                    write(file, _Spooled(spool, batches, columns))
        partial_path.replace(path)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            partial_path.unlink()


class _Spooled:
    """Rows kept on disk until every column and its types are known, as a header needs."""

    def __init__(self, spool: IO[bytes], batches: Iterable[Packed], first: Sequence[str]) -> None:
        self._spool, self._batches = spool, 0
        self.rows = 0
        self.types: dict[str, set[type]] = {name: set() for name in first}
        for batch in batches:
            for name, types in batch.types.items():
                self.types.setdefault(name, set()).update(types)
            spool.write(batch.data)
            self._batches += 1
            self.rows += batch.rows

    def columns(self) -> Iterator[list[list[Any]]]:
        """For each batch, the values of every column."""
        self._spool.seek(0)
        for _ in range(self._batches):
            size, by_column = pickle.load(self._spool)
            yield [by_column.get(name) or [None] * size for name in self.types]


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        return well_formed(value)
    return "" if value is None else as_text(value)


def inert(value: Any) -> str:
    """A leading apostrophe stops a spreadsheet from running a message as a formula."""
    text = _cell_text(value)
    is_risky = isinstance(value, str) and _FORMULA.match(text) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_risky else text


def _write_delimited(separator: str, file: IO[bytes], table: _Spooled) -> None:
    # Excel takes the file for UTF-8 only if it starts with a byte-order mark.
    with open(file.fileno(), "w", encoding="utf-8-sig", newline="", closefd=False) as text:
        writer = csv.writer(text, delimiter=separator)
        writer.writerow(map(inert, table.types))
        for columns in table.columns():
            ready = (
                values if types <= {float, int} else map(inert, values)
                for values, types in zip(columns, table.types.values(), strict=True)
            )
            writer.writerows(zip(*ready, strict=True))


def _write_workbook(file: IO[bytes], table: _Spooled) -> None:
    import xlsxwriter

    if table.rows >= _EXCEL_ROWS:
        raise FileError(f"Excel cannot hold {table.rows:,} rows. Write .csv, .jsonl or .parquet.")
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        rows = (row for columns in table.columns() for row in zip(*columns, strict=True))
        for at, name in enumerate(table.types):
            sheet.write_string(0, at, _cell_text(name))
        for number, row in enumerate(rows, 1):
            for at, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(number, at, value)
                elif isinstance(value, int | float) and abs(value) < 1e15 and isfinite(value):
                    sheet.write_number(number, at, value)
                elif len(text := _cell_text(value)) > _EXCEL_CELL:
                    raise FileError(
                        f"Row {number} has a cell of {len(text):,} characters and Excel holds "
                        f"{_EXCEL_CELL:,}. Write .csv, .jsonl or .parquet."
                    )
                elif text:
                    sheet.write_string(number, at, text)


def _write_parquet(file: IO[bytes], table: _Spooled) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    native = {
        frozenset([bool]): pa.bool_(),
        frozenset([int]): pa.int64(),
        frozenset([int, _LongInt]): pa.int64(),
        frozenset([float]): pa.float64(),
        frozenset([int, float]): pa.float64(),
        frozenset([bytes]): pa.binary(),
        frozenset([date]): pa.date32(),
    }
    schema = pa.schema(
        (well_formed(name), native.get(frozenset(types), pa.string()))
        for name, types in table.types.items()
    )
    with pq.ParquetWriter(file, schema) as writer:
        for columns in table.columns():
            arrays = [
                [None if v is None else _cell_text(v) for v in values]
                if field.type == pa.string()
                else values
                for values, field in zip(columns, schema, strict=True)
            ]
            writer.write_batch(pa.record_batch(arrays, schema=schema))


_FLAT_WRITERS: dict[str, Callable[[IO[bytes], _Spooled], None]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
}
