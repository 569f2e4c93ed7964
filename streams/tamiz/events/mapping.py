"""From a platform's own documents to Messages, under the privacy rule."""

import re
from collections.abc import Callable, Iterable
from fnmatch import translate
from typing import Any

from tamiz.errors import SettingsError
from tamiz.events.message import (
    DESCRIPTIVE_FIELDS,
    NO_TEXT,
    NOT_PUBLIC,
    UNKNOWN_VISIBILITY,
    Message,
    Skip,
    deletion,
    fault,
)
from tamiz.events.paths import Document, value_at
from tamiz.events.records import UnreadableError
from tamiz.events.values import LONGEST_FIELD, as_string, from_extended
from tamiz.settings import Fields, Privacy, Rule, Stored

Getter = Callable[[Document], Any]
# Takes a lookup's name and a key, and gives the document that it finds.
LookUp = Callable[[str, Any], Document | None]

NO_PRIVACY_RULE = (
    "tamiz reads no document until it can tell the public ones. Under [fields], set visibility to "
    "the field that says so (TAMIZ_FIELDS__VISIBILITY) or, if every message is public, set "
    "all_public = true (TAMIZ_FIELDS__ALL_PUBLIC)."
)


def _listed(values: Any) -> list[Any]:
    return values if isinstance(values, list) else [] if values is None else [values]


class MappedPaths:
    """Which fields a mapping reads, of the message's own document and of those looked up."""

    def __init__(self, fields: Fields) -> None:
        self._lookups = fields.lookups
        names = "id", "text", "sent_at", "edited_at", "visibility", *DESCRIPTIVE_FIELDS
        self.by_name = {name: _listed(getattr(fields, name)) for name in names}
        naming = (
            path for name in ("chat", "community", "chat_name") for path in self.by_name[name]
        )
        self.naming_community = _listed(fields.community_by) or list(naming)
        ruled = [path for rule in fields.rules for path in (*rule.when, *rule.has)]
        self._all = [
            *(path for paths in self.by_name.values() for path in paths),
            *(lookup.key for lookup in fields.lookups.values()),
            *self.naming_community,
            *ruled,
        ]
        self.read, self.ruled = self.own(self._all), self.own(ruled)
        self.text = self.own(self.by_name["text"])
        self.privacy = self.own(self.by_name["visibility"])
        self.deleting = self.own(
            path for rule in fields.rules if rule.deleted for path in (*rule.when, *rule.has)
        )
        self.watched = [*self.text, *self.privacy, *self.ruled]

    def of_lookup(self, name: str) -> list[str]:
        return [path.partition(".")[2] for path in self._all if path.startswith(name + ".")]

    def own(self, paths: Iterable[str]) -> list[str]:
        """For a path into a looked-up document, the message's field that leads there."""
        found = []
        for path in paths:
            while lookup := self._lookups.get(path.partition(".")[0]):
                path = lookup.key
            found.append(path)
        return list(dict.fromkeys(found))


class FieldMapping:
    def __init__(
        self, fields: Fields, privacy: Privacy, look_up: LookUp = lambda name, key: None
    ) -> None:
        if not (fields.visibility or fields.all_public):
            raise SettingsError(NO_PRIVACY_RULE)
        self.fields, self.paths = fields, MappedPaths(fields)
        self._look_up, self._readable = look_up, privacy.readable
        self._texts = list(map(self.getter, self.paths.by_name["text"]))
        self._id = self.getter(fields.id)
        self.stored_visibility = self._first_of(self.paths.by_name["visibility"])
        described = {
            name: self.paths.by_name[name] for name in ("sent_at", "edited_at", *DESCRIPTIVE_FIELDS)
        }
        # Most are one field at the top, which needs no getter.
        at_the_top = {
            name: paths[0]
            for name, paths in described.items()
            if len(paths) == 1 and "." not in paths[0] and paths[0] not in fields.lookups
        }
        self._at_the_top = list(at_the_top.items())
        self._deeper = [
            (name, self._first_of(paths))
            for name, paths in described.items()
            if name not in at_the_top
        ]
        self._rules = [(rule, self._matcher(rule)) for rule in fields.rules]
        self._naming_community = list(map(self.getter, self.paths.naming_community))
        self._communities = [
            (community, re.compile("|".join(map(translate, patterns)) or "(?!)"))
            for community, patterns in fields.communities.items()
        ]
        # What each stored value means. None stands for a document that lacks the field.
        self._meanings: dict[Stored | None, str] = {
            stored: kind for kind, values in fields.visibility_values for stored in values
        }
        if if_missing := "public" if fields.all_public else fields.visibility_if_missing:
            self._meanings[None] = if_missing

    @property
    def readable_values(self) -> list[Stored | None]:
        """The stored values of the visibility field whose documents may be read."""
        return [stored for stored, kind in self._meanings.items() if kind in self._readable]

    def to_message(self, document: Document, may_be_empty: bool = False) -> Message | Skip:
        """Without its revision. Raises UnreadableError, though never for a private document."""
        if self._rules and (rule := self.rule_for(document)):
            return Skip(rule.skip) if rule.skip else self.deletion_of(document)
        stored = self.stored_visibility(document)
        is_plain = type(stored) is str
        visibility = self._meanings.get(stored) if is_plain else self._meaning(stored, document)
        if visibility not in self._readable:
            return NOT_PUBLIC if visibility else UNKNOWN_VISIBILITY
        text = self.text_of(document)
        if text == "" and not may_be_empty:
            return NO_TEXT
        identifier = self._id(document)
        if type(identifier) is not str and identifier is not None:
            identifier = as_string(identifier)
        if reason := fault(identifier, text):
            raise UnreadableError(reason)
        message = {"id": identifier, "text": text, "visibility": visibility}
        for name, field in self._at_the_top:
            if field in document:
                message[name] = document[field]
        for name, get in self._deeper:
            message[name] = get(document)
        if self._communities:
            message["community"] = self._community(document) or message.get("community")
        return message

    def deletion_of(self, document: Document) -> Message:
        identifier = self._id(document)
        return deletion_by_key(document.get("_id") if identifier is None else identifier)

    def rule_for(self, document: Document) -> Rule | None:
        return next((rule for rule, matches in self._rules if matches(document)), None)

    def text_of(self, document: Document) -> Any:
        """Its parts, a line each. If it has only parts that are not strings, the first of those."""
        if len(self._texts) == 1 and type(text := self._texts[0](document)) is str:
            return text
        parts = [part for get in self._texts for part in _listed(get(document)) if part]
        return "\n".join(part for part in parts if type(part) is str) or next(iter(parts), "")

    def getter(self, path: str) -> Getter:
        root, *rest = parts = path.split(".")
        if lookup := self.fields.lookups.get(root):
            key_of = self.getter(lookup.key)

            def looked_up(document: Document) -> Any:
                key = key_of(document)
                return None if key is None else value_at(self._look_up(root, key), rest)

            return looked_up
        if rest:
            return lambda document: value_at(document, parts)
        return lambda document: document.get(root)

    def _first_of(self, paths: list[str]) -> Getter:
        getters = list(map(self.getter, paths))
        if len(getters) == 1:
            return getters[0]

        def first(document: Document) -> Any:
            for get in getters:
                if (value := get(document)) is not None and value != "":
                    return value
            return None

        return first

    def _meaning(self, stored: Any, document: Document) -> str | None:
        if stored is None and self._lacks_its_room(document):
            return None
        try:
            return self._meanings.get(from_extended(stored))
        except TypeError:  # an array or a document
            return None

    def _lacks_its_room(self, document: Document) -> bool:
        """`visibility_if_missing` speaks of a room without the field, not of one that is gone."""
        root = (self.fields.visibility or "").partition(".")[0]
        return root in self.fields.lookups and self.getter(root)(document) is None

    def _matcher(self, rule: Rule) -> Callable[[Document], bool]:
        wanted = [(self.getter(path), _listed(values)) for path, values in rule.when.items()]
        present = list(map(self.getter, rule.has))

        def matches(document: Document) -> bool:
            for get, values in wanted:
                if from_extended(get(document)) not in values:
                    return False
            return all(get(document) is not None for get in present)

        return matches

    def _community(self, document: Document) -> str | None:
        for get in self._naming_community:
            if (value := get(document)) is not None:
                name = as_string(value)[:LONGEST_FIELD]
                for community, patterns in self._communities:
                    if patterns.match(name):
                        return community
        return None


def deletion_by_key(key: Any) -> Message:
    identifier = "" if key is None else as_string(key)
    if reason := fault(identifier, ""):
        raise UnreadableError(reason, may_be_private=True)
    return deletion(identifier, None)
