"""Flags and decisions to a webhook: each by itself and signed, or gathered for a team's chat.

A webhook has a place in the store's flags and one in its decisions, and no queue. So what it is
sent is read at that moment, and has nothing that was erased while it was down.
"""

import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from threading import Event
from typing import Any

import httpx
import orjson
from sqlalchemy import Connection
from standardwebhooks.webhooks import Webhook as Signer

from tamiz.notices import slack, wording
from tamiz.notices.destination import UndeliveredError, remember, told_to
from tamiz.review.outgoing import (
    Outgoing,
    Stretch,
    decisions_after,
    flags_after,
    iso_at,
    numbered_before,
)
from tamiz.review.store import HOUR, Store, counter, key_of, now
from tamiz.review.tables import counters
from tamiz.settings import Settings
from tamiz.tables.encoding import to_json
from tamiz.telemetry.logs import log
from tamiz.telemetry.metrics import notices

_ANSWER_S = 15
_ITEMS_A_READ, _SENT_A_SAVE = 1_000, 50
_TRIES_IF_REFUSED = 5
# These are about one request. Waiting for ever on it would hold up all the later ones.
_REFUSALS = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
_READERS: dict[str, Callable[[Connection, int, int], Stretch]] = {
    "flags": flags_after,
    "decisions": decisions_after,
}
_TYPES = {"flags": "message.flagged", "decisions": "message.decided"}


class GoneError(Exception):
    """The other side wants no more."""


class Hook:
    def __init__(self, store: Store, settings: Settings, name: str, stop: Event) -> None:
        self.name, self._store, self._stop = f"webhook {name}", store, stop
        self._hook = hook = settings.webhooks[name]
        self._address, self._refusals = settings.dashboard.address, 0
        self._gather = round(settings.notify.gather_seconds * 1_000) * (hook.format == "slack")
        self._signers = list(map(Signer, (hook.secret or "").split()))
        self._client = httpx.Client(
            timeout=_ANSWER_S,
            proxy=hook.proxy,
            trust_env=False,
            verify=ssl.create_default_context(),
        )
        self._since = self._start()

    def deliver(self) -> None:
        """One stream after the other, so that a decision never comes before its flag."""
        for stream in _READERS:
            while stream in self._hook.events and self._deliver_some(stream):
                if self._stop.is_set():
                    return

    def _start(self) -> int:
        """A new webhook begins an hour back, whatever the store holds or is still to read."""
        with self._store.writing() as writing:
            if (since := counter(writing.connection, f"{self.name}:since")) is None:
                since = writing.now - HOUR
                first = {"since": since, **numbered_before(writing.connection, since)}
                rows = [{"name": f"{self.name}:{name}", "value": n} for name, n in first.items()]
                writing.insert(counters, rows)
        return since

    def _deliver_some(self, stream: str) -> bool:
        """Whether there may be more."""
        with self._store.reading() as connection:
            done = reached = counter(connection, place := f"{self.name}:{stream}") or 0
            items, last = _READERS[stream](connection, done, _ITEMS_A_READ)
            told = told_to(connection, self.name) if items else {}
        items = list(filter(self._wants, items))
        if last == done or (items and now() < items[0].at + self._gather):
            return False
        try:
            if self._hook.format == "slack":
                text, after = slack.summary(stream, items, told, self._hook, self._address)
                if text:
                    self._post(slack.payload(text), items[0].event["event_id"])
                told = after
            else:
                for item in items[:_SENT_A_SAVE]:
                    self._post(self._payload(stream, item), item.event["event_id"])
                    reached = item.number
                    if self._stop.is_set():
                        return False
            reached = last if reached == done or reached == items[-1].number else reached
        finally:
            if reached > done:
                with self._store.writing() as writing:
                    writing.put(counters, [{"name": place, "value": reached}])
                    if told:
                        remember(writing, self.name, told)
        return True

    def _wants(self, item: Outgoing) -> bool:
        hook = self._hook
        return (
            item.happened_at >= self._since
            and (not hook.communities or item.event.get("community", "") in hook.communities)
            and (not hook.labels or not set(hook.labels).isdisjoint(item.labels))
            and item.score >= hook.min_score
        )

    def _payload(self, stream: str, item: Outgoing) -> dict[str, Any]:
        data = item.event | {"link": wording.case_link(self._address, item.case)}
        if self._hook.include_text:
            names = "start", "end", "label"
            spans = [dict(zip(names, span, strict=True)) for span in orjson.loads(item.spans)]
            data |= {"text": item.text, "spans": spans}
        return {"type": _TYPES[stream], "timestamp": iso_at(item.happened_at), "data": data}

    def _post(self, payload: dict[str, Any], event_id: str) -> None:
        body = to_json(payload)
        headers = {"content-type": "application/json", "user-agent": "tamiz"}
        if self._signers:
            identity = f"msg_{key_of(event_id, payload.get('type', '')).hex()}"
            moment = datetime.now(UTC)
            signatures = (signer.sign(identity, moment, body.decode()) for signer in self._signers)
            headers["webhook-id"] = identity
            headers["webhook-timestamp"] = str(int(moment.timestamp()))
            headers["webhook-signature"] = " ".join(signatures)
        try:
            # The answer's body is never read, as it could be of any size.
            with self._client.stream(
                "POST", self._hook.url, content=body, headers=headers
            ) as answer:
                status, asked = answer.status_code, answer.headers.get("retry-after", "")
        except httpx.HTTPError as error:
            raise UndeliveredError(f"it does not answer ({type(error).__name__})") from None
        if status == HTTPStatus.GONE:
            raise GoneError
        self._refusals = self._refusals + 1 if status in _REFUSALS else 0
        if self._refusals == _TRIES_IF_REFUSED:
            log.error(
                "The %s keeps answering %d to one notice, which is given up.", self.name, status
            )
            notices.labels(self.name, "given up").inc()
            self._refusals = 0
        elif answer.is_success:
            notices.labels(self.name, "sent").inc()
        else:
            hint = ", and redirects are not followed" if answer.is_redirect else ""
            raise UndeliveredError(f"it answers {status}{hint}", _seconds(asked))


def _seconds(retry_after: str) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        if retry_after.isdecimal():
            return int(retry_after[:9])
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0
