"""Settings: from flags, then TAMIZ_<SECTION>__<KEY>, then tamiz.toml."""

from tamiz.settings.fields import Fields, Lookup, Rule, Stored
from tamiz.settings.loading import load_settings
from tamiz.settings.review import Api, Dashboard, Listening, Notify, Smtp, Store, Webhook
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
    "Api",
    "Archive",
    "Dashboard",
    "Fields",
    "Kafka",
    "Listening",
    "Lookup",
    "Mongo",
    "Monitoring",
    "Notify",
    "Privacy",
    "Rule",
    "Settings",
    "Smtp",
    "Store",
    "Stored",
    "Topics",
    "Webhook",
    "Worker",
    "load_settings",
]
