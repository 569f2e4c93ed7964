"""A view as a spreadsheet, and its decisions as rows to train on."""

import csv
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from io import StringIO
from typing import Any

from tamiz.review.cases import Case
from tamiz.review.tables import REPORTED
from tamiz.review.training_rows import training_row
from tamiz.tables.encoding import to_json
from tamiz.tables.writing import inert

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
        yield b"".join(to_json(row) + b"\n" for row in map(training_row, cases) if row)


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
