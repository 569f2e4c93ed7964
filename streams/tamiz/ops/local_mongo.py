"""A real, throwaway MongoDB for the demo and the tests."""

import asyncio
import shutil
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
from pymongo import MongoClient
from pymongo.errors import ConnectionFailure, OperationFailure

from tamiz.errors import ServiceError
from tamiz.ops.processes import Child, child

_PACKAGE = "mongodb 8.*"
_SOLVE_S = 120
_START_S = 60


def find_mongod(say: Callable[[str], None]) -> Path:
    """The one on PATH, or else conda-forge's, fetched once into the user's cache."""
    if on_path := shutil.which("mongod"):
        return Path(on_path).absolute()
    cache = user_cache_path("tamiz")
    prefix = cache / "mongodb"
    complete = prefix / "tamiz-complete"
    if not complete.exists():
        say(f"Fetching MongoDB from conda-forge into {cache} (about 600 MB on disk, once)")
        try:
            asyncio.run(_fetch(prefix, cache / "downloads"))
            complete.touch()
        except Exception as error:  # rattler's errors have no common base.
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise ServiceError(f"no mongod is on PATH, and fetching one failed: {cause}") from error
        shutil.rmtree(cache / "downloads", ignore_errors=True)
    return prefix / "bin" / "mongod"


async def _fetch(prefix: Path, downloads: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    downloads.mkdir(parents=True, exist_ok=True)
    is_watched = sys.stderr.isatty()
    gateway = Gateway(cache_dir=downloads / "index", show_progress=is_watched)
    solving = solve(["conda-forge"], [_PACKAGE], gateway, virtual_packages=VirtualPackage.detect())
    packages = await asyncio.wait_for(solving, _SOLVE_S)
    await install(packages, prefix, downloads / "packages", show_progress=is_watched)
    if is_watched:
        print(file=sys.stderr)  # The last bar leaves its line open.


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def local_mongo(mongod: Path, folder: Path, port: int | None = None) -> Iterator[str]:
    """Run a replica set of one on loopback, with its data in the folder. Yields its URI."""
    port = port or free_port()
    (folder / "db").mkdir(exist_ok=True)
    command = [
        *(str(mongod), "--replSet", "tamiz", "--bind_ip", "127.0.0.1", "--port", str(port)),
        *("--dbpath", str(folder / "db"), "--nounixsocket", "--oplogSize", "128"),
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
