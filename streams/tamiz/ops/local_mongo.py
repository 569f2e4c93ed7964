"""A real, throwaway MongoDB for the demo and the tests."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pymongo import MongoClient
from pymongo.errors import ConnectionFailure, OperationFailure

from tamiz.errors import ServiceError
from tamiz.ops.conda import fetched
from tamiz.ops.processes import Child, child, free_port

_PACKAGE = "mongodb 8.*"
_START_S = 60


def find_mongod(say: Callable[[str], None]) -> Path:
    """The one on PATH, or else conda-forge's, fetched once into the user's cache."""
    if on_path := shutil.which("mongod"):
        return Path(on_path).absolute()
    try:
        return fetched("mongodb", _PACKAGE, say) / "bin" / "mongod"
    except ServiceError as error:
        raise ServiceError(f"no mongod is on PATH, and {error}") from error


@contextmanager
def local_mongo(
    mongod: Path,
    folder: Path,
    port: int | None = None,
    options: Sequence[str] = ("--oplogSize", "128"),
) -> Iterator[str]:
    """Run a replica set of one on loopback, with its data in the folder. Yields its URI."""
    port = port or free_port()
    (folder / "db").mkdir(exist_ok=True)
    command = [
        *(str(mongod), "--replSet", "tamiz", "--bind_ip", "127.0.0.1", "--port", str(port)),
        *("--dbpath", str(folder / "db"), "--nounixsocket", *options),
        *("--wiredTigerCacheSizeGB", "0.25"),
        *("--setParameter", "shutdownTimeoutMillisForSignaledShutdown=0"),
    ]
    uri = f"mongodb://127.0.0.1:{port}/?directConnection=true"
    with child(command, folder / "mongod.log") as server:
        _become_primary(server, uri, port)
        yield uri


def _become_primary(server: Child, uri: str, port: int) -> None:
    members = {"_id": "tamiz", "members": [{"_id": 0, "host": f"127.0.0.1:{port}"}]}
    deadline = time.monotonic() + _START_S
    with MongoClient[dict[str, Any]](uri, serverSelectionTimeoutMS=600) as client:
        while time.monotonic() < deadline:
            if reason := server.why_ended():
                raise ServiceError(reason)
            try:
                state = client.admin.command("hello")
                if state["isWritablePrimary"]:
                    return
                if "setName" not in state:
                    client.admin.command("replSetInitiate", members)
            except (ConnectionFailure, OperationFailure):
                pass  # Still starting.
            time.sleep(0.05)
    raise ServiceError(f"mongod was not ready after {_START_S} s")
