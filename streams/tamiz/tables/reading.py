"""Opening a user's file of messages, whatever its kind."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, tee
from pathlib import Path
from select import select
from typing import BinaryIO

from tamiz.errors import FileError
from tamiz.tables.delimited import read_delimited
from tamiz.tables.lines import UNDECODABLE, read_json_lines, read_text
from tamiz.tables.parquet import read_parquet
from tamiz.tables.table import Row, Table, Wanted, text_column
from tamiz.tables.workbook import read_workbook

FORMATS = ("jsonl", "csv", "tsv", "xlsx", "parquet", "txt")
STANDARD_INPUT = Path("-")
_BATCH_CHARACTERS, _ROW_OVERHEAD = 400_000, 200


@dataclass(frozen=True)
class InputFile:
    path: Path
    text_column: str | None = None
    format: str | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None

    @property
    def name(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else str(self.path)

    @contextmanager
    def open(self) -> Iterator[Table]:
        kind, wanted = self._kind(), text_column(self.text_column)
        try:
            file = sys.stdin.buffer if self.path == STANDARD_INPUT else self.path.open("rb")
        except OSError as error:
            raise FileError(f"Cannot open {self.path}: {error.strerror}.") from error
        with file:
            if kind in ("xlsx", "parquet") and not file.seekable():
                raise FileError(f"A {kind} file cannot be read from a pipe. Give its path.")
            if kind == "xlsx":
                yield read_workbook(file, wanted, self.sheet, self.name)
            elif kind == "parquet":
                yield read_parquet(file, wanted, self.name)
            else:
                yield self._read_text(file, kind, wanted)

    def batches(self, table: Table) -> Iterator[list[Row]]:
        """Rows in batches of bounded size. A pipe that falls silent ends a batch early."""
        batch, size = [], 0
        for row in table.rows:
            batch.append(row)
            size += len(row.text) + _ROW_OVERHEAD
            if size > _BATCH_CHARACTERS or self.is_silent():
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def is_silent(self) -> bool:
        """Whether reading on might have to wait."""
        return self._is_pipe and not select([sys.stdin], [], [], 0)[0]

    @cached_property
    def _is_pipe(self) -> bool:
        return self.path == STANDARD_INPUT and os.name == "posix" and not sys.stdin.seekable()

    def _kind(self) -> str | None:
        kind = (self.format or self.path.suffix).lower().removeprefix(".")
        kind = "jsonl" if kind in ("ndjson", "json") else kind
        if kind in FORMATS:
            return kind
        if self.path == STANDARD_INPUT and not kind:
            return None
        raise FileError(
            f"Cannot tell what kind of file {self.name} is. "
            f"Give it one of these suffixes, or pass one with --format: {', '.join(FORMATS)}."
        )

    def _read_text(self, file: BinaryIO, kind: str | None, wanted: Wanted) -> Table:
        size = os.fstat(file.fileno()).st_size if file.seekable() else 0

        def share_read() -> float | None:
            return (1.0 if file.closed else file.tell() / size) if size else None

        lines = self._lines(file)
        if kind is None:
            lines, ahead = tee(lines)
            kind = "jsonl" if next(filter(None, map(str.strip, ahead)), "")[:1] == "{" else "txt"
        elif kind == "txt" and not self.format:
            # Excel gives its tab-separated tables this suffix too.
            top = list(islice(lines, 1))
            lines, cells = chain(top, lines), "".join(top).split("\t")
            kind = "tsv" if cells[1:] and (wanted.given or wanted.among(cells)) else kind
        if kind == "txt":
            return Table("text", read_text(lines), share_read, ["text"])
        if kind == "jsonl":
            return Table(*read_json_lines(lines, wanted, self.name), share_read)
        columns, column, rows = read_delimited(lines, wanted, self.name)
        return Table(column, rows, share_read, columns)

    def _lines(self, file: BinaryIO) -> Iterator[str]:
        try:
            # A bad byte then spoils its own row and no other.
            text = io.TextIOWrapper(file, self.encoding, "surrogateescape", newline="")
            first = text.readline().removeprefix("\ufeff")  # which `--encoding utf-8` leaves
            if first.startswith(("\udcff\udcfe", "\udcfe\udcff")):
                raise UnicodeError  # Read on, and UTF-16 would pass for harmless text full of NULs.
            yield from chain([first] if first else [], text)
        except LookupError as error:
            raise FileError(f"{self.encoding!r} is no encoding. Try utf-8 or cp1252.") from error
        except UnicodeError as error:
            raise FileError(f"Cannot read {self.name}: {UNDECODABLE}.") from error
