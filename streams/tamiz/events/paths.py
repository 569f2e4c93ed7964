"""Dotted paths into documents, which pass through arrays as MongoDB's do."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Document = dict[str, Any]

_MOST_POSITIONS = 10_000


def value_at(value: Any, parts: Sequence[str]) -> Any:
    """None if there is none. Past an array, one list of what its documents have."""
    for depth, part in enumerate(parts):
        if type(value) is list:
            found = (value_at(item, parts[depth:]) for item in value if type(item) is dict)
            flat = (inner for item in found for inner in (item if type(item) is list else [item]))
            return [item for item in flat if item is not None] or None
        if type(value) is not dict:
            return None
        value = value.get(part)
    return value


def with_values(document: Document, values: Mapping[str, Any]) -> Document:
    """A copy with these paths set. They may name positions in arrays, as an update's do."""
    for path, value in values.items():
        document = _with_value(document, path.split("."), value)
    return document


def _with_value(container: Any, parts: Sequence[str], value: Any) -> Any:
    if not parts:
        return value
    name, rest = parts[0], parts[1:]
    if name.isdecimal() and type(container) is not dict and int(name) < _MOST_POSITIONS:
        items = list(container) if type(container) is list else []
        items += [None] * (int(name) + 1 - len(items))
        items[int(name)] = _with_value(items[int(name)], rest, value)
        return items
    fields = container if type(container) is dict else {}
    return fields | {name: _with_value(fields.get(name), rest, value)}


def touching(paths: Iterable[str]) -> re.Pattern[str]:
    """Matches the paths of an update that can change these: above, at or below them.

    MongoDB reads the pattern too.
    """

    def from_part(parts: Sequence[str]) -> str:
        deeper = from_part(parts[1:]) if parts[1:] else ""
        return re.escape(parts[0]) + rf"(?:\.\d+)*(?:$|\.{deeper})"

    return re.compile("|".join(f"^{from_part(path.split('.'))}" for path in paths) or "(?!)")


def outermost(paths: Iterable[str]) -> list[str]:
    """Without those that lie inside another, which a projection refuses."""
    given = set(paths)
    return sorted(p for p in given if not any(p.startswith(other + ".") for other in given))
