"""No container engine is needed: Compose resolves the file, and tamiz parses what it would run."""

import json
import os
import re
import shutil
import subprocess
from itertools import takewhile
from pathlib import Path

import pytest
import typer
import yaml

from manual_pages import shell_commands, text_of
from tamiz.cli.main import app
from tamiz.errors import ServiceError
from tamiz.events.mapping import FieldMapping
from tamiz.ops.conda import fetched
from tamiz.review.store import address_of
from tamiz.settings import load_settings
from tamiz.telemetry.endpoints import FIRST_PORTS

ROOT = Path(__file__).parents[2]
FILLED_IN = {
    "TAMIZ_MONGO__URI": "mongodb://mongo:27017/?replicaSet=tamiz",
    "TAMIZ_MONGO__DATABASE": "rocketchat",
    "TAMIZ_ARCHIVE__PSEUDONYM_KEY": "a" * 64,
    "POSTGRES_PASSWORD": "b@d/for:a#url",
    "GRAFANA_PASSWORD": "c" * 64,
}


@pytest.fixture
def compose():
    try:
        program = next(fetched("compose", "docker-compose >=2", print).glob("bin/docker-compose"))
    except ServiceError as error:
        pytest.skip(str(error))
    shutil.copy(ROOT / "docker-compose.yml", ".")
    shutil.copytree(ROOT / "deploy", "deploy")

    def run(variables, *arguments):
        example = (ROOT / "deploy" / "example.env").read_text()
        example = re.sub(r"(?m)^# (?=TAMIZ_(FIELDS__PRESET|ARCHIVE__URL))", "", example)
        Path(".env").write_text(example + "".join(f"{n}={v}\n" for n, v in variables.items()))
        return subprocess.run([program, *arguments], capture_output=True, text=True)

    return run


@pytest.fixture
def services(compose):
    run = compose(FILLED_IN, "--profile", "*", "config", "--format", "json")
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout)["services"]


@pytest.mark.parametrize(
    "name", ["TAMIZ_MONGO__URI", "TAMIZ_ARCHIVE__PSEUDONYM_KEY", "POSTGRES_PASSWORD"]
)
def test_it_has_no_secret_of_its_own(compose, name):
    refused = compose(FILLED_IN | {name: ""}, "config")
    assert (refused.returncode, name in refused.stderr) == (1, True)


def test_with_no_profile_it_runs_the_stream_and_the_store_and_needs_nothing_for_grafana(compose):
    started = compose(FILLED_IN | {"GRAFANA_PASSWORD": ""}, "config", "--services").stdout.split()
    assert (
        " ".join(sorted(started)) == "archive capture dashboard init intake kafka postgres worker"
    )


def test_the_broker_alone_needs_no_settings_and_is_the_same_one(compose, services):
    alone = compose({}, "--file", "deploy/kafka.yml", "config", "--format", "json")
    project = json.loads(alone.stdout)
    assert (project["name"], project["services"]) == ("tamiz", {"kafka": services["kafka"]})


def test_grafana_does_not_start_without_a_password_which_no_other_service_gets(services):
    having = [name for name, s in services.items() if FILLED_IN["GRAFANA_PASSWORD"] in str(s)]
    assert having == ["grafana"]
    start = [word.replace("$$", "$") for word in services["grafana"]["entrypoint"]]
    run = subprocess.run(start, env={"GF_SECURITY_ADMIN_PASSWORD": ""}, capture_output=True)
    assert (run.returncode != 0, b"set GRAFANA_PASSWORD" in run.stderr) == (True, True)


def test_every_service_is_there_and_prometheus_scrapes_each(services):
    (job,) = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())[
        "scrape_configs"
    ]
    (found,) = job["dns_sd_configs"]
    assert set(found["names"]) == FIRST_PORTS.keys() - {"run"}
    for name in found["names"]:
        assert services[name]["command"][0] == name
        assert services[name]["environment"]["TAMIZ_MONITORING__PORT"] == str(found["port"])


def test_compose_takes_the_manuals_commands(compose, services):
    commands = [words[2:] for _, words in shell_commands() if words[:2] == ["docker", "compose"]]
    assert commands
    for words in commands:
        # It checks the options before --help. What follows a service's name is not its own.
        own = takewhile(lambda word: word not in services, words)
        assert compose(FILLED_IN, *own, "--help").returncode == 0, words
        assert {"up", "stop", "start"} & {*words} or services.keys() & words
    profiles = {name for service in services.values() for name in service.get("profiles", ())}
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", text_of("docs/deployment.md"))) == profiles


def test_workers_and_profiles_that_are_set_in_the_file_hold_for_every_command(compose):
    run = compose(FILLED_IN | {"WORKERS": 4, "COMPOSE_PROFILES": "api"}, "config", "--format=json")
    started = json.loads(run.stdout)["services"]
    assert (started["worker"]["scale"], "api" in started) == (4, True)


def test_what_is_mounted_exists(services):
    volumes = [volume for service in services.values() for volume in service.get("volumes", ())]
    bound = {Path(v["source"]).relative_to(Path.cwd()) for v in volumes if v["type"] == "bind"}
    assert {path for path in bound if (ROOT / path).exists()} == bound != set()


def test_tamiz_parses_each_command_line_and_environment(services, monkeypatch):
    ours = {name: s for name, s in services.items() if s["image"].startswith("tamiz:")}
    assert len(ours) == 8
    for name, service in ours.items():
        mounted = {volume["target"]: volume["source"] for volume in service["volumes"]}
        environment = dict(service["environment"])
        config = Path(mounted[environment["TAMIZ_CONFIG"]]).relative_to(Path.cwd())
        monkeypatch.setattr(os, "environ", environment | {"TAMIZ_CONFIG": str(ROOT / config)})
        command, *arguments = service["command"]
        parsed = typer.main.get_command(app).commands[command].make_context(command, arguments)
        settings = load_settings(Path(parsed.params["config"]))
        settings.require(
            "kafka.bootstrap_servers", "mongo.uri", "mongo.database", "mongo.collection"
        )
        FieldMapping(settings.fields, settings.privacy)
        assert settings.archive.secret()
        advertised = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
        assert f"://{settings.kafka.bootstrap_servers}" in advertised
        file_system = services["namenode"]["environment"]["CORE-SITE.XML_fs.defaultFS"]
        assert settings.archive.url.startswith(file_system)
        store, server = address_of(settings.store), services["postgres"]["environment"]
        assert (store.host, store.username) == ("postgres", server["POSTGRES_USER"])
        assert environment["PGPASSWORD"] == server["POSTGRES_PASSWORD"] == "b@d/for:a#url"
        if name != "init":
            assert f":{settings.monitoring.port}/healthz" in service["healthcheck"]["test"][-1]


def test_images_are_pinned_ports_are_on_loopback_and_workers_can_be_scaled(services):
    for name, service in services.items():
        assert re.search(r":v?\d+(\.\d+)+$", service["image"])
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        assert "healthcheck" in service or name.endswith("init")
    assert not {"ports", "container_name", "hostname"} & services["worker"].keys()
    assert services["kafka"]["environment"]["KAFKA_AUTO_CREATE_TOPICS_ENABLE"] == "false"


def test_the_image_copies_what_exists_and_does_not_run_as_root():
    dockerfile = (ROOT / "deploy" / "Dockerfile").read_text()
    allowed = (ROOT / "deploy" / "Dockerfile.dockerignore").read_text().split()
    copied = [
        name for line in re.findall(r"(?m)^COPY (\w.*) \S+$", dockerfile) for name in line.split()
    ]
    assert copied
    assert all((ROOT / name).exists() and f"!{name}" in allowed for name in copied)
    assert not [line for line in allowed if line.startswith("models")]  # Promotion reads the suite.
    assert re.search(r"(?m)^USER [1-9]", dockerfile)
