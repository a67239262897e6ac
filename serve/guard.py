"""What every request passes first: the key, then the limit on its size."""

import hashlib
import hmac
import os
import time
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from serve import limits
from serve.metrics import Metrics
from serve.refusals import Refusal, refusal_of
from simulee.errors import SimuleeError

KEY = "SIMULEE_API_KEY"
OPEN = {"/", "/health", "/ready"}
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_LEFT = 499  # the usual status for a caller who went before any answer


def own_key() -> str:
    if not ((key := os.environ.get(KEY, "").strip()).isascii() and key.isprintable()):
        raise SimuleeError(f"{KEY} must be plain ASCII, as it travels in a header.")
    return key


def key_hash(key: str) -> bytes:
    """All that the cluster is told of the key. Hashes also hide its length from a comparison."""
    return hashlib.sha256(key.encode(errors="replace")).digest()


class Guard:
    def __init__(self, app: ASGIApp, key_hash: bytes, metrics: Metrics) -> None:
        self._app, self._key_hash, self._metrics = app, key_hash, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        status, began = _LEFT, time.perf_counter()

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._check_key(scope)
            await self._app(scope, _limited(scope, receive), sending)
        except Exception as error:  # or Serve would log its message
            refusal = refusal_of(error)
            if status == _LEFT:
                await refusal.response()(scope, receive, sending)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - began)

    def _check_key(self, scope: Scope) -> None:
        scheme, _, key = Headers(scope=scope).get("authorization", "").partition(" ")
        right = hmac.compare_digest(key_hash(key.strip()), self._key_hash)
        if not (right and scheme.lower() == "bearer") and scope["path"] not in OPEN:
            message = "the API key is missing or wrong. Send it as `Authorization: Bearer KEY`."
            raise Refusal(401, "invalid_api_key", message)


def _limited(scope: Scope, receive: Receive) -> Receive:
    most, seen = limits.UPLOAD_BYTES if scope["path"] == "/v1/jobs" else limits.JSON_BYTES, 0

    def check(size: int) -> None:
        if size > most:  # FastAPI lets only this kind of error out of its reading of a body
            raise HTTPException(413, f"the body is larger than {most // 2**20} MiB")

    async def counted() -> Message:
        nonlocal seen
        message = await receive()
        check(seen := seen + len(message.get("body", b"")))
        return message

    with suppress(ValueError):
        check(int(Headers(scope=scope).get("content-length", 0)))
    return counted
