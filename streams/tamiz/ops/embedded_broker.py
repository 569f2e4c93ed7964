"""librdkafka's mock cluster: Kafka's wire protocol on a loopback port, with nothing on disk.

It drops a partition's oldest records past 5 MiB, so it is for the demo, tests and benchmarks only.
"""

import ctypes
from collections.abc import Iterable
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from confluent_kafka import cimpl

from tamiz.connectors.topics import Topic

_PRODUCER = 0
_LIBRARY = ctypes.CDLL(cimpl.__file__)  # Its symbols include those of the librdkafka it loaded.


def _call(name: str, result: Any, *arguments: Any) -> Any:
    function = _LIBRARY[f"rd_kafka_{name}"]
    function.restype = result
    return function(*arguments)


class EmbeddedBroker:
    def __init__(self, topics: Iterable[Topic] = ()) -> None:
        error = ctypes.create_string_buffer(512)
        room = c_size_t(len(error))
        config = c_void_p(_call("conf_new", c_void_p))
        _call("conf_set", c_int, config, b"log_level", b"0", error, room)
        self._host = c_void_p(_call("new", c_void_p, _PRODUCER, config, error, room))
        self._cluster = c_void_p(_call("mock_cluster_new", c_void_p, self._host, 1))
        if not self._cluster:
            raise OSError("the embedded broker could not open a port on 127.0.0.1")
        self.address: str = _call("mock_cluster_bootstraps", c_char_p, self._cluster).decode()
        self.control("group_initial_rebalance_delay_ms", 0)
        for topic in topics:
            self.control("topic_create", topic.name.encode(), topic.partitions, 1)

    def control(self, function: str, *arguments: Any) -> None:
        """Call one of librdkafka's `rd_kafka_mock_*` functions on this cluster."""
        _call(f"mock_{function}", None, self._cluster, *arguments)

    def close(self) -> None:
        self.control("cluster_destroy")
        _call("destroy", None, self._host)
