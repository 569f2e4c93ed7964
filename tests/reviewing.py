"""Putting flags in a store, and using its pages as a browser's forms do."""

import re
from datetime import UTC, datetime
from itertools import count

from fastapi.testclient import TestClient
from sqlalchemy import select

from tamiz.dashboard.app import create_app
from tamiz.dashboard.site import Site
from tamiz.review import accounts, decisions
from tamiz.review.accounts import Account
from tamiz.review.arrivals import arrival_of, change_of
from tamiz.review.cases import load_cases
from tamiz.review.filing import file_arrivals, file_changes
from tamiz.review.store import now
from tamiz.review.tables import ALERT, FLAG, cases
from tamiz.settings import Settings

PASSWORD = "long enough for a test"
ADMIN = Account("root", "admin")
MODERATOR = Account("marta", "moderator", ("mar",), "marta@example.org")
COUNSELLOR = Account("carme", "counsellor", ("mar",), "carme@example.org")
THREAT = {"text": "te voy a matar", "labels": {"threat": 0.9}, "spans": []}
MINUTE = 60_000

_numbers = count()


def ago(milliseconds):
    return datetime.fromtimestamp((now() - milliseconds) / 1000, UTC).isoformat()


def flag(**fields):
    number = next(_numbers)
    return {
        "schema": 1,
        "event_id": f"e{number}",
        "id": f"m{number}",
        "revision": 1,
        "text": "eres un idiota",
        "community": "mar",
        "chat": "3B",
        "author": "iker",
        "score": 0.9,
        "labels": {"insult": 0.9, "threat": 0.01},
        "spans": [{"start": 8, "end": 14, "label": "insult"}],
        "model": "fast@000000",
        "scored_at": ago(0),
        **fields,
    }


def alert(**fields):
    return flag(**{"text": "no quiero vivir", "topics": {"distress": 0.99}, "spans": [], **fields})


def file(store, *events):
    """Returns the id of each one's case."""
    arrivals = [arrival_of(ALERT if "topics" in e else FLAG, e, now() + MINUTE) for e in events]
    with store.writing() as writing:
        return file_arrivals(writing, arrivals)


def update(store, identifier, change, revision, **more):
    event = {"id": identifier, "change": change, "revision": revision, **more}
    with store.writing() as writing:
        file_changes(writing, [change_of(event)])


def stored(store, account=ADMIN):
    with store.reading() as connection:
        ids = connection.scalars(select(cases.c.id).order_by(cases.c.id)).all()
        return load_cases(connection, account, ids)


def decide(store, number, action, account=ADMIN, **more):
    version = next(c.row.version for c in stored(store, account) if c.row.id == number)
    return decisions.decide(store, account, action, {number: version}, **more)


def add_accounts(store, *wanted):
    for account in wanted or (ADMIN, MODERATOR, COUNSELLOR):
        accounts.add(store, "test", account, PASSWORD)


def app_on(store, **settings):
    return create_app(Site(Settings(**{"worker": {"model": "fast"}, **settings}), store))


class Browser(TestClient):
    def __init__(self, app, account=None, **options):
        super().__init__(app, follow_redirects=False, **options)
        if account:
            assert self.sign_in(account.name).status_code == 303

    @property
    def csrf(self):
        page = self.get("/account")
        return token_in((page if page.status_code == 200 else self.get("/sign-in")).text)

    def submit(self, path, **fields):
        return self.post(path, data={"csrf": self.csrf, **fields})

    def sign_in(self, name, password=PASSWORD):
        return self.submit("/sign-in", name=name, password=password)

    def ids(self, path="/"):
        page = self.get(path)
        assert page.status_code == 200, page.text
        return list(map(int, re.findall(r'data-id="(\d+)"', page.text)))


def token_in(html):
    return re.search(r'name="csrf" value="(\w+)"', html)[1]
