"""The aggregations that ask MongoDB for just the changes and fields that tamiz needs."""

from typing import Any

from tamiz.connectors.mongo import Database
from tamiz.events.changes import UNTOLD, Change
from tamiz.events.envelopes import OPERATIONS
from tamiz.events.mapping import FieldMapping
from tamiz.events.paths import Document, outermost, touching, with_values
from tamiz.events.values import revision_at

Pipeline = list[dict[str, Any]]

ENDINGS = ("drop", "rename", "dropDatabase", "invalidate")

_LARGEST_EVENT = 15_000_000  # One of over 16 MB would close the stream, each time that it is read.


def change_pipeline(mapping: FieldMapping, token: Any = None, *, timed: bool = True) -> Pipeline:
    """What a document itself shows to be private stays in the database."""
    sizes = (
        {"$ifNull": [{"$bsonSize": part}, 0]}
        for part in ("$fullDocument", "$updateDescription.updatedFields")
    )
    is_told = {
        "$and": [
            {"$or": [{"$not": ["$fullDocument"]}, _is_readable(mapping)]},
            {"$lt": [{"$add": list(sizes)}, _LARGEST_EVENT]},
        ]
    }
    changed = _changed(mapping.paths.read)
    updated = {"$cond": [is_told, changed, {"$map": {"input": changed, "in": {"k": "$$this.k"}}}]}
    is_update = {"$eq": ["$operationType", "update"]}
    is_edit = {"$expr": _touches(mapping.paths.watched)}
    return [
        # Only on what an event never changes: a match on the document can spoil a resume token.
        {"$match": {"operationType": {"$in": [*OPERATIONS, *ENDINGS]}}},
        resumable({"$or": [{"operationType": {"$ne": "update"}}, is_edit]}, token),
        {
            "$project": {
                **dict.fromkeys(["operationType", "clusterTime"], 1),
                **({"wallTime": 1} if timed else {}),
                "key": "$documentKey._id",
                **_mapped(mapping),
                "updated": {"$cond": [is_update, updated, "$$REMOVE"]},
            }
        },
        *_blanked(mapping),
    ]


def resumable(match: Document, token: Any) -> Document:
    """A stream cannot resume after an event that it drops, as it may once a mapping has changed."""
    return {"$match": {"$or": [match, {"_id": {"$eq": token}}]} if token else match}


def document_pipeline(mapping: FieldMapping) -> Pipeline:
    """The same for stored documents. Each gives its `_id`, and a `fullDocument`."""
    wrapped = {"$replaceWith": {"_id": "$_id", "fullDocument": "$$ROOT"}}
    return [wrapped, {"$project": _mapped(mapping)}, *_blanked(mapping)]


def stored_now(database: Database, mapping: FieldMapping, key: Any) -> Document | None:
    pipeline = [{"$match": {"_id": {"$eq": key}}}, *document_pipeline(mapping)]
    found = database.on_primary(database.messages.name).aggregate(pipeline)
    return next((row["fullDocument"] for row in found), None)


def changing(paths: list[str]) -> Document:
    """Matches the events that may change these fields."""
    return {"$expr": {"$or": [{"$eq": ["$operationType", "replace"]}, _touches(paths)]}}


def change_of(event: Document) -> Change:
    kind, key = OPERATIONS[event["operationType"]], event["key"]
    document, revision = event.get("fullDocument"), revision_at(event["clusterTime"])
    if "updated" not in event:
        return Change(kind, key, document, revision)
    updated = {pair["k"]: pair.get("v", UNTOLD) for pair in event["updated"]}
    return Change(kind, key, document, revision, updated)


def _mapped(mapping: FieldMapping) -> dict[str, int]:
    return {f"fullDocument.{path}": 1 for path in outermost(["_id", *mapping.paths.read])}


def _is_readable(mapping: FieldMapping) -> Any:
    """A visibility that is looked up is not known here: a change stream takes no `$lookup`."""
    if mapping.paths.privacy != [path := mapping.fields.visibility]:
        return True
    stored = {"$ifNull": [f"$fullDocument.{path}", None]}
    return {"$in": [stored, {"$literal": mapping.readable_values}]}


def _blanked(mapping: FieldMapping) -> Pipeline:
    if (is_readable := _is_readable(mapping)) is True:
        return []
    paths, is_text = mapping.paths, touching(mapping.paths.text).match
    needed = ["_id", mapping.fields.id, *paths.privacy, *paths.ruled]
    kept = {path: f"$fullDocument.{path}" for path in outermost(needed) if not is_text(path)}
    is_whole = {"$or": [is_readable, {"$not": ["$fullDocument"]}]}
    return [
        {"$set": {"fullDocument": {"$cond": [is_whole, "$fullDocument", with_values({}, kept)]}}}
    ]


def _changed(paths: list[str]) -> Document:
    """Of an update's changes to these, the path `k` and the new value `v`, if it gives one."""

    def described(part: str, each: Document) -> Document:
        return {"$map": {"input": {"$ifNull": [f"$updateDescription.{part}", []]}, "in": each}}

    changes = [
        described("removedFields", {"k": "$$this", "v": None}),
        described("truncatedArrays", {"k": "$$this.field"}),
        {"$objectToArray": {"$ifNull": ["$updateDescription.updatedFields", {}]}},
    ]
    is_wanted = {"$regexMatch": {"input": "$$this.k", "regex": touching(paths).pattern}}
    return {"$filter": {"input": {"$concatArrays": changes}, "cond": is_wanted}}


def _touches(paths: list[str]) -> Document:
    return {"$gt": [{"$size": _changed(paths)}, 0]}
