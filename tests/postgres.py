"""A real PostgreSQL on loopback, from conda-forge."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psycopg

from harness import until
from tamiz.ops.conda import fetched
from tamiz.ops.processes import free_port

_NOBODY = 65_534


@contextmanager
def local_postgres(*options):
    """Yields its URL, without a database."""
    # It refuses to run as root, and nobody else may read root's own cache.
    is_root, port, who = os.geteuid() == 0, free_port(), {}
    with patch.dict(os.environ, {"XDG_CACHE_HOME": "/var/cache"} if is_root else {}):
        prefix = fetched("postgresql", "postgresql 17.*", print)
    with TemporaryDirectory() as name:
        folder = Path(name)
        if is_root:
            prefix.parent.chmod(0o755)  # which holds nothing but these programs
            os.chown(folder, _NOBODY, _NOBODY)
            who = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        who |= {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        first = ["--username=tamiz", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([prefix / "bin" / "initdb", *first, "data"], check=True, **who)
        place = ["-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        url = f"postgresql://tamiz@127.0.0.1:{port}"

        def answers():
            with suppress(psycopg.OperationalError), psycopg.connect(f"{url}/postgres"):
                return True

        with subprocess.Popen([prefix / "bin" / "postgres", *place, *options], **who) as server:
            try:
                until(answers)
                yield url
            finally:
                server.send_signal(signal.SIGQUIT)


def new_database(url, name):
    with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{url}/{name}"
