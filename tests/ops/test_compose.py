"""No container engine is needed: Compose resolves the file, and tamiz parses what it would run."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import typer

from tamiz.cli.main import app
from tamiz.errors import ServiceError
from tamiz.events.mapping import FieldMapping
from tamiz.ops.conda import fetched
from tamiz.settings import load_settings

ROOT = Path(__file__).parents[2]
FILLED_IN = {
    "TAMIZ_MONGO__URI": "mongodb://mongo:27017/?replicaSet=tamiz",
    "TAMIZ_MONGO__DATABASE": "rocketchat",
    "TAMIZ_ARCHIVE__PSEUDONYM_KEY": "a" * 64,
}


@pytest.fixture
def compose():
    try:
        program = next(fetched("compose", "docker-compose >=2", print).glob("bin/docker-compose"))
    except ServiceError as error:
        pytest.skip(str(error))
    shutil.copy(ROOT / "docker-compose.yml", ".")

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


def test_it_has_no_secret_of_its_own_and_by_default_no_database(compose):
    refused = compose({}, "config")
    assert (refused.returncode, ".env" in refused.stderr) == (1, True)
    started = compose(FILLED_IN, "config", "--services").stdout.split()
    assert sorted(started) == ["archive", "capture", "dashboard", "init", "kafka", "worker"]


def test_tamiz_parses_each_command_line_and_environment(services, monkeypatch):
    ours = {name: s for name, s in services.items() if s["image"].startswith("tamiz:")}
    assert len(ours) == 7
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
        if name != "init":
            assert f":{settings.monitoring.port}/healthz" in service["healthcheck"]["test"][-1]


def test_images_are_pinned_ports_are_on_loopback_and_workers_can_be_scaled(services):
    for name, service in services.items():
        assert re.search(r":\d+\.\d+\.\d+$", service["image"])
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
    assert re.search(r"(?m)^USER [1-9]", dockerfile)
