"""The manual's commands for backup and restore, as a shell runs them."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

import psycopg
import pytest

from manual_pages import examples
from postgres import new_database
from reviewing import ADMIN, MODERATOR, Browser, add_accounts, app_on, decide, file, flag, stored
from tamiz import settings
from tamiz.review.accounts import all_accounts
from tamiz.review.store import Store

pytestmark = pytest.mark.usefixtures("_cheap_hashes")


def run(phrase):
    (script,) = (text for _, text in examples("sh", ["docs/operating.md"]) if phrase in text)
    subprocess.run(["sh", "-e", "-c", script], check=True)


def backed_up_while_written(store, command):
    """Returns the id of a case that was decided before the backup."""
    add_accounts(store, ADMIN)
    (decided,) = file(store, flag(text="eres un zoquete"))
    decide(store, decided, "confirm")
    done = Event()

    def write():
        while not done.is_set():
            file(store, flag())

    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(write)
        try:
            run(command)
        finally:
            done.set()
    writing.result()
    add_accounts(store, MODERATOR)
    assert Path("backup").stat().st_mode & 0o077 == 0
    return decided


def assert_restored(store, decided):
    with store.reading() as connection:
        assert [account.name for account in all_accounts(connection)] == [ADMIN.name]
    assert stored(store)[0].row.state == "confirmed"
    assert Browser(app_on(store), ADMIN).ids("/?state=all&q=zoquete") == [decided]
    assert file(store, flag())[0] > decided


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="sqlite3 is not on PATH")
def test_sqlite():
    with closing(Store(settings.Store())) as store:
        decided = backed_up_while_written(store, ".backup")
        left_by_a_crash = Path("tamiz.db-wal").read_bytes()
    Path("tamiz.db-wal").write_bytes(left_by_a_crash)
    run("mv tamiz.db")
    assert Path("tamiz.db").stat().st_mode & 0o077 == 0
    with closing(Store(settings.Store())) as store:
        assert_restored(store, decided)
        assert Path("tamiz.db-wal").exists()  # Without it, a reader would hold up every writer.


def test_postgresql(postgres, monkeypatch):
    named = settings.Store(url=new_database(postgres, "tamiz"))
    with psycopg.connect(named.url) as server:
        (folder,) = server.execute("SELECT setting FROM pg_config WHERE name = 'BINDIR'").fetchone()
        monkeypatch.setenv("PATH", folder, prepend=os.pathsep)
        for name in ("host", "port", "user"):
            monkeypatch.setenv(f"PG{name.upper()}", str(getattr(server.info, name)))
    with closing(Store(named)) as store:
        decided = backed_up_while_written(store, "pg_dump")
    run("pg_restore")
    with closing(Store(named)) as store:
        assert_restored(store, decided)
