"""The communities that an account can choose among."""

from tamiz.dashboard.site import Visit
from tamiz.review import activity, policies, views
from tamiz.review.accounts import all_accounts
from tamiz.review.words import plain
from tamiz.vocabulary import ADMIN


def known_communities(visit: Visit) -> list[str]:
    """For an admin, every one that has had a message, a policy or a moderator."""
    account = visit.account
    if account.role != ADMIN:
        return sorted(account.communities, key=plain)
    with visit.index() as contents:
        names = set(views.communities(contents, account))
    with visit.site.store.reading() as connection:
        names.update(activity.last_seen(connection), policies.versions(connection))
        names.update(name for other in all_accounts(connection) for name in other.communities)
    return sorted(names, key=plain)
