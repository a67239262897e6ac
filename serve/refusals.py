"""Every error, in OpenAI's format."""

import json
import logging
import traceback
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from simulee.errors import SimuleeError

_TYPES = {401: "authentication_error", 429: "rate_limit_error"}


class Refusal(SimuleeError):
    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param

    @property
    def body(self) -> dict[str, Any]:
        kind = _TYPES.get(self.status, "invalid_request_error")
        kind = "server_error" if self.status >= 500 else kind
        return {
            "error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        }

    def response(self) -> Response:
        headers = {
            401: {"WWW-Authenticate": "Bearer"},
            429: {"Retry-After": "2"},
            503: {"Retry-After": "10"},
        }.get(self.status)
        # As ASCII, since a message may quote half of a character.
        return Response(json.dumps(self.body), self.status, headers, "application/json")


def full(what: str) -> Refusal:
    return Refusal(429, "queue_full", f"{what} Try again shortly.")


def refusal_of(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, SimuleeError):
        return Refusal(400, "invalid_value", str(error))
    if isinstance(error, RequestValidationError):
        return _invalid(error.errors()[0])
    if isinstance(error, HTTPException):
        return Refusal(error.status_code, "invalid_request", f"{error.detail}.")
    return Refusal(500, "internal_error", f"the service failed ({log_fault(error)}).")


def log_fault(error: BaseException) -> str:
    """Its kind and place alone, because a message could quote an item. Returns the kind."""
    frames = traceback.extract_tb(error.__traceback__)
    place = " > ".join(f"{frame.filename}:{frame.lineno}" for frame in frames[-4:])
    logging.getLogger("ray.serve").error("%s at %s", type(error).__name__, place)
    return type(error).__name__


class Failure(BaseModel):
    """The body of every error."""

    class Error(BaseModel):
        message: str
        type: str
        param: str | None
        code: str

    error: Error


def handle_errors(app: FastAPI) -> None:
    async def refuse(_: Request, error: Exception) -> Response:
        return refusal_of(error).response()

    for kind in SimuleeError, RequestValidationError, HTTPException:
        app.add_exception_handler(kind, refuse)


def _invalid(fault: dict[str, Any]) -> Refusal:
    param = ".".join(str(part)[:80] for part in fault["loc"][1:])
    if not param or param.isdigit():  # a position in the body
        message = "the body must be a JSON object, sent with Content-Type: application/json."
        return Refusal(400, "invalid_json", message)
    if fault["type"] == "extra_forbidden":
        return Refusal(400, "unsupported_parameter", f"`{param}` is not supported.", param)
    reason = fault["msg"].removeprefix("Value error, ")
    return Refusal(400, "invalid_value", f"`{param}`: {reason}.", param)
