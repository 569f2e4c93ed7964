"""A view as a spreadsheet, and its decisions as rows to train on."""

import csv
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from io import StringIO
from typing import Any

from tamiz.review.cases import Case
from tamiz.review.outgoing import iso_at
from tamiz.review.tables import CONFIRMED, REPORTED
from tamiz.tables.encoding import to_json
from tamiz.tables.writing import inert
from tamiz.vocabulary import FLAG_LABELS, LISTED_WORD

_COLUMNS = (
    *("time", "community", "chat", "chat_name", "author", "author_name", "text", "labels", "score"),
    *("state", "decided_by", "decided_at", "notes", "message", "id", "model", "policy", "reason"),
)


def spreadsheet(batches: Iterable[list[Case]], zone: tzinfo) -> Iterator[str]:
    # Excel takes the file for UTF-8 only if it starts with a byte-order mark.
    yield "\ufeff" + _lines([_COLUMNS])
    for cases in batches:
        yield _lines(map(inert, _cells(case, zone)) for case in cases)


def training_rows(batches: Iterable[list[Case]]) -> Iterator[bytes]:
    """JSON lines, as a spreadsheet's guard against formulas would change some texts."""
    for cases in batches:
        yield b"".join(to_json(row) + b"\n" for row in map(_training_row, cases) if row)


def _lines(rows: Iterable[Iterable[str]]) -> str:
    # All in quotes, so that no cell starts afresh where a Spanish Excel meets a semicolon.
    csv.writer(out := StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
    return out.getvalue()


def _cells(case: Case, zone: tzinfo) -> list[Any]:
    def local(milliseconds: int) -> str:
        return datetime.fromtimestamp(milliseconds / 1_000, zone).isoformat(" ", "seconds")

    row, text, standing = case.row, case.texts[0], case.standing
    decided = (standing[-1].account, local(standing[-1].at)) if standing else ("", "")
    notes = "\n".join(f"{entry.account}: {entry.note}" for entry in case.history if entry.note)
    fate = "deleted" if case.is_deleted else "edited" if case.is_edited else ""
    return [
        *(local(row.at), row.community, row.chat, row.chat_name, row.author, row.author_name),
        *(
            text.text,
            " ".join(case.labels),
            None if text.reason == REPORTED else round(row.score, 4),
        ),
        *(row.state, *decided, notes, fate, row.message_id, text.model, text.policy, text.reason),
    ]


def _training_row(case: Case) -> dict[str, Any] | None:
    """Of the text that was decided on, which an edit may have followed."""
    if not (standing := case.standing):
        return None
    decision = standing[-1]
    text = next(text for text in case.texts if text.id == decision.evidence_id)
    is_offensive = decision.state == CONFIRMED
    return {
        "text": text.text,
        "label": int(is_offensive),
        **{n: int(is_offensive and n in case.labels) for n in FLAG_LABELS if n != LISTED_WORD},
        "labels_checked": decision.action in ("relabel", "report"),
        "community": case.row.community,
        "reason": text.reason,
        "score": None if text.reason == REPORTED else text.score,
        "model": text.model or None,
        "decided_at": iso_at(decision.at),
    }
