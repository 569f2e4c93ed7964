"""`tamiz doctor` on MongoDB: the connection, the collections and capture's checkpoint.

No part of `mongo.uri` is quoted, as a slip in it can put the password anywhere.
"""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from pymongo import MongoClient
from pymongo.errors import ConnectionFailure, OperationFailure, PyMongoError

from tamiz.connectors.change_query import ENDINGS, resumable
from tamiz.connectors.checkpoint import Checkpoint
from tamiz.connectors.compacted import saved_rows
from tamiz.connectors.mongo import STANDALONE, Database, HistoryLostError
from tamiz.connectors.mongo_source import gone, recovery
from tamiz.errors import ServiceError, suggest
from tamiz.events.paths import Document
from tamiz.ops.findings import FAILED, NOTE, OK, Finding
from tamiz.services.capture import source_key
from tamiz.settings import Settings

_UNAUTHORIZED, _WRONG_PASSWORD = 13, 18
_REFUSED = (
    "It refuses the user or the password in mongo.uri. If both are right, add authSource=DATABASE "
    "to its options, naming the database in which the user was created."
)
_SILENT = (
    "Nothing answers at the host and port in mongo.uri. Check them, that mongod listens there "
    "(net.bindIp), and whether it needs tls=true."
)


def check_mongo(settings: Settings) -> Iterator[Finding]:
    settings.require("mongo.uri", "mongo.database", "mongo.collection")
    with closing(Database(settings.mongo)) as database:
        hello = database.retrying(partial(_greeted, database, settings.mongo.uri))
        name = hello.get("setName", "(sharded)")
        yield Finding(OK, f"The replica set {name} gives change streams.")
        names = database.retrying(database.messages.database.list_collection_names)
    wanted = {"database and collection under [mongo]": database.messages.name}
    wanted |= {f"[fields.lookups.{n}]": to.collection for n, to in settings.fields.lookups.items()}
    for setting, name in wanted.items():
        if name not in names:
            hint = suggest(name, names) if names else "That database is empty or misnamed."
            said = f"{settings.mongo.database} has no collection {name}; see {setting}. {hint}"
            yield Finding(FAILED, said)


def _greeted(database: Database, uri: str | None) -> Document:
    """What the server says of itself, once it has given a change stream."""
    try:
        hello = database.client.admin.command("hello")
        if "setName" not in hello and hello.get("msg") != "isdbgrid":
            raise ServiceError(STANDALONE)
        database.messages.watch().close()
    except ConnectionFailure:
        raise ServiceError(_why_unreachable(database, uri)) from None
    except OperationFailure as error:
        if error.code not in (_UNAUTHORIZED, _WRONG_PASSWORD):
            raise
        said = _why_denied(database) if error.code == _UNAUTHORIZED else _REFUSED
        raise ServiceError(said) from None
    return hello


def _why_unreachable(database: Database, uri: str | None) -> str:
    """The driver drops a server that is not the member it expects, so this asks it directly."""
    try:
        with MongoClient[Document](
            uri, replicaSet=None, directConnection=True, serverSelectionTimeoutMS=2_000
        ) as client:
            hello = client.admin.command("hello")
    except OperationFailure:
        return _REFUSED
    except ConnectionFailure:
        return _SILENT
    except PyMongoError:  # It names several hosts.
        return f"No primary answers; check replicaSet in mongo.uri too. {_SILENT}"
    if "setName" not in hello:
        is_new = hello.get("isreplicaset")
        return "Its replica set has not begun. Run rs.initiate() once." if is_new else STANDALONE
    if database.client.options.replica_set_name not in (None, hello["setName"]):
        return f"Its replica set is {hello['setName']}. Give that as replicaSet in mongo.uri."
    if "primary" not in hello:
        return "Its replica set has no primary. See rs.status()."
    return (
        f"It answers, but names its primary {hello['primary']}, which does not from here. Make "
        "that address reachable or, for a set of one, add directConnection=true to mongo.uri."
    )


def _why_denied(database: Database) -> str:
    who = database.client.admin.command("connectionStatus")["authInfo"]
    if not who["authenticatedUsers"]:
        return "It needs a user. Write mongo.uri as mongodb://USER:PASSWORD@HOST:PORT/."
    roles = ", ".join(f"{has['role']} on {has['db']}" for has in who["authenticatedUserRoles"])
    return (
        f"The user may not read {database.name}; it has {roles or 'no role'}. Check database "
        f"under [mongo], or give it the role `read` on {database.messages.database.name}."
    )


def check_checkpoint(settings: Settings) -> Iterator[Finding]:
    rows = saved_rows(settings.kafka, settings.topics.capture_state)
    if (saved := rows.get(source_key(settings).encode())) is None:
        yield Finding(
            NOTE, "None yet. Capture starts from now; --backfill reads what is there too."
        )
        return
    if (checkpoint := Checkpoint.load(saved)) is None:
        raise ServiceError(f"It is damaged. {recovery(Checkpoint())}")

    def resume(database: Database) -> None:
        endings = [resumable({"operationType": {"$in": ENDINGS}}, checkpoint.token)]
        with database.messages.watch(
            endings, resume_after=checkpoint.token, max_await_time_ms=10
        ) as stream:
            if event := stream.try_next():
                raise gone(database, event["operationType"], checkpoint)

    with closing(Database(settings.mongo)) as database:
        try:
            database.retrying(partial(resume, database))
        except HistoryLostError as error:
            raise ServiceError(f"{error} {recovery(checkpoint)}") from None
    yield Finding(OK, "Capture can resume from it.")
