"""Reading a collection's change stream, and resuming it from a checkpoint."""

import time
from collections.abc import Callable, Mapping, Sequence
from threading import Event
from typing import Any, NamedTuple

from bson import UUID_SUBTYPE, ObjectId, json_util
from pymongo import MongoClient
from pymongo.change_stream import CollectionChangeStream
from pymongo.errors import ConnectionFailure, InvalidName, OperationFailure, PyMongoError

from tamiz.connectors.change_query import ENDINGS, change_pipeline
from tamiz.errors import ServiceError, SettingsError
from tamiz.events.mapping import FieldMapping
from tamiz.settings import Mongo
from tamiz.telemetry import log, warn_now_and_then

Document = dict[str, Any]

_CHECKPOINT_FORMAT = 1
_MOST_EVENTS = 2_000
_MOST_CHARACTERS = 4_000_000
_BATCH_S = 0.02
_RETRY_S = 1
_SAVE_BUSY_S = 1  # so much is read again after a crash
_SAVE_IDLE_S = 30  # An idle token must advance too, or it ages out of the oplog.
_RECOVER = "To go on from now, leaving what came between unscored: tamiz capture --start-now"

_NO_ACCESS, _NOT_A_REPLICA_SET = (13, 18), 40573
_HISTORY_LOST = (136, 260, 280, 286)
# A shutdown, an election or a killed cursor.
_PASSING = (6, 7, 43, 63, 89, 91, 133, 134, 150, 175, 189, 234, 237, 262, 9001, 11600, 11601, 11602)


class Change(NamedTuple):
    document_id: str
    picked: Mapping[str, Any]
    revision: int


class MongoSource:
    def __init__(self, mongo: Mongo, mapping: FieldMapping, stop: Event) -> None:
        self.name = f"{mongo.database}.{mongo.collection}"
        self._pipeline, self._stop = change_pipeline(mapping), stop
        try:
            self._client = MongoClient[Document](
                mongo.uri,
                appname="tamiz",
                serverSelectionTimeoutMS=5_000,
                socketTimeoutMS=60_000,
                tz_aware=True,
                # One odd document must not stop the stream.
                unicode_decode_error_handler="replace",
                datetime_conversion="DATETIME_AUTO",
            )
            self._collection = self._client[str(mongo.database)][str(mongo.collection)]
        except InvalidName as error:
            raise SettingsError(f"Wrong setting under [mongo]: {error}.") from error
        except (PyMongoError, ValueError, OSError):  # Not quoted: it may hold the password.
            raise SettingsError(
                "mongo.uri cannot be used. It should read mongodb://USER:PASSWORD@HOST:PORT/, with "
                "any @, : or / in the password percent-encoded; its hosts and files must exist."
            ) from None
        self._stream: CollectionChangeStream[Document] | None = None
        self._save: Callable[[bytes], None]
        self._read_to: Any = None  # resume tokens
        self._durable_to: Any = None
        self._saved_to: Any = None
        self._save_by = 0.0
        self._ending: str | None = None

    def start(self, checkpoint: bytes | None, save: Callable[[bytes], None]) -> None:
        """Go on from the checkpoint or, with none, from now, which is saved before any reading."""
        self._save = save
        if checkpoint:
            self._read_to = self._durable_to = self._saved_to = _token(checkpoint)
        while self._stream is None and not self._stop.is_set():
            self._surviving(self._open)
        self.commit()
        if self._stream is not None:
            log.info("Watching %s from %s", self.name, "its checkpoint" if checkpoint else "now")

    def read(self) -> Sequence[Change]:
        if self._ending:
            raise ServiceError(f"The collection {self.name} is gone ({self._ending}). {_RECOVER}")
        changes: list[Change] = []
        self._surviving(lambda: self._read_into(changes))
        if changes:
            self._save_by = min(self._save_by, time.monotonic() + _SAVE_BUSY_S)
        return changes

    def hold(self) -> None:
        """A cursor that times out is opened again from its token."""

    def commit(self) -> None:
        self._durable_to = self._read_to
        is_due = self._ending or self._stop.is_set() or time.monotonic() >= self._save_by
        if is_due and self._durable_to != self._saved_to:
            checkpoint = {"format": _CHECKPOINT_FORMAT, "token": self._durable_to}
            self._save(json_util.dumps(checkpoint).encode())
            self._saved_to, self._save_by = self._durable_to, time.monotonic() + _SAVE_IDLE_S

    def close(self) -> None:
        self._client.close()

    def _open(self) -> None:
        stream = self._collection.watch(
            self._pipeline,
            full_document="updateLookup",
            resume_after=self._read_to,
            max_await_time_ms=round(_BATCH_S * 1000),
        )
        # A new stream has no token if a change came as it opened. Nothing is promised yet.
        if stream.resume_token is None:
            stream.close()
        else:
            self._stream, self._read_to = stream, self._read_to or stream.resume_token
            self._warn_if_missing()

    def _warn_if_missing(self) -> None:
        database = self._collection.database
        names = database.list_collection_names(authorizedCollections=True, nameOnly=True)
        if self._collection.name not in names:
            log.warning("%s does not exist yet. Check the names under [mongo].", self.name)

    def _read_into(self, changes: list[Change]) -> None:
        if self._stream is None:
            self._open()
            return
        deadline, characters = time.monotonic() + _BATCH_S, 0
        while len(changes) < _MOST_EVENTS and characters < _MOST_CHARACTERS:
            event = self._stream.try_next()
            if event is None:
                break
            if event["operationType"] in ENDINGS:
                self._ending = event["operationType"]
                return
            changes.append(_change(event))
            self._read_to = event["_id"]
            characters += len(text) if isinstance(text := event["picked"].get("text"), str) else 0
            if time.monotonic() > deadline:
                break
        self._read_to = self._stream.resume_token

    def _surviving(self, action: Callable[[], None]) -> None:
        """Wait out a failure that passes; name the fix for one that does not."""
        try:
            action()
        except ConnectionFailure:
            self._wait()
        except OperationFailure as error:
            if error.code not in _PASSING and not error.has_error_label(
                "ResumableChangeStreamError"
            ):
                raise ServiceError(self._explain(error)) from None
            self._wait()

    def _wait(self) -> None:
        warn_now_and_then(
            "MongoDB does not answer; retrying. If this lasts, check mongo.uri, and that the "
            "server is a replica set of the name given there."
        )
        self._stream = None
        self._stop.wait(_RETRY_S)

    def _explain(self, error: OperationFailure) -> str:
        if error.code in _NO_ACCESS:
            return (
                f"MongoDB denies access to {self.name}. Check the user and password in mongo.uri, "
                "and give that user the role `read` on the database."
            )
        if error.code == _NOT_A_REPLICA_SET:
            return (
                "MongoDB has change streams only in a replica set. One member is enough: start "
                "mongod with --replSet rs0, then run rs.initiate() once."
            )
        if error.code in _HISTORY_LOST:
            return f"The checkpoint of {self.name} is no longer in MongoDB's oplog. {_RECOVER}"
        name = (error.details or {}).get("codeName", "")
        return (
            f"MongoDB refused the change stream of {self.name} with error {error.code} {name}. "
            "tamiz needs MongoDB 5.0 or later, and a collection that is not a view."
        )


def _token(checkpoint: bytes) -> Any:
    try:
        saved = json_util.loads(checkpoint)
        if saved["format"] > _CHECKPOINT_FORMAT:
            raise ServiceError("The checkpoint was saved by a newer tamiz. Upgrade this one.")
        return saved["token"]
    except (ValueError, KeyError, TypeError) as error:
        raise ServiceError(f"The saved checkpoint is damaged. {_RECOVER}") from error


def _change(event: Document) -> Change:
    picked, at = event["picked"], event["clusterTime"]
    for name, value in picked.items():
        if type(value) is not str and name not in ("text", "sent_at", "visibility"):
            picked[name] = _as_string(value)
    # Ordered as cluster times are, and small enough for a JavaScript number.
    revision = at.time * 1_000_000 + min(at.inc, 999_999)
    return Change(_as_string(event["documentKey"]["_id"]) or "", picked, revision)


def _as_string(value: Any) -> str | None:
    """Any BSON value can be an id."""
    if value is None:
        return None
    if isinstance(value, str | int | ObjectId):
        return str(value)
    if isinstance(value, float) and value.is_integer():  # as the shell stores 7
        return str(int(value))
    if getattr(value, "subtype", None) == UUID_SUBTYPE and len(value) == 16:
        return str(value.as_uuid())
    return json_util.dumps(value)
