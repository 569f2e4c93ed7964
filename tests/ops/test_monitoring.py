import json
import logging
import socket
import sys

import psutil
from prometheus_client.parser import text_string_to_metric_families

from harness import HARMLESS, ask, entries, insults, stop, until, wait_for_log
from tamiz.ops.processes import free_port
from tamiz.settings import Monitoring
from tamiz.telemetry import endpoints, logs
from tamiz.telemetry.health import Health


def samples(service):
    families = text_string_to_metric_families(ask(service, "/metrics")[1])
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_a_workers_metrics_and_its_log(kafka):
    harmless = [{"id": n, "text": HARMLESS} for n in range(3)]
    kafka.send(*insults(1), *harmless, b"junk", *insults(1, visibility="direct"))
    worker = kafka.start("worker")
    until(lambda: kafka.committed() == 6)
    assert {
        ("tamiz_scored_total",): 4,
        ("tamiz_flagged_total",): 1,
        ("tamiz_flagged_share",): 0.25,
        ("tamiz_dead_lettered_total",): 1,
        ("tamiz_skipped_total", "not public"): 1,
        ("tamiz_lag_records", kafka.topics.messages): 0,
    }.items() <= until(lambda: samples(worker)).items()
    assert samples(worker)["tamiz_latency_seconds_sum",] > 0
    assert [ask(worker, path)[0] for path in ("/healthz", "/readyz", "/")] == [200, 200, 404]
    sockets = psutil.Process(worker.process.pid).net_connections()
    assert [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
    stop(worker)
    assert entries(worker)[-1]["counts"]["flagged"] == 1
    assert {entry["service"] for entry in entries(worker)} == {"worker"}


def test_a_broker_that_is_down_fails_readiness_but_not_health(mock_kafka):
    mock_kafka.broker.control("broker_set_down", 1)
    service = mock_kafka.start("archive")
    for _ in ("at the start", "later"):
        until(lambda: "no Kafka broker answers" in ask(service, "/readyz")[1], seconds=30)
        assert (ask(service, "/readyz")[0], ask(service, "/healthz")[0]) == (503, 200)
        assert samples(service)["tamiz_troubles",] >= 1
        mock_kafka.broker.control("broker_set_up", 1)
        until(lambda: ask(service, "/readyz")[0] == 200)
        assert samples(service)["tamiz_troubles",] == 0
        mock_kafka.broker.control("broker_set_down", 1)
    mock_kafka.broker.control("broker_set_up", 1)


def test_a_mongodb_that_is_down_is_reported_without_its_password(kafka):
    uri = f"mongodb://reader:hunter2@127.0.0.1:{free_port()}/"
    names = {"MONGO__DATABASE": "chat", "MONGO__COLLECTION": "messages"}
    service = kafka.start("capture", MONGO__URI=uri, **names, FIELDS__ALL_PUBLIC="true")
    until(lambda: "MongoDB does not answer" in ask(service, "/readyz")[1])
    stop(service)
    assert "hunter2" not in service.log()


def test_a_stalled_loop_fails_its_health_check(monkeypatch):
    monkeypatch.setattr(endpoints, "health", health := Health())
    vitals = endpoints.own_vitals(Monitoring(stall_seconds=0.2))
    assert vitals.unhealthy() == []
    health.beat()
    assert "stalled" in until(vitals.unhealthy)[0]


def test_services_share_a_machine_unless_given_a_port_that_is_taken(kafka):
    services = [kafka.start("archive", MONITORING__PORT="") for _ in range(2)]
    assert [ask(service, "/healthz")[0] for service in services] == [200, 200]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = kafka.start("archive", "--port", str(taken.getsockname()[1]))
        wait_for_log(refused, "Change host or port")


def test_the_log_quotes_no_exception_and_no_credentials():
    try:
        int("a message's text")
    except ValueError:
        said = "at mongodb://ana:hun@ter2@127.0.0.1/\nnext"
        record = logging.LogRecord("any", logging.ERROR, "", 0, said, None, sys.exc_info())
    entry = json.loads(logs._Lines("worker", as_json=True).format(record))
    assert entry["message"] == "at mongodb://***@127.0.0.1/\nnext"
    assert entry["error"].startswith("ValueError")
    assert "message's" not in entry["error"]
