"""`tamiz api`: starting it, and keeping its model, keys and policies up to date."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Event, Thread

from joblib import cpu_count

from tamiz.api.app import Api
from tamiz.api.callers import Callers, require_keys_if_exposed
from tamiz.api.connections import Connection
from tamiz.api.desk import Desk
from tamiz.api.limits import PATIENCE_S
from tamiz.api.scoring import Scorer
from tamiz.api.sending import WAIT_S
from tamiz.api.stored import Stored
from tamiz.detect.registry import Served
from tamiz.errors import TamizError
from tamiz.services.running import running
from tamiz.services.web import WebServer, is_loopback, listening, web_server
from tamiz.settings import Settings
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import log, warn_now_and_then
from tamiz.telemetry.metrics import FLAGGED, SCORED, SENT, Tally

SERVER_OPTIONS = {"http": Connection, "proxy_headers": False, "timeout_keep_alive": PATIENCE_S}

_FOLLOW_EVERY_S = 0.5
_TURN_S = 0.0005  # Scoring gives up the GIL at each kernel, and waits so long to have it back.
_GRACE_S = WAIT_S + 1  # so that whoever waits for the broker gets an answer


def run_api(settings: Settings, stop: Event) -> None:
    sys.setswitchinterval(_TURN_S)
    with (
        running("api", settings, SCORED, FLAGGED, SENT) as tally,
        serving(settings, tally) as server,
    ):
        address = settings.api.model_copy(update={"port": server.port}).address
        facts = {"facts": {"api_port": server.port}}
        log.info("The API is at %s, and /docs describes it.", address, extra=facts)
        health.idle_because = None
        while not stop.wait(_FOLLOW_EVERY_S):
            server.require_alive()
            tally.report_if_due()


@contextmanager
def serving(settings: Settings, tally: Tally) -> Iterator[WebServer]:
    with ExitStack() as stack:
        (stored := stack.enter_context(closing(Stored(settings.store)))).refresh()
        listener = stack.enter_context(listening(settings.api, "api"))
        require_keys_if_exposed(stored, settings.api.host, is_local := is_loopback(listener))
        _say_how_it_stands(stored, is_local)
        served = Served(settings, threads=1)  # Requests are what runs side by side.
        served.detector.warm_up()
        log.info("Scoring with %s", served.detector.model)
        scorer = stack.enter_context(closing(Scorer(served, settings.api.threads or cpu_count())))
        desk = stack.enter_context(closing(Desk(settings, stored, scorer, tally)))
        stack.enter_context(_repeating(stored.refresh, "Keeping the last keys and policies."))
        stack.enter_context(_repeating(served.refresh, "Keeping the model in hand."))
        app = Api(desk, Callers(stored, is_local))
        options = SERVER_OPTIONS | {"callback_notify": desk.tend, "timeout_notify": 0}
        yield stack.enter_context(web_server(app, listener, _GRACE_S, **options))


def _say_how_it_stands(stored: Stored, is_local: bool) -> None:
    if not is_local:
        log.warning("Keys and texts cross the network unencrypted, unless a TLS proxy is in front.")
    elif not stored.keys:
        log.info("There are no keys, so any program on this machine may call.")
    if not stored.has_store:
        log.info("There is no store here, so every community has the built-in policy.")


@contextmanager
def _repeating(refresh: Callable[[], None], otherwise: str) -> Iterator[None]:
    """On a thread of its own, so that neither a request nor a revocation waits for a model."""
    done = Event()

    def repeat() -> None:
        while not done.wait(_FOLLOW_EVERY_S):
            try:
                refresh()
            except Exception as error:  # If this thread ended, no key could be revoked again.
                cause = error if isinstance(error, TamizError) else type(error).__name__
                warn_now_and_then(f"{otherwise} {cause}")

    (thread := Thread(target=repeat, name="refresh", daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        thread.join(_GRACE_S)
