"""Each community's policy, with every version that it has had."""

from collections.abc import Iterable

from sqlalchemy import Connection, func, select

from tamiz.events.policy import LONGEST_WORD, MOST_WORDS, Policies, Policy
from tamiz.languages import RefusedError, translatable
from tamiz.review import audit
from tamiz.review.statements import Writing
from tamiz.review.store import Store
from tamiz.review.tables import accounts, memberships, policies
from tamiz.review.words import plain
from tamiz.vocabulary import COUNSELLOR, LONGEST_COMMUNITY


class OutdatedError(RefusedError):
    """Someone else changed it since it was read."""


def check_community(name: str) -> None:
    if len(name) > LONGEST_COMMUNITY:
        raise RefusedError(
            "A community's name has up to %(most)d characters.", most=LONGEST_COMMUNITY
        )


def check_words(policy: Policy) -> None:
    for words in (policy.allowed_words, policy.flagged_words):
        if len(words) > MOST_WORDS:
            raise RefusedError("A list has up to %(most)d words or phrases.", most=MOST_WORDS)
        for word in words:
            if len(word) > LONGEST_WORD or not plain(word).strip():
                raise RefusedError(
                    "“%(word)s” cannot be listed. Give a word, an emoji or a phrase, "
                    "of up to %(most)d characters.",
                    word=word[:LONGEST_WORD],
                    most=LONGEST_WORD,
                )
    allowed = set(map(str.casefold, policy.allowed_words))
    for word in policy.flagged_words:
        if word.casefold() in allowed:
            raise RefusedError("“%(word)s” is in both lists. Keep it in one.", word=word)


def versions(connection: Connection) -> dict[str, int]:
    """The latest of each community that has a policy."""
    query = select(policies.c.community, func.max(policies.c.version)).group_by(
        policies.c.community
    )
    return {row[0]: row[1] for row in connection.execute(query)}


def policy_of(connection: Connection, community: str) -> Policy:
    query = select(policies.c.policy).where(policies.c.community == community)
    saved = connection.scalar(query.order_by(policies.c.version.desc()).limit(1))
    return Policy.model_validate_json(saved) if saved else Policy(community=community)


def latest(connection: Connection, known: Policies) -> dict[str, Policy]:
    """Of each community. Only those that are not `known` already are read."""
    return {
        name: known[name]
        if name in known and known[name].version == version
        else policy_of(connection, name)
        for name, version in versions(connection).items()
    }


def counselled(connection: Connection) -> set[str]:
    joined = memberships.join(accounts, memberships.c.account == accounts.c.name)
    query = select(memberships.c.community).select_from(joined)
    return set(connection.scalars(query.where(accounts.c.role == COUNSELLOR)))


def save(store: Store, actor: str, edited: Policy) -> Policy:
    """`edited` has the version that was being edited."""
    check_words(edited)
    with store.writing() as writing:
        current = policy_of(writing.connection, edited.community)
        if current.version != edited.version:
            raise OutdatedError(
                translatable("Someone else changed this policy meanwhile. Compare, and save again.")
            )
        saved = _add_version(writing, edited, counselled(writing.connection))
        changed = [name for name, value in saved if value != getattr(current, name)]
        audit.record(
            writing,
            actor,
            "policy changed",
            community=saved.community,
            version=saved.version,
            changed=[name for name in changed if name != "version"],
        )
    return saved


def adopt(writing: Writing, published: Iterable[Policy]) -> None:
    """Take from the topic those that the store is behind on, as a new or restored one is."""
    known, with_one = versions(writing.connection), counselled(writing.connection)
    _insert(writing, newer := [p for p in published if p.version > known.get(p.community, 0)])
    # It turns no alerts off: a store that has no accounts yet would silence those of the real one.
    for policy in newer:
        if policy.topics and not policy.has_counsellor and policy.community in with_one:
            _add_version(writing, policy, with_one)


def follow_counsellors(writing: Writing) -> None:
    """A worker raises no alert that nobody would read."""
    with_one = counselled(writing.connection)
    for community in versions(writing.connection):
        policy = policy_of(writing.connection, community)
        if policy.topics and policy.has_counsellor != (community in with_one):
            _add_version(writing, policy, with_one)


def _add_version(writing: Writing, policy: Policy, with_counsellor: set[str]) -> Policy:
    update = {"version": policy.version + 1, "has_counsellor": policy.community in with_counsellor}
    _insert(writing, [saved := policy.model_copy(update=update)])
    return saved


def _insert(writing: Writing, new: list[Policy]) -> None:
    rows = [
        {"community": p.community, "version": p.version, "policy": p.model_dump_json()} for p in new
    ]
    writing.insert(policies, rows)
