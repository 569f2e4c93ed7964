"""All that a dialect can ask for. Each request is held here to its key, the limits and a policy."""

from collections.abc import Sequence
from http import HTTPStatus

from tamiz.api.callers import Caller
from tamiz.api.lanes import Lane
from tamiz.api.refusals import RequestError, forbidden, invalid, unavailable
from tamiz.api.scoring import Judged, Scorer
from tamiz.api.sending import Sender
from tamiz.api.stored import Stored
from tamiz.detect.detector import Detector
from tamiz.errors import ServiceError, SettingsError
from tamiz.events.message import Message, Skip, checked
from tamiz.events.policy import BUILT_IN, Policy
from tamiz.events.records import UnreadableError, keyed_by_id
from tamiz.review.suggestions import Suggestion, suggest
from tamiz.settings import Settings
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import warn_now_and_then
from tamiz.telemetry.metrics import FLAGGED, SCORED, SENT, Tally
from tamiz.text.limits import too_long
from tamiz.vocabulary import MAY_SEE_TOPICS

_SUGGESTIONS_WAITING = 200


class Desk:
    def __init__(self, settings: Settings, stored: Stored, scorer: Scorer, tally: Tally) -> None:
        self.settings, self._stored, self._scorer, self._tally = settings, stored, scorer, tally
        self._sender = Sender(settings.kafka) if settings.kafka.bootstrap_servers else None
        self._writing = Lane("store", 1, _SUGGESTIONS_WAITING)

    @property
    def detector(self) -> Detector:
        return self._scorer.detector

    def policy(self, caller: Caller, community: str | None) -> Policy:
        return self._stored.policies.get(caller.community(community), BUILT_IN)

    async def judge(
        self, caller: Caller, texts: Sequence[str], community: str | None, *, topics: bool = False
    ) -> list[Judged]:
        """The verdicts under the community's policy. Nothing is kept of the texts."""
        policy = self.policy(caller, community)
        if topics:
            caller.require(MAY_SEE_TOPICS)
        caller.pay_for(len(texts))
        for at, text in enumerate(texts):
            if reason := too_long(text):
                subject = f"item {at}" if len(texts) > 1 else "this"
                raise RequestError("text_too_long", f"Cannot score {subject}: {reason}.")
        verdicts, counts = await self._scorer(texts, policy), self._tally.counts
        counts[SCORED] += len(verdicts)
        for verdict in verdicts:
            verdict["policy"] = policy.version
            if verdict["flagged"]:
                counts[FLAGGED] += 1
            if not topics:
                del verdict["topics"], verdict["topic_spans"]
        return verdicts

    async def send(self, caller: Caller, messages: Sequence[Message]) -> dict[int, Skip]:
        """Returns, once the broker has the rest, why any may not be read. A bad one stops all."""
        caller.pay_for(len(messages))
        topic, readable = self.settings.topics.messages, self.settings.privacy.readable
        records, skipped = [], {}
        for at, given in enumerate(messages):
            try:
                message = checked(given, readable)
            except UnreadableError as error:
                raise invalid(f"None was sent, as in message {at} {error}.") from None
            if isinstance(message, Skip):
                skipped[at] = message
                continue
            if "text" in message:
                if community := caller.community(message.pop("community", None)):
                    message["community"] = community
                if caller.key.communities:
                    message["scoped"] = True
            elif caller.key.communities:
                raise forbidden("A deletion holds in every community, so needs a key for all.")
            records.append(keyed_by_id(topic, message))
        if not self._sender:
            raise RequestError(
                "no_broker",
                "There is no stream to send to. Set bootstrap_servers under [kafka].",
                HTTPStatus.NOT_IMPLEMENTED,
            )
        if records:
            await self._sender(records)
        self._tally.counts[SENT] += len(records)
        self._tally.skipped.update(skipped.values())
        return skipped

    async def suggest(self, caller: Caller, community: str | None, suggestion: Suggestion) -> None:
        """Returns once it is in the store."""
        community = caller.community(community)

        def keep() -> None:
            suggest(self._stored.store(), caller.key.name, community, suggestion)

        try:
            with self._writing.holding(1):
                await self._writing.run(keep)
        except (ServiceError, SettingsError) as error:
            warn_now_and_then(str(error))
            raise unavailable("The store does not answer. tamiz's log says why.") from None

    async def tend(self) -> None:
        """For the event loop to call once a second."""
        health.beat()
        if self._sender:
            self._sender.tend()

    def close(self) -> None:
        self._writing.close()
        if self._sender:
            self._sender.close()
