import os
import re
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from harness import TAMIZ, tamiz, until
from tamiz.ops.demo import sample_chat

pytestmark = pytest.mark.usefixtures("detector")


def assert_counts_add_up(output, detector):
    counts = re.search(
        r"(\d+) messages in \((\d+) private.*, (\d+) flags out, (\d+) archived", output
    )
    sent, private, flags, archived = map(int, counts.groups())
    public = [line["text"] for line in (sample_chat() * 9)[:sent] if line["visibility"] == "public"]
    assert private == sent - len(public)
    assert (
        flags == archived == output.count("FLAG ") == detector.score_many(public).flagged.sum() > 0
    )


def test_the_demo_stops_by_itself_and_ignores_the_users_settings(mongod, detector):
    Path("tamiz.toml").write_text("not a config")
    run = tamiz("demo", "--seconds", 4.5, TAMIZ_TOPICS__FLAGS="elsewhere")
    assert run.returncode == 0, run.stderr
    assert "mongodb://127.0.0.1" in run.stdout
    assert re.search(r"API +http://127.0.0.1:\d+/docs", run.stdout)
    assert_counts_add_up(run.stdout, detector)


def test_without_mongodb_the_demo_says_so_and_produces_to_the_topic(tmp_path, detector):
    broken = tmp_path / "mongod"
    broken.write_text("#!/bin/sh\nexit 132\n")
    broken.chmod(0o755)
    run = tamiz("demo", "--seconds", 2, PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert "MongoDB is not available: mongod ended with status 132" in run.stdout
    assert_counts_add_up(run.stdout, detector)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("ending", "when"),
    [(signal.SIGINT, "FLAG"), (signal.SIGINT, "MongoDB"), (signal.SIGKILL, "FLAG")],
)
def test_no_process_is_left_behind(mongod, tmp_path, ending, when):
    if ending == signal.SIGKILL and not psutil.LINUX:
        pytest.skip("only Linux tells a child that its parent was killed")
    with subprocess.Popen(
        [*TAMIZ, "demo"],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as on a terminal
    ) as demo:
        assert any(line.startswith(when) for line in demo.stdout)
        children = psutil.Process(demo.pid).children(recursive=True)
        demo.send_signal(ending)
        rest = demo.stdout.read()
    assert children
    until(lambda: all(map(is_gone, children)), seconds=10)
    if ending == signal.SIGINT:
        assert (demo.returncode, list(tmp_path.iterdir())) == (0, [])
        assert "flags out" in rest
