"""`tamiz dashboard`: serving the pages."""

import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from ipaddress import ip_address
from threading import Event, Thread

import uvicorn

from tamiz.dashboard.app import create_app
from tamiz.dashboard.site import Site
from tamiz.errors import ServiceError, SettingsError
from tamiz.review import overview, views
from tamiz.review.accounts import Account, all_accounts
from tamiz.review.store import Store, StoreUnavailableError
from tamiz.settings import Dashboard, Settings
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import log
from tamiz.vocabulary import ADMIN

_FOLLOW_EVERY_S = 1
_GRACE_S = 3


def run_dashboard(settings: Settings, stop: Event) -> None:
    with (
        closing(Store(settings.store)) as store,
        serving(site := Site(settings, store, stop)) as (port, thread),
    ):
        address = settings.dashboard.model_copy(update={"port": port}).address
        log.info("The dashboard is at %s", address, extra={"facts": {"pages_port": port}})
        with store.reading() as connection:
            if not all_accounts(connection):
                log.warning(
                    "%s has no accounts. Run: tamiz users add NAME --role admin", store.name
                )
        health.idle_because = None
        while not stop.wait(_FOLLOW_EVERY_S):
            health.beat()
            if not thread.is_alive():
                raise ServiceError("The web server has stopped. Its error is above.")
            # So that no page has a night's flags to catch up on.
            health.retrying("the store", site.index.catch_up, StoreUnavailableError, str, stop)


@contextmanager
def serving(site: Site) -> Iterator[tuple[int, Thread]]:
    """Yields the port, and the thread that serves on it."""
    settings = site.settings.dashboard
    with _listening(settings) as listener:
        _warm_up(site)
        config = uvicorn.Config(
            create_app(site),
            log_config=None,
            access_log=False,  # An address may hold a search.
            server_header=False,
            ws="none",
            lifespan="off",
            forwarded_allow_ips=settings.trusted_proxies,
            timeout_graceful_shutdown=_GRACE_S,
        )
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=[[listener]], name="pages", daemon=True)
        port = listener.getsockname()[1]
        thread.start()
        try:
            yield port, thread
        finally:
            site.stop.set()
            server.should_exit = True
            thread.join(2 * _GRACE_S)
            if site.surroundings:
                site.surroundings.close()


def _listening(settings: Dashboard) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise SettingsError(
            f"Cannot listen on {settings.host}:{settings.port}: {cause}. "
            "Change host or port under [dashboard]."
        ) from None
    # asyncio sets this only on sockets of its own making. Without it an answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    is_local = ip_address(listener.getsockname()[0]).is_loopback
    if not (is_local or settings.address.startswith("https:")):
        log.warning(
            "Passwords and messages will cross the network unencrypted. Put a TLS proxy in front, "
            "and set url under [dashboard] to its https address."
        )
    return listener


def _warm_up(site: Site) -> None:
    """Read the index and compile its loops now, and not on someone's first page."""
    with site.index.current() as contents:
        nothing = views.fitting(contents, Account("", ADMIN), views.Filter(until=0))
        views.page(contents, nothing, "priority", True, None, 1)
        overview.count(contents, nothing, [0], 1)
