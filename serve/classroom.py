"""The served class. It sits banks by the ordinary run loop, with the replicas as its engine."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from actors.pool import GUILTY, GUILTY_AFTER, SUSPECT_AFTER
from serve.refusals import Refusal, full
from serve.replica import JOB
from serve.replicas import STOPPED, Replicas
from simulee.engine.hardware import Hardware
from simulee.engine.requests import Engine, Request, Result
from simulee.items import Bank
from simulee.models.bound import Located
from simulee.runs import Run
from simulee.simulation import simulate
from simulee.students.population import Population

WINDOW = 48  # items that jobs keep with each replica: more than its target, so that more start
PATIENCE = 600  # seconds for which a job waits for a replica, and a caller for an item
_GLANCE = 0.2  # seconds between looks at whether to stop

T = TypeVar("T")


class Stopped(Exception):
    """Whoever wanted the work has gone."""


@dataclass
class Classroom:
    population: Population
    bounds: tuple[Located, Located]
    replicas: Replicas
    sitting: list["_Line"] = field(default_factory=list)
    alone: asyncio.Lock = field(default_factory=asyncio.Lock)  # held by any job's suspect request

    def sit(
        self,
        bank: Bank,
        population: Population,
        out: Path | None,
        priority: int,
        stop: threading.Event,
        **options: Any,
    ) -> Run:
        """Blocks, so call it from a thread. `options` are `simulate`'s."""
        self.sitting.append(line := _Line(self, priority, stop))
        try:
            hardware = line.hardware()

            @contextmanager
            def launch(*_: object) -> Iterator[tuple[Engine, Hardware]]:
                yield line, hardware

            served: dict[str, Any] = {"dtype": hardware.dtype, "bounds": self.bounds}
            return simulate(bank, population, out, launch=launch, **served, **options)
        finally:
            line.close()
            self.sitting.remove(line)


class _Line:
    """An `Engine` for one run. A job outlasts replicas' deaths, and a caller hears of them."""

    underway = 0.0

    def __init__(self, classroom: Classroom, priority: int, stop: threading.Event) -> None:
        self._replicas, self._sitting = classroom.replicas, classroom.sitting
        self.priority, self._stop = priority, stop
        self._calls: set[Future] = set()
        self._alone = classroom.alone

    @property
    def has_room(self) -> bool:
        sharers = sum(line.priority == self.priority for line in self._sitting)
        waits = self.priority == JOB and self._alone.locked()
        return len(self._calls) < WINDOW * self._replicas.count / sharers and not waits

    def hardware(self) -> Hardware:
        self._start(self._patiently(self._replicas.about))
        while not (answers := self._finished()):
            pass
        return answers[0].hardware

    def submit(self, request: Request) -> None:
        asked = self._outlasting if self.priority == JOB else self._in_time
        self._start(asked(replace(request, priority=self.priority)))

    def collect(self) -> list[Result]:
        return self._finished()

    def close(self) -> None:
        for call in self._calls:
            call.cancel()

    def _start(self, call: Coroutine) -> None:
        self._calls.add(asyncio.run_coroutine_threadsafe(call, self._replicas.loop))

    def _finished(self) -> list[Any]:
        if self._stop.is_set():
            raise Stopped
        done, self._calls = wait(self._calls, _GLANCE, FIRST_COMPLETED)
        return [call.result() for call in done]

    async def _in_time(self, request: Request) -> Result:
        try:
            return await asyncio.wait_for(self._replicas.result(request), PATIENCE)
        except TimeoutError:
            raise full("the class is too busy to answer.") from None

    async def _outlasting(self, request: Request) -> Result:
        """After two deaths, suspects run one at a time. Only the pool runs one quite alone."""
        async with AsyncExitStack() as held:
            for deaths in range(GUILTY_AFTER):
                if deaths == SUSPECT_AFTER:
                    await held.enter_async_context(self._alone)
                try:
                    return await self._patiently(lambda: self._replicas.result(request), STOPPED)
                except Refusal as refusal:
                    if refusal.code != STOPPED:
                        raise
                await self._patiently(lambda: self._replicas.ask(PATIENCE))
        return Result(request.key, [], [], GUILTY)

    async def _patiently(self, call: Callable[[], Awaitable[T]], fatal: str = "") -> T:
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                return await call()
            except Refusal as refusal:
                if refusal.code == fatal or self.priority != JOB or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(1)
