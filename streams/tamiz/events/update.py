"""The Update: what `offensive-content-updates` says of an edit or a deletion. It has no text."""

from typing import Any

from tamiz.events.message import Message, identity_of, tidied

Update = dict[str, Any]

_SCHEMA = 1


def update_of(message: Message, flagged: bool) -> Update:
    tidy = tidied(message)
    is_deletion = "text" not in tidy
    # A connector reports one deletion twice, as an event and as a tombstone.
    identity = identity_of(tidy, None if is_deletion else tidy["revision"])
    update = {
        "schema": _SCHEMA,
        "event_id": identity,
        "id": tidy["id"],
        "change": "deleted" if is_deletion else "edited",
        "revision": tidy["revision"],
    }
    where = {name: tidy[name] for name in ("community", "chat") if name in tidy}
    return update if is_deletion else update | where | {"flagged": flagged}
