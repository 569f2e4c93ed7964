"""Trying `[fields]` on a collection's newest documents. No text is shown."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from difflib import get_close_matches
from typing import Any

from tamiz.connectors.lookups import Lookups
from tamiz.connectors.mongo import Database
from tamiz.errors import SettingsError
from tamiz.events.mapping import FieldMapping
from tamiz.events.message import NO_TEXT, NOT_PUBLIC, UNKNOWN_VISIBILITY, Message, Skip
from tamiz.events.paths import Document
from tamiz.events.records import UnreadableError
from tamiz.events.values import read_time
from tamiz.ops.findings import FAILED, NOTE, OK, WARNING, Finding
from tamiz.settings import Fields, Settings
from tamiz.tables.encoding import to_json
from tamiz.telemetry.metrics import Tally

_SAMPLE, _MOST_SHOWN, _DEEPEST, _LONGEST_KIND = 500, 12, 3, 24
_READ = "would be sent"


def check_mapping(settings: Settings) -> Iterator[Finding]:
    with closing(Database(settings.mongo)) as database:
        newest = database.messages.find(sort=[("$natural", -1)], limit=_SAMPLE)
        if not (documents := database.retrying(lambda: newest.clone().to_list())):
            yield Finding(NOTE, f"{database.name} is empty, so they could not be tried.")
            return
        seen = {path: kind for document in documents for path, kind in _paths(document)}
        for name, lookup in settings.fields.lookups.items():
            other = database.retrying(database.on_primary(lookup.collection).find_one)
            seen |= _paths(other or {}, f"{name}.")
        try:
            mapping = FieldMapping(
                settings.fields, settings.privacy, Lookups(database, settings.fields)
            )
        except SettingsError as error:
            raise SettingsError(f"{error} {_listed(seen)}") from None
        yield from _findings(mapping, documents, seen)


def _findings(
    mapping: FieldMapping, documents: list[Document], seen: dict[str, type]
) -> Iterator[Finding]:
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

    fields_seen = _listed(seen)
    gravity = WARNING if messages else FAILED
    for reason, count in refusals.most_common(3):
        yield Finding(
            gravity, f"In {count}, {reason}. Check id and text under [fields]. {fields_seen}"
        )
    if not any(map(mapping.text_of, documents)) or tally.skipped[NO_TEXT] > len(messages):
        paths = " or ".join(mapping.paths.by_name["text"])
        yield Finding(gravity, f"Most have no {paths}. Set text under [fields]. {fields_seen}")
    for name, lookup in mapping.fields.lookups.items():
        # A preset's are right, and some are for rare documents.
        if not (mapping.fields.preset or any(map(mapping.getter(name), documents))):
            yield Finding(
                gravity,
                f"No document's {lookup.key} is the {lookup.match} of one in {lookup.collection}. "
                f"Check key and match under [fields.lookups.{name}]. {fields_seen}",
            )
    if unknown:
        values = ", ".join(
            f"{value} ({count})" for value, count in unknown.most_common(_MOST_SHOWN)
        )
        yield Finding(
            gravity,
            f"Some are skipped because {mapping.fields.visibility} is: {values}. List each "
            "value, written so, under [fields.visibility_values]."
            + f" For a missing one, check visibility or set visibility_if_missing. {fields_seen}"
            * ("missing" in unknown),
        )
    if not messages and tally.skipped[NOT_PUBLIC]:
        yield Finding(FAILED, "None is public. To read closed rooms, opt in under [privacy].")

    if messages:
        yield from _empty_fields(mapping.fields, messages, seen)
    if mapping.fields.id != "_id":
        yield Finding(
            WARNING,
            f"MongoDB reports a deletion by _id alone, so that of an older message will not name "
            f"its {mapping.fields.id}. Leave id under [fields] as _id if you can.",
        )


def _empty_fields(
    fields: Fields, messages: list[Message], seen: dict[str, type]
) -> Iterator[Finding]:
    """Those that moderators need, and those that every message should have if they are mapped."""
    named = [name for name in ("author_name", "chat_name") if name in fields.model_fields_set]
    for name in ("author", "chat", "sent_at", *named):
        values = (message.get(name) for message in messages)
        if all((read_time(value) if name == "sent_at" else value) is None for value in values):
            times = [path for path, kind in seen.items() if name == "sent_at" and kind is datetime]
            near = times or get_close_matches(str(getattr(fields, name)), seen, 1)
            hint = f"Is it {near[0]}?" if near else _listed(seen)
            yield Finding(WARNING, f"Flags would have no {name}. Set {name} under [fields]. {hint}")
    if all(message.get("community") is None for message in messages):
        yield Finding(
            WARNING,
            "Flags would have no community, so only admins would see them. Set community under "
            '[fields] or, for a single one, NAME = ["*"] under [fields.communities].',
        )


def _listed(seen: dict[str, type]) -> str:
    return f"They have: {', '.join(list(seen)[: 3 * _MOST_SHOWN])}."


def _kind_of_room(stored: Any) -> str:
    """Only a word is quoted: the setting may name the wrong field, such as the text."""
    if stored is None:
        return "missing"
    is_word = isinstance(stored, bool | int) or (isinstance(stored, str) and stored.isidentifier())
    return to_json(stored).decode()[:_LONGEST_KIND] if is_word else f"a {type(stored).__name__}"


def _paths(document: Document, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, type]]:
    for name, value in document.items():
        inner = value[0] if type(value) is list and value else value
        if type(inner) is dict and depth < _DEEPEST:
            yield from _paths(inner, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name, type(inner)
