"""The aggregation that asks MongoDB for just the changes and fields that tamiz needs."""

from typing import Any

from tamiz.events.mapping import FieldMapping

WRITES = ("insert", "replace", "update")
ENDINGS = ("drop", "rename", "dropDatabase", "invalidate")


def change_pipeline(mapping: FieldMapping) -> list[dict[str, Any]]:
    """Events have `picked`, by our names for the fields. Private documents stay in the database."""
    picked: dict[str, Any] = {name: _stored(path) for name, path in mapping.paths.items()}
    # The looked-up document may already be newer than the edit.
    stored_text, watched = picked["text"], _updated(mapping.paths["text"])
    text = picked["text"] = {"$ifNull": [*watched, stored_text, None]}
    if path := mapping.visibility_path:
        watched += _updated(path)  # A message that becomes public has not been scored yet.
        visibility = {"$ifNull": [_stored(path), None]}
        is_readable = {"$in": [visibility, {"$literal": mapping.readable_values}]}
        # The document's visibility today says nothing of a text that it no longer has.
        is_current = {
            "$and": [
                {"$eq": [{"$type": "$fullDocument"}, "object"]},
                {"$eq": [text, {"$ifNull": [stored_text, None]}]},
            ]
        }
        readable = {
            "$cond": [is_readable, picked | {"visibility": visibility}, {"visibility": visibility}]
        }
        picked = {"$cond": [is_current, readable, {"outdated": {"$literal": "yes"}}]}
    is_edit = {"$ne": [{"$ifNull": [*watched, None]}, None]}
    return [
        # Only on what an event never changes: a match on the document can spoil a resume token.
        {"$match": {"operationType": {"$in": [*WRITES, *ENDINGS]}}},
        {"$match": {"$expr": {"$or": [{"$ne": ["$operationType", "update"]}, is_edit]}}},
        {
            "$project": {
                "operationType": 1,
                "clusterTime": 1,
                "documentKey._id": 1,
                "picked": picked,
            }
        },
    ]


def _stored(path: str) -> str:
    return f"$documentKey.{path}" if path.split(".")[0] == "_id" else f"$fullDocument.{path}"


def _updated(path: str) -> list[Any]:
    """Where an update may hold the path's new value: it sets «a.b» as «a.b», or inside «a»."""
    parts = path.split(".")
    return [
        {
            "$let": {
                "vars": {
                    "changed": {
                        "$getField": {
                            "field": ".".join(parts[:cut]),
                            "input": "$updateDescription.updatedFields",
                        }
                    }
                },
                "in": ".".join(["$$changed", *parts[cut:]]),
            }
        }
        for cut in range(1, len(parts) + 1)
    ]
