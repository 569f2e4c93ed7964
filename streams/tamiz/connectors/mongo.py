"""The chat's database: connecting, waiting out failures that pass, and explaining the others."""

from collections.abc import Callable
from threading import Event
from typing import TypeVar

from pymongo import MongoClient, ReadPreference
from pymongo.collection import Collection
from pymongo.errors import ConnectionFailure, InvalidName, OperationFailure, PyMongoError

from tamiz.errors import ServiceError, SettingsError
from tamiz.events.paths import Document
from tamiz.settings import Mongo
from tamiz.telemetry.health import health

Result = TypeVar("Result")

STANDALONE = (
    "MongoDB has change streams only in a replica set. One member is enough: start mongod with "
    "--replSet rs0 (and --keyFile, if it has users), then run rs.initiate() once."
)
_NO_ANSWER = "MongoDB does not answer at mongo.uri as a replica set; `tamiz doctor` says why"
_NO_ACCESS, _NOT_A_REPLICA_SET = (13, 18), 40573
_RESUMABLE = "ResumableChangeStreamError"
_HISTORY_LOST = (136, 260, 280, 286)
# A shutdown, an election or a killed cursor.
_PASSING = (6, 7, 43, 63, 89, 91, 133, 134, 150, 175, 189, 234, 237, 262, 9001, 11600, 11601, 11602)


class HistoryLostError(ServiceError):
    """A change stream cannot go on from where it was."""


class Database:
    def __init__(self, mongo: Mongo, stop: Event | None = None) -> None:
        """Without `stop`, it does not wait for a server that is down."""
        self.name, self._stop = f"{mongo.database}.{mongo.collection}", stop
        try:
            self.client = MongoClient[Document](
                mongo.uri,
                appname="tamiz",
                serverSelectionTimeoutMS=5_000,
                uuidRepresentation="unspecified",  # whatever the chat's own URI asks for
                # One odd document must not stop the stream.
                unicode_decode_error_handler="replace",
                datetime_conversion="DATETIME_AUTO",
            )
            self._database = self.client[str(mongo.database)]
            self.messages = self._database[str(mongo.collection)]
        except InvalidName as error:
            raise SettingsError(f"Wrong setting under [mongo]: {error}.") from error
        except (PyMongoError, ValueError, OSError):  # Not quoted: it may hold the password.
            raise SettingsError(
                "mongo.uri cannot be used. It should read mongodb://USER:PASSWORD@HOST:PORT/, with "
                "any @, : or / in the password percent-encoded; its hosts and files must exist."
            ) from None

    def on_primary(self, collection: str) -> Collection[Document]:
        """A secondary may not have what the change stream has already told of."""
        return self._database.get_collection(collection, read_preference=ReadPreference.PRIMARY)

    def options_of(self, collection: str) -> Document | None:
        """None if there is no such collection."""
        found = self._database.list_collections(filter={"name": collection})
        return next((dict(info.get("options", {})) for info in found), None)

    def retrying(self, action: Callable[[], Result]) -> Result:
        """Wait out a failure that passes; name the fix for one that does not."""
        while True:
            try:
                result = action()
            except OperationFailure as error:
                if not (error.code in _PASSING or error.has_error_label(_RESUMABLE)):
                    raise self._explained(error) from None
            except ConnectionFailure:
                pass
            else:
                health.report("MongoDB", None)
                return result
            if self._stop is None:
                raise ServiceError(_NO_ANSWER + ".")
            health.report("MongoDB", _NO_ANSWER)
            health.wait(self._stop)

    def close(self) -> None:
        self.client.close()

    def _explained(self, error: OperationFailure) -> ServiceError:
        if error.code in _HISTORY_LOST:
            return HistoryLostError(
                f"The checkpoint of {self.name} is no longer in MongoDB's oplog."
            )
        if error.code in _NO_ACCESS:
            return ServiceError(
                f"MongoDB denies access to {self.name}. Check the user and password in mongo.uri, "
                "and give that user the role `read` on the database. `tamiz doctor` says which."
            )
        if error.code == _NOT_A_REPLICA_SET:
            return ServiceError(STANDALONE)
        name = (error.details or {}).get("codeName", "")
        return ServiceError(
            f"MongoDB refused to read {self.name} with error {error.code} {name}. tamiz needs "
            "MongoDB 5.0 or later, and a collection that is not a view."
        )
