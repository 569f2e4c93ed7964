import pytest

from labelled import easy_rows, spanish_tagger
from tamiz.lab.composed.material import Shelf


@pytest.fixture
def tagger(monkeypatch):
    monkeypatch.syspath_prepend(spanish_tagger())


@pytest.fixture(scope="session")
def shelf(normaliser):
    return Shelf({"easy": easy_rows()}, normaliser)
