"""What one community's policy makes of the model's verdicts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tamiz.detect.detector import Detector
from tamiz.detect.pipeline import chunks
from tamiz.detect.verdicts import Verdicts
from tamiz.events.policy import Policy, threshold_at
from tamiz.text.listed_words import Match
from tamiz.text.tokens import (
    CHARGED,
    CLASS,
    CONTINUES_PHRASE,
    FLAGS,
    ORIGIN_END,
    ORIGIN_START,
    Tokens,
)
from tamiz.text.windows import SWEARING
from tamiz.vocabulary import LIKELY, LISTED_WORD

Ruled = dict[int, dict[str, Any]]  # verdicts as their JSON has them, by position
Range = tuple[int, int]

# What stands in for an allowed word. A number says nothing; a mention can still be abused.
_NOTHING, _SOMEONE = "0", "@x"


def flagged_by(policy: Policy, verdicts: Verdicts, detector: Detector) -> Ruled:
    """The verdicts that the policy flags, each with its `reason`."""
    ruled = _offensive(policy, verdicts)
    if policy.allowed_words and ruled:
        _excuse(ruled, policy, verdicts.texts, detector)
    if policy.flagged_words:
        listed = _listed(policy.flagged_words, verdicts.texts, detector)
        others = [row for row in listed if row not in ruled]
        for row, verdict in zip(others, verdicts.taken(others).explained(), strict=True):
            ruled[row] = verdict | {"flagged": True, "reason": LISTED_WORD, "spans": []}
        for row, ranges in listed.items():
            marks = [{"start": start, "end": end, "label": LISTED_WORD} for start, end in ranges]
            ruled[row]["spans"] = _over(ruled[row]["spans"], marks)
    return ruled


def judged_by(policy: Policy, verdicts: Verdicts, detector: Detector) -> list[dict[str, Any]]:
    """Every verdict, for a caller who waits for each. No allowed word is left marked."""
    judged, ruled = verdicts.explained(), flagged_by(policy, verdicts, detector)
    listed = {row for row, verdict in ruled.items() if verdict["reason"] == LISTED_WORD}
    if policy.allowed_words:
        rows = [r for r, v in enumerate(judged) if v["spans"] and (r in listed or r not in ruled)]
        texts = [verdicts.texts[row] for row in rows]
        for at, ranges in _listed(policy.allowed_words, texts, detector).items() if rows else ():
            judged[rows[at]]["spans"] = _outside(judged[rows[at]]["spans"], ranges)
    for row in listed:  # Its swearing is to be masked, as it would be without the listed word.
        swearing = [span for span in judged[row]["spans"] if span["label"] == SWEARING]
        ruled[row]["spans"] = _over(swearing, ruled[row]["spans"])
    for row, verdict in enumerate(judged):
        if row in ruled:
            judged[row] = ruled[row]
        else:
            verdict["flagged"], verdict["reason"] = False, None
    return judged


def alerted_by(policy: Policy, verdicts: Verdicts) -> Ruled:
    """Of the messages about a watched topic, those topics and their spans alone."""
    ruled, watched = {}, policy.watched_topics
    for row, verdict in enumerate(verdicts.explained() if watched else ()):
        if topics := {t: p for t, p in verdict["topics"].items() if t in watched and p >= LIKELY}:
            spans = [span for span in verdict["topic_spans"] if span["label"] in topics]
            ruled[row] = {"topics": topics, "spans": spans, "model": verdict["model"]}
    return ruled


def _offensive(policy: Policy, verdicts: Verdicts) -> Ruled:
    reaches = verdicts.scores >= threshold_at(policy.sensitivity, verdicts.threshold)
    offends = (
        reaches | (verdicts.chances_of(SWEARING) >= LIKELY) if policy.flag_swearing else reaches
    )
    if not (rows := offends.nonzero()[0].tolist()):
        return {}
    ruled = {}
    for row, verdict in zip(rows, verdicts.taken(rows).explained(), strict=True):
        verdict["flagged"], verdict["reason"] = True, "model" if reaches[row] else "swearing"
        ruled[row] = verdict
    return ruled


def _excuse(ruled: Ruled, policy: Policy, texts: Sequence[str], detector: Detector) -> None:
    """Judge again without the allowed words. Offsets hold, as each leaves as much in its place."""
    rows, excused = list(ruled), {}
    tokens, matches = detector.words.find(policy.allowed_words, [texts[row] for row in rows])
    abusive = np.array(
        [kind not in (None, SWEARING) for kind in detector.manifest.classes.values()]
    )
    is_charged, allowed = tokens.table[:, FLAGS] & CHARGED != 0, dict[int, list[Range]]()
    for match in matches:
        if not (abusive[tokens.table[match.first, CLASS]] and _cuts_a_phrase(tokens, match)):
            allowed.setdefault(match.message, []).append(_range(tokens, match))
            is_charged[match.first : match.past] = False
    for at, ranges in allowed.items():
        has_more = is_charged[tokens.bounds[at] : tokens.bounds[at + 1]].any()
        letters = list(texts[rows[at]])
        for start, end in ranges:
            stand_in = _SOMEONE if has_more else _NOTHING
            letters[start:end] = stand_in.center(end - start)[: end - start]
        excused[rows[at]] = "".join(letters)
    again = _offensive(policy, detector.score_many(excused.values())) if excused else {}
    for position, (row, ranges) in enumerate(zip(excused, allowed.values(), strict=True)):
        if verdict := again.get(position):
            ruled[row] = verdict | {"spans": _outside(verdict["spans"], ranges)}
        else:
            del ruled[row]


def _cuts_a_phrase(tokens: Tokens, match: Match) -> bool:
    """Allowing «puta» does not allow «hijo de puta»."""
    ends = [match.first, match.past][: 1 + (match.past < len(tokens.table))]
    return bool((tokens.table[ends, FLAGS] & CONTINUES_PHRASE).any())


def _listed(
    words: tuple[str, ...], texts: Sequence[str], detector: Detector
) -> dict[int, list[Range]]:
    listed, done = dict[int, list[Range]](), 0
    for chunk in chunks(texts):
        tokens, matches = detector.words.find(words, chunk)
        for match in matches:
            ranges = listed.setdefault(done + match.message, [])
            start, end = _range(tokens, match)
            if ranges and start < ranges[-1][1]:
                start, end = ranges[-1][0], max(end, ranges.pop()[1])
            ranges.append((start, end))
        done += len(chunk)
    return listed


def _range(tokens: Tokens, match: Match) -> Range:
    table = tokens.table
    return int(table[match.first, ORIGIN_START]), int(table[match.past - 1, ORIGIN_END])


def _over(spans: list[dict[str, Any]], marks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The marks, and the spans that they do not cover, in order."""
    ranges = [(mark["start"], mark["end"]) for mark in marks]
    return sorted([*_outside(spans, ranges), *marks], key=lambda span: span["start"])


def _outside(spans: list[dict[str, Any]], ranges: list[Range]) -> list[dict[str, Any]]:
    """Those that have something that is in none of the ranges."""
    inside = {position for start, end in ranges for position in range(start, end)}
    return [span for span in spans if not inside.issuperset(range(span["start"], span["end"]))]
