"""`tamiz replay`: scoring a period again, and comparing the flags with those raised at the time."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from heapq import heappush, heappushpop
from typing import Any, Protocol

from tamiz.archive.folders import open_folders
from tamiz.archive.reader import ArchiveReader
from tamiz.archive.rows import PSEUDONYMISED, messages_of
from tamiz.connectors.compacted import erasure_table, policy_table
from tamiz.connectors.lookups import lookups_on_demand
from tamiz.connectors.topic_range import Missing, Period, TopicReader
from tamiz.detect.detector import Detector
from tamiz.errors import ServiceError
from tamiz.events.flag import Flag
from tamiz.events.message import NOT_PUBLIC, UNREADABLE, Message, Version, version_of
from tamiz.events.policy import Policies
from tamiz.events.reading import RecordReader, read_flag
from tamiz.events.values import iso_time
from tamiz.services.batches import read_all
from tamiz.services.moderation import raised_by
from tamiz.settings import Settings
from tamiz.telemetry.metrics import Tally
from tamiz.vocabulary import UNASSIGNED

_EXAMPLES = 10
_CLOCKS_DIFFER_BY = timedelta(hours=1)


class Past(Protocol):
    """Where the messages, and the flags that they got, are read from."""

    marks: dict[str, bool]  # that its flags get
    policies: Policies  # today's

    def messages(self, period: Period, tally: Tally) -> Iterator[tuple[list[Message], float]]:
        """In batches, each with the share that is read by then."""

    def flags(self, period: Period) -> Iterator[Flag]: ...

    def missing(self) -> list[Missing]: ...


def _todays_policies(settings: Settings) -> Policies:
    """With no topics watched, as a replay raises no alerts."""
    policies = policy_table(settings).now() if settings.kafka.bootstrap_servers else {}
    return {name: policy.model_copy(update={"topics": ()}) for name, policy in policies.items()}


class OnTopics:
    def __init__(self, settings: Settings) -> None:
        settings.require("kafka.bootstrap_servers")
        self.marks = {"replayed": True}
        self._settings, self.policies = settings, _todays_policies(settings)
        self._messages = TopicReader(settings.kafka, settings.topics.messages)
        self._flags = TopicReader(settings.kafka, settings.topics.flags)

    def messages(self, period: Period, tally: Tally) -> Iterator[tuple[list[Message], float]]:
        with lookups_on_demand(self._settings) as look_up:
            reader = RecordReader(self._settings, look_up)
            erasures = erasure_table(self._settings).now()
            for batch in self._messages.batches(period):
                _, messages, failures = read_all(reader.read, batch, tally, erasures)
                tally.skipped += Counter({UNREADABLE: len(failures)})
                yield [m for m in messages if "text" in m], self._messages.share_read

    def flags(self, period: Period) -> Iterator[Flag]:
        for batch in self._flags.batches(period):
            yield from read_all(read_flag, batch, Tally()).messages

    def missing(self) -> list[Missing]:
        return self._messages.missing + self._flags.missing


class InArchive:
    def __init__(self, settings: Settings) -> None:
        folders, self._readable = open_folders(settings.archive), settings.privacy.readable
        self.marks = {"replayed": True, PSEUDONYMISED: True}
        self.policies = _todays_policies(settings)
        self._messages = ArchiveReader(folders, settings.topics.messages)
        self._flags = ArchiveReader(folders, settings.topics.flags)

    def messages(self, period: Period, tally: Tally) -> Iterator[tuple[list[Message], float]]:
        for rows in self._messages.batches(period):
            # Closed rooms may have been opted out since they were archived.
            found = list(messages_of(rows))
            messages = [message for message in found if message["visibility"] in self._readable]
            tally.skipped += Counter({NOT_PUBLIC: len(found) - len(messages)})
            yield messages, self._messages.share_read
        if self._messages.is_empty:
            raise ServiceError(
                "The archive holds no messages. Check archive.url. `tamiz archive` keeps them only "
                "with messages = true under [archive]."
            )

    def flags(self, period: Period) -> Iterator[Flag]:
        for rows in self._flags.batches(period):
            yield from rows.select(["community", "id", "revision", "score", "replayed"]).to_pylist()

    def missing(self) -> list[Missing]:
        return self._messages.missing + self._flags.missing


@dataclass
class Difference:
    """The messages on which the two disagree one way, and those of them with the highest scores."""

    count: int = 0
    _best: list[tuple[float, int, Message]] = field(default_factory=list)

    def add(self, message: Message, score: float) -> None:
        self.count += 1
        keep = heappush if len(self._best) < _EXAMPLES else heappushpop
        keep(self._best, (score, -self.count, message))

    def examples(self) -> list[dict[str, Any]]:
        return [
            {"id": message["id"], "score": score, "text": message["text"]}
            for score, _, message in sorted(self._best, reverse=True)
        ]


class Replay:
    def __init__(self, past: Past, detector: Detector, period: Period) -> None:
        self._past, self._detector, self._period = past, detector, period
        self._tally, self._scored, self._flagged = Tally(), 0, 0
        self._newly, self._no_longer = Difference(), Difference()

    def flags(self, report: Callable[[float | None, str], None]) -> Iterator[list[Flag]]:
        """In batches. A message that was delivered twice gives one flag."""
        report(None, "reading the earlier flags")
        earlier, counted = self._earlier_scores(), set[Version]()
        for messages, share in self._past.messages(self._period, self._tally):
            (flags, _), unscored = raised_by(self._detector, messages, self._past.policies)
            self._tally.skipped += Counter({"scoring raised": len(unscored)})
            self._scored += len(messages) - len(unscored)
            fresh = []
            for flag in flags:
                if (version := version_of(flag)) not in counted:
                    counted.add(version)
                    fresh.append(flag | self._past.marks)
                    if _taken(earlier, version) is None:
                        self._newly.add(flag, flag["score"])
            for message in messages if earlier else ():
                if (score := _taken(earlier, version_of(message))) is not None:
                    self._no_longer.add(message, score)
            self._flagged += len(fresh)
            report(share, f"{self._scored:,} scored, {self._flagged:,} flagged")
            yield fresh

    def report(self) -> dict[str, Any]:
        def shown(moment: datetime | None) -> str | None:
            return iso_time(moment) if moment else None

        return {
            "model": self._detector.model,
            "since": shown(self._period.since),
            "until": shown(self._period.until),
            "scored": self._scored,
            "skipped": dict(self._tally.skipped),
            "flagged": self._flagged,
            **{
                name: {"count": difference.count, "examples": difference.examples()}
                for name, difference in (
                    ("newly_flagged", self._newly),
                    ("no_longer_flagged", self._no_longer),
                )
            },
            "missing": [
                gap._asdict() | {"after": shown(gap.after), "before": shown(gap.before)}
                for gap in self._past.missing()
            ],
        }

    def _earlier_scores(self) -> dict[Version, float]:
        """A flag may come any time after its message. Those of other replays do not count."""
        since = self._period.since
        return {
            version_of(flag): flag["score"]
            for flag in self._past.flags(Period(since and since - _CLOCKS_DIFFER_BY))
            if not flag.get("replayed")
            and type(flag.get("revision")) is int
            and type(flag.get("score")) in (int, float)
        }


def _taken(scores: dict[Version, float], version: Version) -> float | None:
    """The earlier flag has no community if the mapping has been mended since."""
    return scores.pop(version if version in scores else (UNASSIGNED, *version[1:]), None)
