import re
from pathlib import Path

import pytest

from tamiz.connectors import clients
from tamiz.errors import SettingsError
from tamiz.ops.init import write_config
from tamiz.settings import Kafka, Settings, load_settings


def load(text, flags=None):
    Path("tamiz.toml").write_text(text)
    return load_settings(flags=flags)


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    monkeypatch.setenv("TAMIZ_MONGO__DATABASE", "2027")
    monkeypatch.setenv("TAMIZ_MONGO__COLLECTION", "variable")
    text = '[mongo]\nuri = "file"\ndatabase = "file"\ncollection = "file"'
    mongo = load(text, {"mongo.collection": "flag", "mongo.uri": None}).mongo
    assert (mongo.uri, mongo.database, mongo.collection) == ("file", "2027", "flag")


def test_kafka_properties_however_they_are_written(monkeypatch):
    monkeypatch.setenv("TAMIZ_KAFKA__PROPERTIES__SASL_PASSWORD", "007")
    settings = load('[kafka.properties]\nsasl.username = "a"\n"linger.ms" = 1')
    assert settings.kafka.properties == {
        "sasl.username": "a",
        "linger.ms": 1,
        "sasl.password": "007",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[kafka]\nbootstrap_server = "a"', "Did you mean 'bootstrap_servers'"),
        ("[kafak]\na = 1", "Did you mean 'kafka'"),
        ("[mongo]\nall_public = true", r"belongs under \[fields\]"),
        ('[topics]\nflags = "chat-messages"', "a name of its own"),
        ('[fields]\ntext = "$where"', "give a field"),
        ('[fields]\ntext = "parts.0.text"', "position in an array"),
        ('[fields]\npreset = "rocket"', "Did you mean 'rocketchat'"),
        ('[fields]\npreset = "rocketchat"\nall_public = true', "not both"),
        ('[[fields.rules]]\nhas = ["t"]', "either skip"),
        ('[[fields.rules]]\nhas = ["t"]\nskipp = "a"', "Did you mean 'skip'"),
        ('[fields.lookups.room]\ncollection = "r"\nkey = "a"\nmach = "b"', "mean 'match'"),
        ('[fields.lookups.room]\ncollection = "rooms"\nkey = "room"', "leads back"),
        ('[fields]\nvisibility = "v"\nall_public = true', "not both"),
        ('[fields.visibility_values]\npublic = ["direct"]', "two kinds"),
        ("[kafka", "not valid TOML"),
        ("[mongo]\n[mongo]", "the table that is there already"),
        ('[mongo]\nuri = "mongodb://ana:a@b/c@127.0.0.1/"', "%2F"),
    ],
)
def test_a_mistake_is_explained(text, message):
    with pytest.raises(SettingsError, match=message):
        load(text)


@pytest.mark.parametrize("name", ["TAMIZ_FIELD__TEXT", "TAMIZ_FIELDS__TXT", "TAMIZ_MONGO_URI"])
def test_a_misspelt_variable_is_explained(monkeypatch, name):
    monkeypatch.setenv(name, "body")
    with pytest.raises(SettingsError, match="Did you mean"):
        load_settings()


def test_an_error_quotes_no_value():
    with pytest.raises(SettingsError) as refusal:
        load('[mongo]\nurl = "mongodb://ana:hunter2@127.0.0.1"')
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("name", ["acks", "enable.auto.commit", "enable.idempotence", "group.id"])
def test_properties_that_delivery_depends_on_are_refused(name):
    with pytest.raises(SettingsError, match=f"Remove {name}"):
        clients.producer(Kafka(bootstrap_servers="127.0.0.1:1", properties={name: "0"}))


def test_the_first_config_is_private_and_shows_every_setting():
    path = Path("tamiz.toml")
    assert write_config(path, None)
    assert path.stat().st_mode & 0o077 == 0
    written = load_settings().model_dump()
    assert len(written["archive"]["pseudonym_key"]) == 64
    written["archive"]["pseudonym_key"] = None
    assert written == Settings().model_dump()
    uncommented = re.sub(r"(?m)^# (?!all_public)(\S+ = |\[\S+\]$)", r"\1", path.read_text())
    sections = dict(load(uncommented.replace("whsec_…", "whsec_" + "A" * 32)))
    sections |= sections.pop("webhooks")
    assert "NAME" in sections
    for name, section in sections.items():
        assert set(dict(section)) - section.model_fields_set <= {"all_public"}, name
