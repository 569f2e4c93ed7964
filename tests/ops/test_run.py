import signal

import psutil

from harness import INSULT, ask, entries, insults, source_of, stop, until, wait_for_log
from hdfs import archived
from monitored import named_metrics, served_metrics


def children(service, command):
    found = psutil.Process(service.process.pid).children()
    return [
        p for p in found if p.status() != psutil.STATUS_ZOMBIE and p.cmdline()[-1:] == [command]
    ]


def test_run_keeps_every_service_going_and_serves_each_metric_that_is_named(
    kafka, mongo_uri, collection
):
    run = kafka.start("run", **source_of(mongo_uri, collection), MONITORING__STALL_SECONDS=8)
    until(lambda: ask(run, "/readyz")[0] == 200)
    children(run, "capture")[0].kill()
    children(run, "worker")[0].send_signal(signal.SIGSTOP)
    collection.insert_one({"text": INSULT})
    wait_for_log(run, "worker-1 has stalled")
    until(kafka.committed)
    until(lambda: 'tamiz_flagged_total{process="worker-1"} 1.0' in ask(run, "/metrics")[1])
    assert 'tamiz_restarts_total{process="capture-1"} 1.0' in ask(run, "/metrics")[1]
    until(lambda: 'tamiz_waiting_rows{process="archive-1"} 1.0' in ask(run, "/metrics")[1])
    until(lambda: ask(run, "/readyz")[0] == 200)
    assert {"tamiz_lost_records", "process_cpu_seconds_total"} < named_metrics()
    assert named_metrics() - served_metrics(ask(run, "/metrics")[1]) == set()
    stop(run)
    assert len(archived("archive", kafka.topics.flags)) == 1
    assert {entry["service"] for entry in entries(run)} == {
        "run",
        "capture",
        "worker",
        "archive",
        "api",
        "intake",
        "dashboard",
    }


def test_processes_are_members_of_one_group(kafka):
    workers = kafka.start("worker", "--processes", "2")

    def shares():
        said = {
            e["pid"]: e["message"] for e in entries(workers) if e["message"].startswith("Reading")
        }
        return sorted(message.count(",") for message in said.values())

    until(lambda: shares() == [1, 2])
    for partition in range(3):
        kafka.send(*insults(10, 10 * partition), partition=partition)
    until(lambda: kafka.committed() == 30)
    members = children(workers, "worker")
    stop(workers)
    assert (len(members), any(member.is_running() for member in members)) == (2, False)
    assert kafka.written(kafka.topics.flags) == 30


def test_it_gives_up_when_every_service_keeps_failing(kafka):
    run = kafka.run("run", "--model", "none", ARCHIVE__PSEUDONYM_KEY="", DASHBOARD__ENABLED=False)
    assert run.returncode == 1
    assert "There is no model" in run.stderr
    assert "Every service keeps failing" in run.stderr
