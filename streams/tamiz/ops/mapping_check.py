"""Trying `[fields]` on a collection's newest documents. No text is shown."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from difflib import get_close_matches
from typing import Any

from tamiz.connectors.lookups import Lookups
from tamiz.connectors.mongo import Database
from tamiz.events.mapping import FieldMapping
from tamiz.events.message import NO_TEXT, NOT_PUBLIC, UNKNOWN_VISIBILITY, Skip
from tamiz.events.paths import Document
from tamiz.events.records import UnreadableError
from tamiz.events.values import as_string, read_time
from tamiz.ops.findings import FAILED, NOTE, OK, WARNING, Finding
from tamiz.settings import Settings
from tamiz.telemetry.metrics import Tally

_SAMPLE, _MOST_SHOWN, _DEEPEST, _LONGEST_KIND = 500, 12, 3, 24
_READ = "would be sent"


def check_mapping(settings: Settings) -> Iterator[Finding]:
    with closing(Database(settings.mongo)) as database:
        mapping = FieldMapping(
            settings.fields, settings.privacy, Lookups(database, settings.fields)
        )
        newest = database.messages.find(sort=[("$natural", -1)], limit=_SAMPLE)
        if documents := database.retrying(lambda: newest.clone().to_list()):
            yield from _findings(mapping, documents)
        else:
            yield Finding(NOTE, f"{database.name} is empty, so they could not be tried.")


def _findings(mapping: FieldMapping, documents: list[Document]) -> Iterator[Finding]:
    tally, refusals, unknown, messages = Tally(), Counter[str](), Counter[str](), []
    for document in documents:
        try:
            message = mapping.to_message(document)
        except UnreadableError as error:
            refusals[str(error)] += 1
            continue
        if isinstance(message, Skip):
            tally.skipped[message] += 1
        elif "text" in message:
            messages.append(message)
        if message is UNKNOWN_VISIBILITY:
            unknown[_kind_of_room(mapping.stored_visibility(document))] += 1
    tally.counts[_READ] = len(messages)
    yield Finding(OK if messages else FAILED, f"Of the newest {len(documents)} documents: {tally}.")

    seen = list(dict.fromkeys(path for document in documents for path in _paths(document)))
    fields_seen = f"They have: {', '.join(seen[: 3 * _MOST_SHOWN])}."
    gravity = WARNING if messages else FAILED
    for reason, count in refusals.most_common(3):
        yield Finding(
            gravity, f"In {count}, {reason}. Check id and text under [fields]. {fields_seen}"
        )
    if not any(map(mapping.text_of, documents)) or tally.skipped[NO_TEXT] > len(messages):
        paths = " or ".join(mapping.paths.by_name["text"])
        yield Finding(gravity, f"Most have no {paths}. Set text under [fields]. {fields_seen}")
    if unknown:
        values = ", ".join(
            f"{value} ({count})" for value, count in unknown.most_common(_MOST_SHOWN)
        )
        yield Finding(
            gravity,
            f"Some are skipped because {mapping.fields.visibility} is: {values}. List each "
            "value under [fields.visibility_values]; for a missing one, check visibility or set "
            f"visibility_if_missing. {fields_seen if 'missing' in unknown else ''}".strip(),
        )
    if not messages and tally.skipped[NOT_PUBLIC]:
        yield Finding(FAILED, "None is public. To read closed rooms, opt in under [privacy].")

    for name in ("author", "chat", "community", "sent_at") if messages else ():
        values_found = (
            read_time(m.get(name)) if name == "sent_at" else m.get(name) for m in messages
        )
        if all(value is None for value in values_found):
            near = get_close_matches(name, seen, 1)
            hint = f" Is it {near[0]}?" if near else ""
            yield Finding(WARNING, f"Flags would have no {name}. Set {name} under [fields].{hint}")
    if mapping.fields.id != "_id":
        yield Finding(
            WARNING,
            f"MongoDB reports a deletion by _id alone, so that of an older message will not name "
            f"its {mapping.fields.id}. Leave id under [fields] as _id if you can.",
        )


def _kind_of_room(stored: Any) -> str:
    """Only a word is quoted: the setting may name the wrong field, such as the text."""
    if stored is None:
        return "missing"
    is_word = isinstance(stored, bool | int) or (isinstance(stored, str) and stored.isidentifier())
    return as_string(stored)[:_LONGEST_KIND] if is_word else f"a {type(stored).__name__}"


def _paths(document: Document, prefix: str = "", depth: int = 1) -> Iterator[str]:
    for name, value in document.items():
        inner = value[0] if type(value) is list and value else value
        if type(inner) is dict and depth < _DEEPEST:
            yield from _paths(inner, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name
