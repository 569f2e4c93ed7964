"""An ONNX graph that reads one unpadded window a call.

In a batch, padding and quantisation would let windows change each other's scores.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import onnxruntime
from joblib import cpu_count
from numpy.typing import NDArray

from tamiz.compiled import Doubles, Floats

GRAPH_FILE = "graph.onnx"

Feed = Mapping[str, NDArray[Any]]


class Opinions(NamedTuple):
    logits: Doubles  # a row a window
    marks: Doubles  # for each token, its logit of being a reason; NaN if no window of it was read


class Graph:
    def __init__(self, content: bytes, threads: int | None) -> None:
        onnxruntime.disable_telemetry_events()  # In case the program imported it before tamiz.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # It has no narrower one.
            raise ValueError(str(error)) from error
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._threads = threads or cpu_count()
        self.first_output_size: int = self._session.get_outputs()[0].shape[0]

    def __call__(self, feeds: Sequence[Feed]) -> list[list[Floats]]:
        """The outputs for each feed, which may hold more than the graph reads."""
        if min(self._threads, len(feeds)) > 1:
            with ThreadPoolExecutor(self._threads) as pool:
                return list(pool.map(self._run, feeds))
        return list(map(self._run, feeds))

    def _run(self, feed: Feed) -> list[Floats]:
        results: list[Floats] = self._session.run(None, {name: feed[name] for name in self._inputs})
        return results
