import os
from contextlib import ExitStack, closing
from uuid import uuid4

import pytest
from argon2 import PasswordHasher, profiles
from hypothesis import settings
from pymongo import MongoClient

from harness import Cluster, source_of, wait_for_log
from hdfs import Hdfs, find_hadoop
from postgres import local_postgres, new_database
from tamiz import Detector
from tamiz import settings as configuration
from tamiz.detect.bundle import Bundle
from tamiz.detect.detector import SHIPPED_MODELS
from tamiz.errors import ServiceError
from tamiz.ops.local_mongo import find_mongod, local_mongo
from tamiz.review import accounts
from tamiz.review.store import Store
from tamiz.text.normaliser import Normaliser

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

REAL_KAFKA = os.environ.get("TAMIZ_TEST_KAFKA")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = (
            "failed",
            f"Nothing may be skipped in CI: {report.longrepr}",
        )
    return report


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("TAMIZ_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def detector():
    loaded = Detector.load()
    loaded.warm_up()
    return loaded


@pytest.fixture(scope="session")
def fast():
    return Detector.load("fast")


@pytest.fixture(scope="session")
def normaliser():
    bundle = Bundle.load(SHIPPED_MODELS / "fast")
    return Normaliser.from_arrays(bundle.lexicon, bundle.manifest.classes)


@pytest.fixture
def kafka(tmp_path, detector):
    """Fresh topics, on the broker at TAMIZ_TEST_KAFKA if that is set."""
    with closing(Cluster(tmp_path, REAL_KAFKA)) as cluster:
        yield cluster


@pytest.fixture
def mock_kafka(tmp_path, detector):
    """Always the embedded broker, whose faults a test can switch on."""
    with closing(Cluster(tmp_path)) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def mongod():
    try:
        return find_mongod(print)
    except ServiceError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def mongo_uri(mongod, tmp_path_factory):
    with local_mongo(mongod, tmp_path_factory.mktemp("mongo")) as uri:
        yield uri


@pytest.fixture
def collection(mongo_uri):
    with MongoClient(mongo_uri) as client:
        yield client[f"chat_{uuid4().hex[:8]}"].create_collection("messages")


@pytest.fixture
def capture(mongo_uri, collection):
    """Starts it on the collection, and waits until it reads."""

    def started(kafka, *arguments, **settings):
        service = kafka.start("capture", *arguments, **source_of(mongo_uri, collection, **settings))
        wait_for_log(service, "Watching")
        return service

    return started


@pytest.fixture(scope="session")
def postgres():
    with ExitStack() as stack:
        try:
            url = stack.enter_context(local_postgres("-c", "fsync=off"))
        except ServiceError as error:
            pytest.skip(str(error))
        yield url


@pytest.fixture
def _cheap_hashes(monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture(params=["sqlite", "postgresql"])
def store_url(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "tamiz.db")
    return new_database(request.getfixturevalue("postgres"), f"store_{uuid4().hex[:8]}")


@pytest.fixture
def any_store(store_url, _cheap_hashes):
    with closing(Store(configuration.Store(url=store_url))) as opened:
        yield opened


@pytest.fixture
def store(_cheap_hashes):
    """The default one, which the test's services open too."""
    with closing(Store(configuration.Store())) as opened:
        yield opened


@pytest.fixture
def hdfs(tmp_path_factory):
    try:
        cluster = Hdfs(*find_hadoop(), tmp_path_factory.mktemp("hdfs"))
    except ServiceError as error:
        pytest.skip(str(error))
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()
