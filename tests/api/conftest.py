import os
from contextlib import closing

import pytest

from calling import Api
from harness import TAMIZ, Cluster
from tamiz import settings
from tamiz.ops.processes import child
from tamiz.review import keys
from tamiz.review.store import Store


@pytest.fixture(scope="session")
def api(tmp_path_factory, fast):
    """With `fast`, keys, a store and a broker, which is its `kafka`."""
    fast.warm_up()
    folder = tmp_path_factory.mktemp("api")
    with (
        closing(Store(settings.Store(url=str(folder / "tamiz.db")))) as store,
        closing(Cluster(folder)) as cluster,
    ):
        _, secret = keys.add(store, "test", keys.Key("tests", rate=0))
        service = cluster.start("api", PRIVACY__GROUP="true", STORE__URL=store.name)
        served = Api(service, store, secret)
        served.kafka = cluster
        yield served


@pytest.fixture(scope="session")
def bare_api(tmp_path_factory, detector):
    """With `default` on one thread, and no keys, store or broker."""
    log = tmp_path_factory.mktemp("bare") / "api.log"
    environment = {name: v for name, v in os.environ.items() if not name.startswith("TAMIZ_")}
    environment |= {"TAMIZ_MONITORING__PORT": "0", "TAMIZ_API__THREADS": "1"}
    with child([*TAMIZ, "api", "--port", "0"], log, environment) as service:
        yield Api(service)
