"""Settings: from flags, then TAMIZ_<SECTION>__<KEY>, then tamiz.toml."""

from tamiz.settings.fields import Fields, Lookup, Rule, Stored
from tamiz.settings.loading import load_settings
from tamiz.settings.sections import (
    CONFIG_FILE,
    Archive,
    Kafka,
    Mongo,
    Monitoring,
    Privacy,
    Settings,
    Topics,
    Worker,
)

__all__ = [
    "CONFIG_FILE",
    "Archive",
    "Fields",
    "Kafka",
    "Lookup",
    "Mongo",
    "Monitoring",
    "Privacy",
    "Rule",
    "Settings",
    "Stored",
    "Topics",
    "Worker",
    "load_settings",
]
