"""Reading the documents that were there before the live stream, a page at a time."""

from contextlib import suppress

from bson import ObjectId

from tamiz.connectors.change_query import Pipeline, document_pipeline
from tamiz.connectors.checkpoint import Progress
from tamiz.connectors.mongo import Database, HistoryLostError
from tamiz.connectors.scout import Scout
from tamiz.events.changes import Change, Kind
from tamiz.events.mapping import FieldMapping
from tamiz.events.paths import Document
from tamiz.events.values import read_time, revision_at

_PAGE, _MOST_CHARACTERS = 2_000, 8_000_000


def begun(database: Database, progress: Progress) -> Progress:
    """Call it once the live stream is open, so that the two leave no gap."""
    now = database.retrying(lambda: database.client.admin.command("ping")["operationTime"])
    return progress._replace(revision=revision_at(now))


class Backfill:
    def __init__(self, database: Database, mapping: FieldMapping) -> None:
        self._database, self._mapping = database, mapping
        self._inserts: Scout | None = Scout(database, {"operationType": "insert"})
        by_name = mapping.paths.by_name
        self._times = list(map(mapping.getter, by_name["sent_at"] + by_name["edited_at"]))

    def page(self, progress: Progress) -> tuple[list[Change], Progress]:
        found = self._database.retrying(lambda: self._read(progress))
        if not found:
            return [], progress._replace(is_done=True)
        wanted = [row for row in found if self._is_recent(row["fullDocument"], progress)]
        changes = [
            Change(Kind.EXISTING, row["_id"], row["fullDocument"], progress.revision)
            for row in self._not_sent_live(wanted, progress.revision)
        ]
        return changes, progress._replace(after=[found[-1]["_id"]])

    def _read(self, progress: Progress) -> list[Document]:
        # Unlike a plain $gt, this compares ids of different types.
        after: Pipeline = [
            {"$match": {"$expr": {"$gt": ["$_id", {"$literal": key}]}}} for key in progress.after
        ]
        pipeline = [*after, {"$sort": {"_id": 1}}, {"$limit": _PAGE}]
        collection = self._database.on_primary(self._database.messages.name)
        found, characters = [], 0
        with collection.aggregate(
            pipeline + document_pipeline(self._mapping), batchSize=_PAGE
        ) as rows:
            for row in rows:
                found.append(row)
                text = self._mapping.text_of(row["fullDocument"])
                characters += len(text) if type(text) is str else 0
                if characters > _MOST_CHARACTERS:
                    break
        return found

    def _is_recent(self, document: Document, progress: Progress) -> bool:
        """One whose age cannot be told is."""
        if progress.since is None:
            return True
        times = [moment for get in self._times if (moment := read_time(get(document)))]
        if not times and type(document.get("_id")) is ObjectId:
            times = [document["_id"].generation_time]
        return not times or max(times) >= progress.since

    def _not_sent_live(self, rows: list[Document], revision: int) -> list[Document]:
        scout, self._inserts = self._inserts, None
        with suppress(HistoryLostError):  # Then some are sent twice, which loses nothing.
            if scout:
                scout.look_ahead(revision)
                self._inserts = scout
                return [row for row in rows if not scout.saw(row["_id"], revision)]
        return rows
