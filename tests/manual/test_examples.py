"""The manual's examples, run in this process, and with `fast` where they name no model."""

import csv
import json
import re
import tomllib
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import googleapiclient.discovery
import httpx
import openai
import pyarrow.parquet
import pytest
import xlsxwriter
from typer.testing import CliRunner

from calling import comment
from harness import HARMLESS, INSULT, insults
from manual_pages import examples, shell_commands
from tamiz.api.server import serving
from tamiz.archive.rows import FLAGS
from tamiz.cli.main import app
from tamiz.connectors.topics import topic_table
from tamiz.lab.recipe_files import validated
from tamiz.lab.written_rows import training_examples
from tamiz.ops.embedded_broker import EmbeddedBroker
from tamiz.settings import Topics, load_settings
from tamiz.telemetry.metrics import Tally

pytestmark = pytest.mark.usefixtures("_cheap_hashes")


def run(page, start, *more):
    """What each of the page's commands that start so prints."""
    found = [w for _, w in shell_commands([page]) if " ".join(w).startswith(f"tamiz {start}")]
    assert found
    results = [CliRunner().invoke(app, [*w[1:], *more], catch_exceptions=False) for w in found]
    assert not any(result.exit_code for result in results), [result.output for result in results]
    return [result.stdout for result in results]


@pytest.fixture
def broker(monkeypatch, mock_kafka):
    for name, value in mock_kafka.environment().items():
        monkeypatch.setenv(name, value)
    return mock_kafka


@pytest.mark.parametrize("page", ["README.md", "docs/scoring.md"])
def test_checking_a_text_and_scoring_files(page):
    Path("chat.csv").write_text(f"id,text\n007,{INSULT}\n", "utf-8")
    with xlsxwriter.Workbook("chat.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["text", INSULT])
    for said in run(page, "check", "--model=fast"):
        assert "FLAGGED" in said or json.loads(said)["flagged"]
    for said in run(page, "score chat.", "--model=fast"):
        assert not said or json.loads(said)["flagged"]
    assert Path("scored.xlsx").exists()


def test_python(detector, capsys):
    (_, readme), (_, scoring) = examples("python", ["README.md", "docs/scoring.md"])
    exec(readme, {})
    assert capsys.readouterr().out.strip() == readme.rpartition("# ")[2].strip()
    exec(scoring, {})
    assert re.findall(r"True|False", capsys.readouterr().out) == ["True", "False", "True"]


def test_connecting_a_chat(monkeypatch, mongo_uri, collection):
    page = "docs/connect.md"
    monkeypatch.setenv("TAMIZ_WORKER__MODEL", "fast")
    monkeypatch.setenv("TAMIZ_MONGO__URI", mongo_uri)
    monkeypatch.setenv("TAMIZ_MONGO__DATABASE", collection.database.name)
    for is_private in (False, True):
        room = collection.database.rooms.insert_one({"name": "3B", "private": is_private})
        where = {"room_id": room.inserted_id, "created_at": datetime.now(UTC)}
        collection.insert_one({"body": INSULT, "user": {"id": "u17", "name": "Pau"}, **where})
    with closing(EmbeddedBroker(topic_table(Topics()))) as started:
        run(page, "init", f"--bootstrap-servers={started.address}")
        config = Path("tamiz.toml").read_text("utf-8")
        for table in examples("toml", [page])[0][1].split("\n\n"):
            config = config.replace(table.partition("\n")[0] + "\n", table + "\n", 1)
        Path("tamiz.toml").write_text(config, "utf-8")
        run(page, "users add")
        (said,) = run(page, "doctor")
    assert "1 would be sent, 1 skipped (not public)" in said
    assert "warning fields" not in said
    assert "has 1 account" in said


def test_training_and_replaying(broker):
    harmless = [row.text for row in training_examples("es") if not row.truth["score"]][:90]
    rows = [(t + " zorblax" * (n % 3 == 0), n % 3 == 0) for n, t in enumerate(harmless)]
    with Path("labelled.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    run("docs/training.md", "train labelled.csv", "--model=fast")
    run("docs/training.md", "evaluate labelled.csv")
    assert Path("report.html").exists()
    assert "urrutia/cnn-gru" in run("docs/recipes.md", "recipes")[0]
    broker.send(*insults(1), {"id": "fine", "text": HARMLESS})
    (report,) = map(json.loads, run("docs/replay.md", "replay --model ours --since 7d", "--json"))
    assert (report["scored"], report["newly_flagged"]["count"]) == (2, 1)


def test_dead_letters_and_erasure(broker, store):
    assert all(run("docs/operating.md", "dead"))
    run("docs/privacy.md", "erase")
    assert broker.values(broker.topics.erasures)


def test_reading_the_archive():
    (folder := Path("archive/offensive-content/date=2027-01-02")).mkdir(parents=True)
    twice = [{"event_id": "e1", "produced_at": datetime.now(UTC)}] * 2
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(twice, FLAGS), folder / "p000-0.parquet")
    ((_, example),) = examples("python", ["docs/replay.md"])
    names = {"duckdb": duckdb, "pyarrow": pyarrow}
    assert [len(eval(line, names)) for line in example.splitlines()] == [1, 2]


def test_calling_the_api(broker, store, monkeypatch):
    page = "docs/api.md"
    monkeypatch.setenv("no_proxy", "*")
    key = max(run(page, "keys add")[0].split(), key=len)
    with serving(load_settings(), Tally()) as server:
        ours = f"127.0.0.1:{server.port}"
        for _, (program, *arguments) in shell_commands([page]):
            if program == "curl":
                address, _, body = arguments
                url = "http://" + address.replace("localhost:8701", ours)
                answer = httpx.post(url, json=json.loads(body), params={"key": key})
                assert answer.status_code == 200, answer.text
        perspective, moderations = (
            text.replace("localhost:8701", ours) for _, text in examples("python", [page])
        )
        names = {"KEY": key, "googleapiclient": googleapiclient, "openai": openai}
        exec(perspective, names)
        scores = names["client"].comments().analyze(body=comment(INSULT)).execute()
        assert "TOXICITY" in scores["attributeScores"]
        setting_up, call = moderations.splitlines()
        exec(setting_up, names)
        assert eval(call, names) is True
    assert len(broker.values(broker.topics.messages)) == 1
    assert "chat-server" in run(page, "keys list")[0]
    run(page, "keys revoke")


@pytest.mark.parametrize(("page", "text"), examples("toml"), ids=lambda text: text[:20])
def test_each_example_of_settings_or_a_recipe_is_accepted(page, text):
    given = tomllib.loads(text)
    if page == "docs/recipes.md":
        accepted = validated(given, page)
    else:
        Path("tamiz.toml").write_text(text, "utf-8")
        accepted = load_settings()
    assert given.keys() <= accepted.model_fields_set
