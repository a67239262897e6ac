"""An engine that steps in a thread of its own, while callers come and go between its steps."""

import asyncio
import itertools
import time
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from queue import SimpleQueue

from simulee.engine.requests import Draft, LiveEngine, Request, Result

DRAFT_SECONDS = 0.02  # between a caller's drafts, as a GPU writes faster than anyone reads
# Ray's work on each draft is taken from a CPU engine, so a crowd hears of several tokens at once.
DRAFTS_A_STEP, LONGEST_STRIDE = 8, 4


@dataclass
class _Caller:
    events: "asyncio.Queue[Draft | Result]"
    loop: asyncio.AbstractEventLoop
    draft_due: float
    steps_to_wait: int = 0


class Stepper:
    def __init__(
        self, engine: LiveEngine, thread: Executor, on_failure: Callable[[BaseException], None]
    ) -> None:
        """`thread` is the one that loaded the engine. With a team of threads for each of two,
        OpenMP would find too few cores, and sleep between products where it should spin."""
        self._engine, self._on_failure = engine, on_failure
        self._tickets = map(str, itertools.count())
        self._inbox: SimpleQueue[Request | str] = SimpleQueue()  # to take on; a ticket to drop
        self._callers: dict[str, _Caller] = {}
        thread.submit(self._run)

    async def events(self, request: Request, streamed: bool) -> AsyncGenerator[Draft | Result]:
        """Any drafts, then the result. Closing it gives up the request's place."""
        ticket, due = next(self._tickets), 0 if streamed else float("inf")
        self._callers[ticket] = caller = _Caller(asyncio.Queue(), asyncio.get_running_loop(), due)
        # Two callers may ask the same, so the key is left only to seed it.
        self._inbox.put(replace(request, key=ticket, draws=request.draws or request.key))
        try:
            while not isinstance(event := await caller.events.get(), Result):
                yield event
            yield replace(event, key=request.key)
        finally:
            del self._callers[ticket]
            self._inbox.put(ticket)

    def _run(self) -> None:
        working: set[str] = set()
        try:
            while True:
                while not working or not self._inbox.empty():
                    if isinstance(order := self._inbox.get(), Request):
                        working.add(order.key)
                        self._engine.submit(order)
                    elif order in working:
                        working.remove(order)
                        self._engine.cancel(order)
                working -= self._step()
        except BaseException as error:  # a tokenizer's panic is no Exception
            self._on_failure(error)

    def _step(self) -> set[str]:
        """Returns the tickets that are finished."""
        results = {result.key: result for result in self._engine.collect()}
        callers, now = self._callers.copy(), time.monotonic()
        for each in callers.values():
            each.steps_to_wait -= 1
        due = {
            t for t, each in callers.items() if each.draft_due <= now and each.steps_to_wait <= 0
        }
        drafts = self._engine.drafts(due)
        events: dict[str, Draft | Result] = {**drafts, **results}
        for ticket, event in events.items():
            if event and (caller := callers.get(ticket)):
                caller.draft_due = now + DRAFT_SECONDS
                caller.steps_to_wait = min(len(callers) // DRAFTS_A_STEP, LONGEST_STRIDE)
                caller.loop.call_soon_threadsafe(caller.events.put_nowait, event)
        return set(results)
