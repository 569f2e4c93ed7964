"""What a moderator or counsellor does to a case."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from tamiz.languages import RefusedError
from tamiz.review import audit
from tamiz.review.accounts import Account
from tamiz.review.arrivals import Arrival, arrival_of
from tamiz.review.cases import Case, load_cases
from tamiz.review.filing import file_arrivals, record_decision
from tamiz.review.forgetting import stored_erasures
from tamiz.review.labels import bits_of
from tamiz.review.statements import Writing
from tamiz.review.store import Store, storable
from tamiz.review.tables import CONFIRMED, FLAG, OPEN, REPORTED, WRONG, cases
from tamiz.text.limits import LONGEST_TEXT
from tamiz.vocabulary import FLAG_LABELS, TOPICS

Action = Literal["confirm", "wrong", "relabel", "note", "undo"]

MOST_AT_ONCE, LONGEST_NOTE = 500, 2_000


class Outcome(NamedTuple):
    done: list[int]
    outdated: list[int]  # Someone else decided, or the message got another text, since it was seen.
    missing: list[int]


def decide(
    store: Store,
    account: Account,
    action: Action,
    seen: Mapping[int, int],
    labels: Sequence[str] = (),
    note: str = "",
) -> Outcome:
    """`seen` has the version of each case that the person was looking at."""
    note = storable(note).strip()
    if len(seen) > MOST_AT_ONCE:
        raise RefusedError("Choose up to %(most)d at a time.", most=MOST_AT_ONCE)
    if len(note) > LONGEST_NOTE:
        raise RefusedError("A note has up to %(most)d characters.", most=LONGEST_NOTE)
    if action == "note" and not note:
        raise RefusedError("Write the note first.")
    bits = _chosen(account, labels) if action == "relabel" else 0
    with store.writing() as writing:
        found = {case.row.id: case for case in load_cases(writing.connection, account, list(seen))}
        outcome = Outcome([], [], [number for number in seen if number not in found])
        for number, case in found.items():
            if action != "note" and case.row.version != seen[number]:
                outcome.outdated.append(number)
            else:
                carry_out(writing, account, case, action, bits, note)
                outcome.done.append(number)
    return outcome


def report(
    store: Store, account: Account, message: Mapping[str, Any], labels: Sequence[str]
) -> int:
    """Open a confirmed case for a message that was missed. Returns its id."""
    if not 0 < len(message["text"].strip()) <= len(message["text"]) <= LONGEST_TEXT:
        raise RefusedError(
            "Give the message's text, of up to %(most)d characters.", most=LONGEST_TEXT
        )
    bits = _chosen(account, labels)
    with store.writing() as writing:
        arrival = arrival_of(FLAG, message, writing.now)
        if not account.may_see(FLAG, arrival.message["community"]):
            raise RefusedError("Choose one of your communities.")
        if stored_erasures(writing.connection).cover(message, writing.now):
            raise RefusedError("That message has been erased.")
        number = file_report(writing, arrival)
        found = load_cases(writing.connection, account, [number])
        if not found or found[0].row.state != OPEN:
            raise RefusedError("That message has been reviewed already.")
        carry_out(writing, account, found[0], "report", bits, "")
    return number


def file_report(writing: Writing, arrival: Arrival) -> int:
    """Of a message that no model raised. Returns the id of its case."""
    # On the scale of MongoDB's revisions, so that only a later edit counts as one.
    revision = writing.now * 1_000
    arrival.evidence.update(reason=REPORTED, is_live=False, scored_at=0, revision=revision)
    return file_arrivals(writing, [arrival])[0]


def _chosen(account: Account, labels: Sequence[str]) -> int:
    if not (bits := bits_of(labels) & bits_of(FLAG_LABELS if account.kind == FLAG else TOPICS)):
        raise RefusedError("Choose at least one label.")
    return bits


def carry_out(
    writing: Writing, account: Account, case: Case, action: str, bits: int, note: str
) -> None:
    row = case.row
    state, labels = row.state, row.labels
    if action == "undo":
        if not (standing := case.standing):
            return
        earlier = standing[-2] if len(standing) > 1 else None
        state, labels = (earlier.state, earlier.labels) if earlier else (OPEN, row.raised_labels)
    elif action != "note":
        state, labels = WRONG if action == "wrong" else CONFIRMED, bits or labels
        if (state, labels) == (row.state, row.labels) and not note:
            return
    waited = row.waited
    if waited is None and state != OPEN and action != "report":
        waited = max(writing.now - row.filed_at, 0) // 1_000
    after = {"state": state, "labels": labels, "version": row.version + (action != "note")}
    after |= {"waited": None if state == OPEN else waited, "changed": writing.change}
    writing.connection.execute(cases.update().where(cases.c.id == row.id), after)
    record_decision(writing, row._asdict() | after, account.name, action, note)
    # Admins read the log, and must not learn from it what became of an alert.
    name = action if row.kind == FLAG else "alert handled"
    audit.record(writing, account.name, name, case=row.id, community=row.community)
