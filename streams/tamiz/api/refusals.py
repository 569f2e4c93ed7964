"""Why a request is not answered. Each dialect puts it in its own form."""

from http import HTTPStatus
from typing import Any

OVERLOADED = "overloaded"


class RequestError(Exception):
    """Its message goes to the caller alone, and never to the log."""

    def __init__(
        self,
        code: str,
        message: str,
        status: int = HTTPStatus.BAD_REQUEST,
        *,
        field: str | None = None,
        retry_after: int | None = None,
        details: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.code, self.status, self.field = code, int(status), field
        self.retry_after, self.details = retry_after, details


def invalid(message: str, field: str | None = None) -> RequestError:
    return RequestError("invalid_request", message, field=field)


def forbidden(message: str) -> RequestError:
    return RequestError("forbidden", message, HTTPStatus.FORBIDDEN)


def unavailable(message: str) -> RequestError:
    return RequestError("unavailable", message, HTTPStatus.SERVICE_UNAVAILABLE, retry_after=1)


def overloaded() -> RequestError:
    message = "tamiz has more work than it can do. Try again in a moment."
    return RequestError(OVERLOADED, message, HTTPStatus.SERVICE_UNAVAILABLE, retry_after=1)
