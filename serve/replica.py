"""A replica of the pair: the engine behind Serve's router."""

import os
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from dataclasses import dataclass

import ray
from ray import serve

from actors.shells import Parcel, import_engine, load_together, set_threads
from serve import limits
from serve.ports import keep_to_node
from serve.refusals import log_fault
from serve.stepping import Stepper
from simulee.engine.backend import Backend
from simulee.engine.hardware import Hardware, survey
from simulee.engine.requests import Draft, LiveEngine, Request, Result

CHAT, ANSWERS, JOB = range(3)  # priorities
KEPT_TREES = 64  # so that a conversation's next turn reads only what is new


@dataclass(frozen=True)
class About:
    hardware: Hardware
    has_tutor: bool


@dataclass(frozen=True)
class Receipt:
    replica: str
    taken: bool


class PairReplica:
    def __init__(
        self, upper: Parcel, lower: Parcel, dtype: str, backend: Backend, places: int
    ) -> None:
        keep_to_node()
        cpus = ray.get_runtime_context().get_assigned_resources().get("CPU", 1)
        thread = ThreadPoolExecutor(1)
        engine, self._about = thread.submit(_load, upper, lower, dtype, backend, cpus).result()
        self._stepper = Stepper(engine, thread, _give_up)
        self._name = serve.get_replica_context().replica_id.unique_id
        self._places, self._taken = places, 0

    async def about(self) -> About:
        return self._about

    async def work(
        self, request: Request, streamed: bool
    ) -> AsyncIterator[Receipt | Draft | Result]:
        """Only conversations take places. The front bounds the rest, which give way to them."""
        places = len(request.students) if request.priority == CHAT else 0
        if places and self._taken and self._taken + places > self._places:
            yield Receipt(self._name, taken=False)
            return
        self._taken += places
        try:
            yield Receipt(self._name, taken=True)
            async with aclosing(self._stepper.events(request, streamed)) as events:
                async for event in events:
                    yield event
        finally:
            self._taken -= places


def _load(
    upper: Parcel, lower: Parcel, dtype: str, backend: Backend, cpus: float
) -> tuple[LiveEngine, About]:
    import_engine()
    set_threads(cpus)
    engine = load_together(upper, lower, hardware := survey(dtype), backend)
    engine.keep(KEPT_TREES)
    engine.limit_context(limits.CONTEXT)
    return engine, About(hardware, any(reader.has_modes for reader in engine.readers))


def _give_up(error: BaseException) -> None:
    """An engine that failed in mid-step cannot go on. Its callers hear, and Serve replaces it."""
    log_fault(error)
    os._exit(1)
