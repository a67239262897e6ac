"""The front's line to the replicas. Whatever befalls one, a call gets an answer or a refusal."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from typing import Any

from ray.exceptions import RayError
from ray.serve.exceptions import BackPressureError, RayServeException
from ray.serve.handle import DeploymentHandle

from serve.metrics import Metrics
from serve.refusals import Refusal, full
from serve.replica import About
from simulee.engine.requests import Draft, Request, Result

LOADING_SECONDS = 30  # for which a call waits for a replica to come up
HEARD_SECONDS = 300  # after which a silent replica is taken to be gone
STOPPED = "replica_stopped"
_FULL = "every place in the queue is taken."


class Replicas:
    def __init__(self, handle: DeploymentHandle, metrics: Metrics) -> None:
        self.loop = asyncio.get_running_loop()
        self._handle = handle
        self._streaming: Any = handle.options(stream=True)
        self._metrics = metrics
        self._heard: dict[str, float] = {}
        self._about: About | None = None
        self._asking: asyncio.Task | None = None

    @property
    def count(self) -> int:
        """Of those that have taken work lately."""
        since = time.monotonic() - HEARD_SECONDS
        return max(1, sum(when > since for when in list(self._heard.values())))

    async def about(self) -> About:
        return self._about or await self.ask(LOADING_SECONDS)

    async def ready(self, seconds: float) -> None:
        """Callers share one question, so that those with no key cannot fill the queue."""
        if not self._asking or self._asking.done():
            # In no request's context, or Serve would cancel it when that one caller left.
            self._asking = asyncio.create_task(self.ask(seconds), context=Context())
        await asyncio.shield(self._asking)

    async def ask(self, seconds: float) -> About:
        call = self._handle.about.remote()
        try:
            with _refusing():
                async with asyncio.timeout(seconds):
                    self._about = about = await call
        finally:
            _drop(call)
        return about

    async def events(self, request: Request, streamed: bool) -> AsyncGenerator[Draft | Result]:
        call, finished = self._streaming.work.remote(request, streamed), False
        try:
            with _refusing(), self._metrics.in_flight.track_inprogress():
                async with asyncio.timeout(LOADING_SECONDS):
                    receipt = await anext(call)
                self._heard[receipt.replica] = time.monotonic()
                if finished := not receipt.taken:
                    raise full(_FULL)
                async for event in call:
                    if finished := isinstance(event, Result):
                        self._count(event)
                    yield event
        finally:
            if not finished:
                _drop(call)

    async def result(self, request: Request) -> Result:
        (result,) = [event async for event in self.events(request, streamed=False)]
        assert isinstance(result, Result)
        return result

    def _count(self, result: Result) -> None:
        written = sum(r.tokens * len(r.students) for r in result.replies if not r.cue)
        self._metrics.tokens.labels("prompt").inc(result.prompt_tokens)
        self._metrics.tokens.labels("completion").inc(written)


def _drop(call: Any) -> None:
    with suppress(RayServeException):  # one that never reached a replica raises its error again
        call.cancel()


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except BackPressureError:
        raise full(_FULL) from None
    except TimeoutError:
        raise Refusal(503, "not_ready", "the models are loading. Try again shortly.") from None
    except (RayError, RayServeException):
        message = "the replica that had this request stopped, and another is starting. Try again."
        raise Refusal(503, STOPPED, message) from None
