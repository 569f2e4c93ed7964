"""The demo's dashboard, with accounts that are made up for each run, and its API."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from tamiz import settings
from tamiz.api import server as api
from tamiz.dashboard.server import serving
from tamiz.dashboard.site import Site
from tamiz.events.policy import Policy
from tamiz.review import accounts, policies
from tamiz.review.store import Store
from tamiz.telemetry.metrics import Tally
from tamiz.vocabulary import ADMIN, COUNSELLOR, MODERATOR

_SCHOOL = "institut-mar"


@contextmanager
def demo_dashboard(
    folder: Path,
    model: str,
    kafka: settings.Kafka,
    mongo_uri: str | None,
    post: Callable[[dict[str, Any]], None],
) -> Iterator[str]:
    """Yields what to tell the person."""
    own = settings.Settings.model_construct(  # which reads none of the user's variables
        store=settings.Store(url=str(folder / settings.Store().url)),
        dashboard=settings.Dashboard(port=0),
        api=settings.Api(port=0),
        kafka=kafka,
        worker=settings.Worker(model=model),
        mongo=settings.Mongo(uri=mongo_uri, database="chat", collection="messages"),
        fields=settings.Fields(visibility="visibility"),
    )
    with closing(Store(own.store)) as store:
        password = accounts.generated_password()
        for role, communities in ((ADMIN, ()), (MODERATOR, (_SCHOOL,)), (COUNSELLOR, (_SCHOOL,))):
            accounts.add(store, "demo", accounts.Account(role, role, communities), password)
        policies.save(store, "demo", Policy(community=_SCHOOL, topics=("distress",)))
        with (
            serving(Site(own, store, post_to_chat=post)) as pages,
            api.serving(own, Tally()) as calls,
        ):
            yield (
                f"\nDashboard  http://127.0.0.1:{pages.port}/\n"
                f"Name       {ADMIN} (or {MODERATOR} or {COUNSELLOR}, of {_SCHOOL})\n"
                f"Password   {password}\n"
                f"API        http://127.0.0.1:{calls.port}/docs\n"
            )
