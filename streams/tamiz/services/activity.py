"""A sink that also tells `tamiz-activity` what its service has done."""

from collections.abc import Sequence

from tamiz.connectors.kafka_sink import KafkaSink
from tamiz.connectors.pump import Hold
from tamiz.events.activity import Activity
from tamiz.events.records import Record


class ReportingSink:
    def __init__(self, sink: KafkaSink, activity: Activity) -> None:
        self._sink, self._activity = sink, activity

    def write(self, records: Sequence[Record], while_waiting: Hold) -> None:
        self._sink.write([*records, *self._activity.records()], while_waiting)

    def flush(self, while_waiting: Hold) -> None:
        self._sink.write(self._activity.records(now=True), while_waiting)
