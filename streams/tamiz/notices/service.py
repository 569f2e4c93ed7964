"""`tamiz notify`. Each destination has a thread, so that one that is down holds up no other."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

from tamiz.errors import SettingsError
from tamiz.notices.destination import BackOff, Destination, UndeliveredError
from tamiz.notices.mail import Mail
from tamiz.notices.webhooks import GoneError, Hook
from tamiz.review.store import Store, StoreUnavailableError
from tamiz.settings import Settings
from tamiz.telemetry.health import health
from tamiz.telemetry.logs import log, warn_now_and_then
from tamiz.telemetry.metrics import notices

_LOOK_EVERY_S = 0.5


def run_notify(settings: Settings, stop: Event) -> None:
    if not settings.wants_notices:
        raise SettingsError(
            "There is nowhere to send notices. Set host and sender under [smtp], or add a "
            "[webhooks.NAME] with a url."
        )
    if not settings.dashboard.url:
        log.warning(
            "Links will point at %s. Set url under [dashboard].", settings.dashboard.address
        )
    with closing(Store(settings.store)) as store:
        destinations: list[Destination] = [
            Hook(store, settings, n, stop) for n in settings.webhooks
        ]
        destinations += [Mail(store, settings)] if settings.smtp.host else []
        log.info("Sending notices to: %s", ", ".join(d.name for d in destinations))
        health.idle_because = None
        with ThreadPoolExecutor(len(destinations), "notices") as threads:
            for destination in destinations:
                threads.submit(_serve, destination, stop)
            while not stop.wait(_LOOK_EVERY_S):
                health.beat()


def _serve(destination: Destination, stop: Event) -> None:
    back_off, name = BackOff(), destination.name
    while not stop.wait(_LOOK_EVERY_S):
        if back_off.is_waiting:
            continue
        try:
            destination.deliver()
        except GoneError:
            log.error("The %s answered 410, so it gets nothing more until the next start.", name)
            return
        except StoreUnavailableError as error:
            warn_now_and_then(str(error))
        except UndeliveredError as error:
            warn_now_and_then(f"A notice by {name} is not delivered: {error}. Retrying.")
            notices.labels(name, "failed").inc()
            back_off.failed(error.wait_s)
        except Exception:
            log.exception("A fault in tamiz held up a notice by %s; please report this.", name)
            back_off.failed()
        else:
            back_off = BackOff()
