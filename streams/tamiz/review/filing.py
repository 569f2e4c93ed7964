"""Filing flags, alerts and updates as cases. Filing anything twice changes nothing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select

from tamiz.review.arrivals import DESCRIBING, Arrival, Change, change_key
from tamiz.review.labels import URGENT, bits_of
from tamiz.review.statements import Writing, among
from tamiz.review.tables import (
    CONFIRMED,
    OPEN,
    REOPEN,
    REPORTED,
    WRONG,
    cases,
    changes,
    decisions,
    evidence,
    search,
)
from tamiz.review.words import order_of, plain, searchable
from tamiz.vocabulary import UNASSIGNED

Row = dict[str, Any]

_GRAVE = URGENT | bits_of(["identity_hate", "sexual_harassment"])
_UNDECIDED = dict.fromkeys(cases.c.keys()) | {"state": OPEN, "labels": 0, "version": 0}
_OF_A_SCORING = ("spans", "scores", "labels", "score", "model", "policy", "reason", "event_id")


@dataclass(slots=True)
class _Case:
    row: Row
    texts: list[Row] = field(default_factory=list)  # its evidence
    renumbered: list[tuple[int, Row]] = field(default_factory=list)  # with the number it had
    is_new: bool = False
    is_changed: bool = False
    is_reopened: bool = False


def file_arrivals(
    writing: Writing, arrivals: Sequence[Arrival], on_indexing: Callable[[], None] = lambda: None
) -> list[int]:
    """Returns the id of each one's case.

    It ends by indexing their words, which is half of the database's work and none of Python's.
    """
    if not arrivals:
        return []
    known, filed = _cases_of(writing, {a.message["message_key"] for a in arrivals}), []
    opened = _UNDECIDED | {"filed_at": writing.now}
    for arrival in arrivals:
        message = arrival.message
        same_id = known.setdefault(message["message_key"], [])
        if (case := _matching(same_id, arrival)) is None:
            same_id.append(case := _Case(opened | message, is_new=True))
        _add(case, arrival, writing.now)
        filed.append(case)
    words = _save(writing, list({id(case): case for case in filed if case.is_changed}.values()))
    on_indexing()
    writing.insert(search, words)
    return [case.row["id"] for case in filed]


def file_changes(writing: Writing, arrived: Iterable[Change]) -> None:
    """The highest revision wins, and a deletion is final."""
    connection, latest, messages = writing.connection, dict[bytes, Row](), set[bytes]()

    def merge(key: bytes, revision: int, deleted: bool) -> None:
        row = latest.setdefault(key, {"message_key": key, "revision": revision, "deleted": deleted})
        row |= {"revision": max(row["revision"], revision), "deleted": row["deleted"] or deleted}

    for message_key, revision, deleted, community in arrived:
        merge(change_key(message_key, community), revision, deleted)
        messages.add(message_key)
    for these in among(connection, changes.c.message_key, latest):
        for known in connection.execute(select(changes).where(these)):
            merge(known.message_key, known.revision, known.deleted)
    for these in among(connection, cases.c.message_key, messages):
        connection.execute(cases.update().where(these).values(changed=writing.change))
    writing.put(changes, [row | {"filed_at": writing.now} for row in latest.values()])


def _cases_of(writing: Writing, keys: set[bytes]) -> dict[bytes, list[_Case]]:
    connection, by_id, by_key = writing.connection, dict[int, _Case](), dict[bytes, list[_Case]]()
    for these in among(connection, cases.c.message_key, keys):
        for row in connection.execute(select(cases).where(these)):
            by_id[row.id] = _Case(row._asdict())
            by_key.setdefault(row.message_key, []).append(by_id[row.id])
    for these in among(connection, evidence.c.case_id, by_id):
        for row in connection.execute(select(evidence).where(these)):
            by_id[row.case_id].texts.append(row._asdict())
    return by_key


def _matching(same_id: list[_Case], arrival: Arrival) -> _Case | None:
    """Two communities may use one id, and neither must be shown the other's text.

    But a message that had no community gets one when the mapping is mended. A sender who
    speaks for one community could claim any message that way, so a scoped one never does.
    """
    (message, found), unassigned = arrival, None
    for case in same_id:
        communities = case.row["community"], message["community"]
        if case.row["kind"] == message["kind"]:
            if communities[0] == communities[1]:
                return case
            is_scoped = case.row["scoped"] or message["scoped"]
            if UNASSIGNED in communities and not is_scoped and _with_text(case, found["text"]):
                unassigned = case
    return unassigned


def _with_text(case: _Case, text: str) -> Row | None:
    for known in case.texts:
        if known["text"] == text:
            return known
    return None


def _add(case: _Case, arrival: Arrival, now: int) -> None:
    row, (message, found) = case.row, arrival
    for name in DESCRIBING if case.texts else ():
        if message[name] and not row[name]:
            row[name], case.is_changed = message[name], True
    if same := _with_text(case, found["text"]):
        if not _score_again(case, same, found, now):
            return
    else:
        _add_text(case, arrival, now)
    case.is_changed, row["raised_labels"] = True, 0
    for text in case.texts:
        row["raised_labels"] |= text["labels"]
    if row["state"] == OPEN:
        row["labels"] = row["raised_labels"]
        if not row["labels"] & URGENT:
            row["alarm_at"] = None
        elif found["is_live"] and found["labels"] & URGENT:
            row["alarm_at"] = row["alarm_at"] or now


def _score_again(case: _Case, same: Row, found: Row, now: int) -> bool:
    """Whether the labels, or the need for a notice, may have changed."""
    if found["reason"] == REPORTED:
        return False
    if found["revision"] > same["revision"]:
        same["revision"], case.is_changed = found["revision"], True
    if case.row["state"] != OPEN:
        return False
    # A backfill came first. With a new number, webhooks get it.
    if turns_live := found["is_live"] and not same["is_live"] and not found["edited"]:
        same |= {"is_live": True, "filed_at": now, "scored_at": found["scored_at"]}
        if same["id"]:
            case.renumbered.append((same["id"], same))
            same["id"] = None
    if found["event_id"] == same["event_id"] or found["scored_at"] <= same["scored_at"]:
        return bool(turns_live)
    case.row["version"] += found["labels"] != same["labels"]
    same |= {name: found[name] for name in (*_OF_A_SCORING, "scored_at")}
    return True


def _add_text(case: _Case, arrival: Arrival, now: int) -> None:
    row, (message, found) = case.row, arrival
    is_news = found["is_live"] and all(found["revision"] >= t["revision"] for t in case.texts)
    case.texts.append(found | {"id": None, "filed_at": now})
    row["version"] += 1  # Whoever is deciding has not seen this text.
    if is_news:
        row["at"] = max(row["at"], message["at"])
        # A decision was about another text, and an edit must not shelter under it.
        is_graver = found["labels"] & _GRAVE & ~row["labels"]
        if row["state"] == WRONG or (row["state"] == CONFIRMED and is_graver):
            row["state"], row["alarm_at"], case.is_reopened = OPEN, None, True


def _save(writing: Writing, changed: list[_Case]) -> list[Row]:
    """Returns their rows for the search."""
    connection, new = writing.connection, [case for case in changed if case.is_new]
    texts = [text for case in changed for text in case.texts]
    new_texts, old_texts = [t for t in texts if not t["id"]], [t for t in texts if t["id"]]
    for counter, rows in (("case", [case.row for case in new]), ("evidence", new_texts)):
        for row, number in zip(rows, writing.numbers(counter, len(rows)), strict=True):
            row["id"] = number
    words = list(map(_summarise, changed))
    for case in changed:
        case.row["changed"] = writing.change

    old = [case.row for case in changed if not case.is_new]
    writing.put(cases, old)
    writing.put(evidence, old_texts)
    for these in among(connection, search.c.rowid, (row["id"] for row in old)):
        connection.execute(search.delete().where(these))
    writing.insert(cases, [case.row for case in new])
    writing.insert(evidence, new_texts)
    for case in changed:
        for number, text in case.renumbered:
            connection.execute(evidence.delete().where(evidence.c.id == number))
            about_it = (decisions.c.case_id == case.row["id"]) & (decisions.c.evidence_id == number)
            connection.execute(decisions.update().where(about_it).values(evidence_id=text["id"]))
        if case.is_reopened:
            record_decision(writing, case.row, "", REOPEN)
    return words


def _summarise(case: _Case) -> Row:
    """Give the case what it shows of its latest text. Returns its row for the search."""
    row, texts = case.row, sorted(case.texts, key=lambda text: (-text["revision"], -text["id"]))
    for text in texts:
        text["case_id"] = row["id"]
    latest, plains = texts[0], [plain(text["text"]) for text in texts]
    row["evidence_id"], row["text_order"] = latest["id"], order_of(plains[0])
    row["score"], row["model"] = latest["score"], latest["model"]
    names = plain(f"{row['author']} {row['author_name']}")
    return {"rowid": row["id"], "words": searchable([*plains, names])}


def record_decision(writing: Writing, case: Row, account: str, action: str, note: str = "") -> None:
    """`case` is as the action has left it."""
    after = {name: case[name] for name in ("evidence_id", "state", "labels", "version")}
    who = {"account": account, "action": action, "note": note, "at": writing.now}
    number = writing.numbers("decision", 1)[0]
    writing.insert(decisions, [{"id": number, "case_id": case["id"], **after, **who}])
