from threading import Event

import pytest
from faust.agents import current_agent

from tamiz.errors import ServiceError
from tamiz.services import agent


def test_batches_are_processed_inside_a_faust_agent():
    with agent.faust_agent(lambda batch: (current_agent().name, sum(batch))) as ask:
        name, total = ask([1, 2])
    assert (name.rpartition(".")[2], total) == ("moderate", 3)


def test_an_error_reaches_the_pump_instead_of_losing_the_batch():
    with agent.faust_agent(lambda divisor: 6 // divisor) as ask:
        with pytest.raises(ZeroDivisionError):
            ask(0)
        assert ask(2) == 3


def test_a_batch_that_never_returns_stops_the_worker(monkeypatch):
    monkeypatch.setattr(agent, "BATCH_TIMEOUT_S", 0.1)
    released = Event()
    with agent.faust_agent(Event.wait) as ask:
        with pytest.raises(ServiceError, match="Nothing is lost"):
            ask(released)
        released.set()
