"""`tamiz dashboard`: serving the pages."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Event

from tamiz.dashboard.app import create_app
from tamiz.dashboard.site import Site
from tamiz.review import overview, views
from tamiz.review.accounts import Account, all_accounts
from tamiz.review.store import Store, StoreUnavailableError
from tamiz.services.web import WebServer, is_loopback, listening, web_server
from tamiz.settings import Settings
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import log
from tamiz.vocabulary import ADMIN

_FOLLOW_EVERY_S = 1
_GRACE_S = 3


def run_dashboard(settings: Settings, stop: Event) -> None:
    with (
        closing(Store(settings.store)) as store,
        serving(site := Site(settings, store, stop)) as server,
    ):
        address = settings.dashboard.model_copy(update={"port": server.port}).address
        log.info("The dashboard is at %s", address, extra={"facts": {"pages_port": server.port}})
        with store.reading() as connection:
            if not all_accounts(connection):
                log.warning(
                    "%s has no accounts. Run: tamiz users add NAME --role admin", store.name
                )
        health.idle_because = None
        while not stop.wait(_FOLLOW_EVERY_S):
            health.beat()
            server.require_alive()
            # So that no page has a night's flags to catch up on.
            health.retrying("the store", site.index.catch_up, StoreUnavailableError, str, stop)


@contextmanager
def serving(site: Site) -> Iterator[WebServer]:
    settings = site.settings.dashboard
    with listening(settings, "dashboard") as listener, ExitStack() as stack:
        if not (is_loopback(listener) or settings.address.startswith("https:")):
            log.warning(
                "Passwords and messages will cross the network unencrypted. Put a TLS proxy in "
                "front, and set url under [dashboard] to its https address."
            )
        if site.surroundings:
            stack.callback(site.surroundings.close)
        _warm_up(site)
        with web_server(
            create_app(site),
            listener,
            _GRACE_S,
            http="h11",  # which, unlike uvicorn's faster parser, limits the size of headers
            loop="asyncio",
            forwarded_allow_ips=settings.trusted_proxies,
        ) as server:
            try:
                yield server
            finally:
                site.stop.set()


def _warm_up(site: Site) -> None:
    """Read the index and compile its loops now, and not on someone's first page."""
    with site.index.current() as contents:
        nothing = views.fitting(contents, Account("", ADMIN), views.Filter(until=0))
        views.page(contents, nothing, "priority", True, None, 1)
        overview.count(contents, nothing, [0], 1)
