"""Readers for files with one record a line: JSON lines and plain text."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice, starmap
from typing import Any

import orjson

from tamiz.errors import FileError
from tamiz.tables.table import HEADER_SEARCH_ROWS, Row, Wanted

UNDECODABLE = (
    "it is not in the expected encoding. Save the file as UTF-8, or name its encoding: "
    "--encoding cp1252 for Excel's CSV, --encoding utf-16 for its Unicode text"
)
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*(\{|$)")
_PAST_64_BITS = re.compile(r"[:,\[]\s*-?\d{19}")


def is_undecodable(text: str) -> bool:
    """Whether text read with `surrogateescape` had bytes that its encoding does not allow."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def read_text(lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        text = line.rstrip("\r\n")
        yield Row(number, {"text": text}, text, UNDECODABLE if is_undecodable(text) else None)


def read_json_lines(lines: Iterator[str], wanted: Wanted, source: str) -> tuple[str, Iterator[Row]]:
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    opening = list(islice(numbered, 1))
    if opening and _ARRAY_OF_OBJECTS.match(opening[0][1]):
        raise FileError(
            f"{source} is one JSON array, and tamiz reads one object a line. "
            "Convert it, for example with: jq -c '.[]'"
        )
    parsed = starmap(_parse, chain(opening, numbered))
    first: list[Row] = []
    for row in islice(parsed, HEADER_SEARCH_ROWS):
        first.append(row)
        if wanted.among(row.cells):
            break
    keys = dict.fromkeys(key for row in first for key in row.cells)
    if all(row.problem for row in first):  # Then each row says what is wrong with it.
        column = wanted.given or wanted.role
    else:
        column = wanted.pick(keys, source)
    return column, (_with_text(row, column) for row in chain(first, parsed))


def _parse(number: int, line: str) -> Row:
    try:
        value = _loads(line)
    except (ValueError, RecursionError):
        problem = "it is not valid JSON; each line must be one whole JSON object"
        return Row(number, {}, problem=UNDECODABLE if is_undecodable(line) else problem)
    if isinstance(value, dict):
        return Row(number, value)
    return Row(number, {}, problem='it is not a JSON object, such as {"text": "hola"}')


def _loads(line: str) -> Any:
    # orjson would round a very long id, and refuses an escaped lone surrogate.
    if not _PAST_64_BITS.search(line):
        try:
            return orjson.loads(line)
        except orjson.JSONDecodeError:
            pass
    return json.loads(line.encode())


def _with_text(row: Row, column: str) -> Row:
    text = row.cells.get(column)
    if isinstance(text, str):
        return Row(row.line, row.cells, text)
    cause = "not a string" if column in row.cells else "missing"
    return row._replace(problem=row.problem or f"{column!r} is {cause}")
