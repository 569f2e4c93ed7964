"""From a platform's own documents to Messages, under the privacy rule."""

from collections.abc import Mapping
from typing import Any

from tamiz.errors import SettingsError
from tamiz.events.message import DESCRIPTIVE_FIELDS, Message, Skip, fault, read_id, tidied
from tamiz.events.records import UnreadableError
from tamiz.settings import Fields, Privacy, Stored


class FieldMapping:
    def __init__(self, fields: Fields, privacy: Privacy) -> None:
        if not (fields.visibility or fields.all_public):
            raise SettingsError(
                "tamiz reads no document until it can tell the public ones. Under [fields], set "
                "visibility to the field that says so (TAMIZ_FIELDS__VISIBILITY) or, if every "
                "message is public, set all_public = true (TAMIZ_FIELDS__ALL_PUBLIC)."
            )
        names = "id", "text", "sent_at", *DESCRIPTIVE_FIELDS
        self.paths: dict[str, str] = {name: getattr(fields, name) for name in names}
        self.visibility_path = fields.visibility
        self._readable = privacy.readable
        # What each stored value means. None stands for a document that lacks the field.
        self._meanings: list[tuple[Stored | None, str]] = [
            (stored, kind) for kind, values in fields.visibility_values for stored in values
        ]
        if if_missing := "public" if fields.all_public else fields.visibility_if_missing:
            self._meanings.append((None, if_missing))

    @property
    def readable_values(self) -> list[Stored | None]:
        """The stored values of the visibility field whose documents may be read."""
        return [stored for stored, kind in self._meanings if kind in self._readable]

    def to_message(self, picked: Mapping[str, Any], revision: int) -> Message | Skip:
        """`picked` has what was found at each path, by our name for it. Raises UnreadableError."""
        if "outdated" in picked:
            return Skip.OUTDATED
        stored = picked.get("visibility")
        visibility = next((kind for value, kind in self._meanings if value == stored), None)
        if visibility not in self._readable:
            return Skip.NOT_PUBLIC if visibility else Skip.UNKNOWN_VISIBILITY
        if picked.get("text") is None:
            return Skip.NO_TEXT
        identifier = read_id(picked.get("id"))
        if reason := fault(identifier, picked["text"]):
            raise UnreadableError(reason)
        return tidied({**picked, "id": identifier, "visibility": visibility, "revision": revision})
