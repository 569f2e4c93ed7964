"""The store's tables as they are today. A change to one needs a migration. Times are in ms."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    column,
    false,
    table,
    text,
)
from sqlalchemy.dialects.postgresql import TSVECTOR

FLAG, ALERT = "flag", "alert"  # the kinds of case
OPEN, CONFIRMED, WRONG = STATES = "open", "confirmed", "wrong"
REPORTED = "reported"  # the reason for a case that a person opened
REOPEN = "reopen"  # the one action that no person takes

# As SQL text, since a partial index is not used for a condition that has parameters.
IS_ALARMING = text("alarm_at IS NOT NULL AND state = 'open'")

_ID = BigInteger().with_variant(Integer, "sqlite")  # which makes it SQLite's own row id

metadata = MetaData()


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


def _key(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, primary_key=True, autoincrement=False) for name in names]


counters = Table("counters", metadata, *_key(Text, "name"), *_required(BigInteger, "value"))

# One for each message. What describes it is "" where the message does not say.
cases = Table(
    "cases",
    metadata,
    *_key(_ID, "id"),
    *_required(LargeBinary, "message_key"),  # An id may be too long for PostgreSQL to index.
    *_required(Text, "kind", "message_id", "community", "chat", "chat_name", "thread"),
    *_required(Text, "author", "author_name", "state", "model"),
    *_required(Integer, "labels", "raised_labels", "version"),
    *_required(Double, "score"),
    *_required(BigInteger, "evidence_id", "text_order", "at", "filed_at", "changed"),
    Column("scoped", Boolean, nullable=False, server_default=false()),  # as its message was
    Column("alarm_at", BigInteger),  # when it last called for a notice
    Column("waited", BigInteger),  # seconds until its first decision
    Index("cases_by_message", "message_key"),
    Index("cases_by_change", "changed"),
    Index("cases_alarming", "alarm_at", sqlite_where=IS_ALARMING, postgresql_where=IS_ALARMING),
)

# One for each text that a message was flagged with.
evidence = Table(
    "evidence",
    metadata,
    *_key(_ID, "id"),
    *_required(BigInteger, "case_id", "revision", "scored_at", "filed_at"),
    *_required(Text, "text", "spans", "scores", "model", "reason", "event_id"),
    *_required(Integer, "labels", "policy"),
    *_required(Double, "score"),
    *_required(Boolean, "edited", "is_live"),
    Index("evidence_by_case", "case_id"),
)

# FTS5 in SQLite, and a table with a GIN index in PostgreSQL.
search = table(
    "search",
    column("rowid", BigInteger),
    column("words", Text().with_variant(TSVECTOR, "postgresql")),
)

# Of every message that was edited or deleted, as its flag may be yet to come.
changes = Table(
    "changes",
    metadata,
    *_key(LargeBinary, "message_key"),  # as `change_key` gives it
    *_required(BigInteger, "revision", "filed_at"),
    *_required(Boolean, "deleted"),
)

# So that a dashboard that has a case in memory learns that it is gone.
removals = Table(
    "removals",
    metadata,
    *_key(_ID, "case_id"),
    *_required(BigInteger, "changed"),
    Index("removals_by_change", "changed"),
)

# `state` and `labels` are the case's afterwards.
decisions = Table(
    "decisions",
    metadata,
    *_key(_ID, "id"),
    *_required(BigInteger, "case_id", "evidence_id", "at"),
    *_required(Text, "account", "action", "state", "note"),
    *_required(Integer, "labels", "version"),
    Index("decisions_by_case", "case_id"),
)

accounts = Table(
    "accounts",
    metadata,
    *_key(Text, "name"),
    *_required(Text, "role", "email", "language", "password_hash"),
)
memberships = Table("memberships", metadata, *_key(Text, "account", "community"))
sessions = Table(
    "sessions",
    metadata,
    *_key(Text, "token_hash"),
    *_required(Text, "account"),
    *_required(BigInteger, "expires_at"),
)
failed_sign_ins = Table(
    "failed_sign_ins",
    metadata,
    *_required(Text, "name_hash", "address"),
    *_required(BigInteger, "at"),
)

api_keys = Table(
    "api_keys",
    metadata,
    *_key(Text, "secret_hash"),
    *_required(Text, "name", "communities", "rights"),
    *_required(Integer, "rate"),
    *_required(BigInteger, "added_at"),
    Column("revoked_at", BigInteger),
)

audit = Table(
    "audit",
    metadata,
    Column("id", _ID, primary_key=True),
    *_required(BigInteger, "at"),
    *_required(Text, "actor", "action", "details"),
)

policies = Table(
    "policies",
    metadata,
    *_key(Text, "community"),
    *_key(Integer, "version"),
    *_required(Text, "policy"),
)
erasures = Table(
    "erasures",
    metadata,
    *_key(Text, "author"),
    *_required(Text, "salt"),
    *_required(BigInteger, "until"),
)

activity = Table(
    "activity",
    metadata,
    *_key(BigInteger, "hour"),
    *_key(Text, "community", "what"),
    *_required(BigInteger, "number"),
)
last_checked = Table(
    "last_checked", metadata, *_key(Text, "community"), *_required(BigInteger, "at")
)

# The last record that was filed from each partition.
positions = Table(
    "positions",
    metadata,
    *_key(Text, "topic"),
    *_key(Integer, "partition"),
    *_required(BigInteger, "offset", "stamp"),
)

# What each destination of notices has been told of each chat.
told = Table(
    "told",
    metadata,
    *_key(Text, "destination"),
    *_key(LargeBinary, "chat_key"),
    *_required(BigInteger, "covered_to", "told_at"),
    *_required(Integer, "times"),
)
