"""What a service counts and times."""

import time
from collections import Counter
from collections.abc import Iterator

from prometheus_client import Counter as Total
from prometheus_client import Gauge, Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from tamiz.telemetry.logs import log

_REPORT_EVERY_S = 60

SCORED, FLAGGED, DEAD, UPDATES, SENT = "scored", "flagged", "dead_lettered", "updates", "sent"

lag = Gauge("tamiz_lag_records", "Records on the topic that are not yet read.", ["topic"])
latency = Histogram(
    "tamiz_latency_seconds",
    "From when a batch's first record was written at the source until all of it was durable.",
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 330, 3_600),
)
behind = Gauge("tamiz_lag_seconds", "The age of what was last read; 0 when nothing is waiting.")
waiting = Gauge("tamiz_waiting_rows", "Rows that the archive has read, and not yet written.")
lost = Gauge("tamiz_lost_records", "Records that Kafka deleted before this process read them.")
troubles = Gauge("tamiz_troubles", "How many things, such as Kafka, this process is waiting for.")
requests = Total("tamiz_requests", "That the API has answered.", ["path", "status"])
notices = Total("tamiz_notices", "Tries to deliver one.", ["destination", "outcome"])


class Tally(Collector):
    """Counts since the start, also logged once a minute, so that quiet is not taken for safe."""

    def __init__(self, *outcomes: str) -> None:
        self._reported_at = time.monotonic()
        self.counts, self.skipped = Counter(dict.fromkeys(outcomes, 0)), Counter[str]()

    def report_if_due(self) -> None:
        if time.monotonic() - self._reported_at > _REPORT_EVERY_S:
            self.report()

    def report(self) -> None:
        self._reported_at = time.monotonic()
        facts = {"counts": dict(self.counts), "skipped": dict(self.skipped)}
        log.info("So far: %s", self, extra={"facts": facts})

    def __str__(self) -> str:
        counted = [f"{n} {what.replace('_', '-')}" for what, n in self.counts.items() if n]
        counted += [f"{n} skipped ({reason})" for reason, n in self.skipped.items()]
        return ", ".join(counted) or "no messages"

    def collect(self) -> Iterator[Metric]:
        counts = dict(self.counts)
        for outcome, count in counts.items():
            yield CounterMetricFamily(f"tamiz_{outcome}", "Records since the start.", count)
        skipped = CounterMetricFamily("tamiz_skipped", "Records passed over.", labels=["reason"])
        for reason, count in dict(self.skipped).items():
            skipped.add_metric([reason], count)
        yield skipped
        if SCORED in counts:
            share = counts[FLAGGED] / (counts[SCORED] or 1)
            yield GaugeMetricFamily("tamiz_flagged_share", "Of the messages scored.", share)
