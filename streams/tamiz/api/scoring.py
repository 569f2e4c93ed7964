"""Where each request's texts are scored, so that none holds up the others.

1. Short ones with the ensemble take less time than a change of thread. Those that arrive
   in one turn of the event loop are scored there, as one batch.
2. Short ones with a slower model have a pool of threads.
3. Long ones have another, and take turns on it a slice at a time.
"""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Any

from tamiz.api.lanes import Lane
from tamiz.detect.detector import Detector
from tamiz.detect.registry import Served
from tamiz.events.policy import Policy
from tamiz.events.ruling import judged_by

Judged = dict[str, Any]  # a verdict as its JSON has it, with a `reason`
_Waiting = tuple[Sequence[str], Policy, asyncio.Future[list[Judged]]]

# Work is weighed in characters. A second opinion gets through 50,000 or more a second.
_OF_ANY_TEXT = 50
_SHORT, _SLICE = 1_000, 8_000
_SHORT_ROOM, _LONG_ROOM = 50_000, 1_000_000  # for each thread


class Scorer:
    def __init__(self, served: Served, threads: int) -> None:
        self._served, self._waiting = served, list[_Waiting]()
        self._short = Lane("short", threads, threads * _SHORT_ROOM)
        self._long = Lane("long", fewer := max(threads // 2, 1), fewer * _LONG_ROOM)

    @property
    def detector(self) -> Detector:
        return self._served.detector

    async def __call__(self, texts: Sequence[str], policy: Policy) -> list[Judged]:
        detector, weight = self._served.detector, sum(map(len, texts)) + _OF_ANY_TEXT * len(texts)
        if weight <= _SHORT and not detector.is_slow:
            loop = asyncio.get_running_loop()
            if not self._waiting:
                loop.call_soon(self._score_waiting, detector)
            answer: asyncio.Future[list[Judged]] = loop.create_future()
            self._waiting.append((texts, policy, answer))
            return await answer
        lane, judged = self._short if weight <= _SHORT else self._long, []
        with lane.holding(weight):
            for part in _slices(texts):
                judged += await lane.run(_judged, detector, part, policy)
        return judged

    def close(self) -> None:
        self._short.close()
        self._long.close()

    def _score_waiting(self, detector: Detector) -> None:
        waiting, self._waiting = self._waiting, []
        by_policy: dict[int, list[_Waiting]] = {}
        for request in waiting:
            if not request[2].cancelled():
                by_policy.setdefault(id(request[1]), []).append(request)
        for requests in by_policy.values():
            _answer(detector, requests)


def _answer(detector: Detector, requests: list[_Waiting]) -> None:
    try:
        texts = [text for own, _, _ in requests for text in own]
        judged, done = _judged(detector, texts, requests[0][1]), 0
    except Exception as error:
        if len(requests) == 1:
            return requests[0][2].set_exception(error)
        for request in requests:  # so that it fails only the one that caused it
            _answer(detector, [request])
    else:
        for own, _, answer in requests:
            answer.set_result(judged[done : (done := done + len(own))])
    return None


def _judged(detector: Detector, texts: Sequence[str], policy: Policy) -> list[Judged]:
    return judged_by(policy, detector.score_many(texts, explain=True), detector)


def _slices(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = weight = 0
    for past, text in enumerate(texts, 1):
        weight += len(text) + _OF_ANY_TEXT
        if weight >= _SLICE or past == len(texts):
            yield texts[start:past]
            start, weight = past, 0
