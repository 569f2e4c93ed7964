import csv
import json
import os
import pty
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from joblib import cpu_count

from harness import HARMLESS, INSULT, TAMIZ, tamiz

pytestmark = pytest.mark.usefixtures("detector")


def test_check_shows_the_verdict_and_the_reason():
    run = tamiz("check", "eres un inútil")
    assert run.returncode == 0
    assert "FLAGGED" in run.stdout
    assert 'reason: "inútil" (insult)' in run.stdout


def test_check_as_json_is_the_librarys_verdict(detector):
    assert json.loads(tamiz("check", "--json", INSULT).stdout) == detector.score(INSULT).to_dict()


def test_a_message_cannot_command_the_terminal():
    shown = tamiz("check", "[red]hola[/x] :smile: \x1b[2J\x1b]0;x\x07").stdout
    assert shown.startswith("[red]hola[/x] :smile: \ufffd[2J\ufffd]0;x\ufffd\n")


def test_score_keeps_the_columns_and_the_order(detector):
    Path("a.csv").write_text(f"id;Mensaje;score\n007;{INSULT};9\n8;;7\n")
    run = tamiz("score", "a.csv")
    assert (run.returncode, run.stderr) == (0, "")
    assert list(map(json.loads, run.stdout.splitlines())) == [
        {"id": "007", "Mensaje": INSULT, "input_score": "9", **detector.score(INSULT).to_dict()},
        {"id": "8", "Mensaje": "", "input_score": "7", **detector.score("").to_dict()},
    ]


def test_a_bad_row_is_reported_keeps_its_place_and_fails_the_run():
    rows = [json.dumps({"text": text}) for text in ("\ud83d\0", "a" * 50_001, INSULT)]
    run = tamiz("score", "-", stdin="\n".join(["", rows[0], "{oops", *rows[1:]]))
    scored = list(map(json.loads, run.stdout.splitlines()))
    assert run.returncode == 1
    assert [row.get("flagged") for row in scored] == [False, None, None, True]
    assert scored[1]["error"].startswith("line 3: it is not valid JSON")
    assert "line 4: the text has 50,001 characters" in run.stderr


@pytest.mark.parametrize("output", ["b.jsonl", "b.csv"])
def test_a_large_file_keeps_its_order_across_processes(detector, output):
    texts = [f"{INSULT if number % 97 == 0 else HARMLESS} {number}" for number in range(15_000)]
    Path("a.txt").write_text("\n".join(texts))
    assert tamiz("score", "a.txt", "--output", output).returncode == 0
    lines = Path(output).read_text("utf-8-sig").splitlines()
    rows = list(csv.DictReader(lines) if output == "b.csv" else map(json.loads, lines))
    assert [row["text"] for row in rows] == texts
    assert [float(row["score"]) for row in rows] == detector.score_many(texts).scores.tolist()


def test_a_deeply_nested_row_of_a_large_file_is_scored():
    rows = [json.dumps({"text": HARMLESS})] * 5_000 + [f'{{"text":"a","x":{"[" * 900}{"]" * 900}}}']
    Path("a.jsonl").write_text("\n".join(rows))
    run = tamiz("score", "a.jsonl")
    assert (run.returncode, run.stdout.count('"flagged"')) == (0, 5_001)


def test_no_scoring_process_outlives_the_command():
    Path("a.txt").write_text(f"{HARMLESS}\n" * 200_000)
    with subprocess.Popen([*TAMIZ, "score", "a.txt"], stdout=subprocess.PIPE) as process:
        for _ in range(10_000):
            process.stdout.readline()
        children = psutil.Process(process.pid).children()
        process.kill()
        process.stdout.read()  # which ends once no process holds the pipe
    assert len(children) == (cpu_count() if cpu_count() > 1 else 0)


def test_score_answers_a_pipe_line_by_line():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*TAMIZ, "score", "-"], **pipes) as process:
        for text in (INSULT, HARMLESS):
            print(text, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["flagged"] == (text == INSULT)


def test_output_gets_a_column_a_label_and_a_terminal_gets_progress():
    Path("a.txt").write_text(f"{INSULT}\n{HARMLESS}\n")
    screen, terminal = pty.openpty()
    command = [*TAMIZ, "score", "a.txt", "--output", "b.csv"]
    shown = b""
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert b"Scoring" in shown
    rows = list(csv.DictReader(Path("b.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["flagged"], float(row["insult"]) > 0.5) for row in rows] == [
        ("true", True),
        ("false", False),
    ]


def test_score_will_not_overwrite_its_input():
    Path("a.csv").write_text("text\nhola\n")
    assert "would overwrite" in tamiz("score", "a.csv", "-o", "./a.csv").stderr
    assert Path("a.csv").read_text() == "text\nhola\n"


@pytest.mark.parametrize(
    ("command", "environment", "named"),
    [
        ("worker", {}, "TAMIZ_KAFKA__BOOTSTRAP_SERVERS"),
        ("capture", {"TAMIZ_KAFKA__BOOTSTRAP_SERVERS": "127.0.0.1:1"}, "TAMIZ_MONGO__URI"),
        (
            "capture",
            {
                "TAMIZ_KAFKA__BOOTSTRAP_SERVERS": "127.0.0.1:1",
                "TAMIZ_MONGO__URI": "mongodb://127.0.0.1:1",
                "TAMIZ_MONGO__DATABASE": "chat",
                "TAMIZ_MONGO__COLLECTION": "messages",
            },
            "TAMIZ_FIELDS__ALL_PUBLIC",
        ),
    ],
)
def test_a_service_names_the_setting_that_is_missing(command, environment, named):
    run = tamiz(command, **environment)
    assert run.returncode == 1
    assert named in run.stderr
    assert "Traceback" not in run.stderr
