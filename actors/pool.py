"""An engine made of as many pairs as fit. A request stays on one pair, and outlives its death."""

import logging
import math
import re
import time
from collections import Counter, deque

import ray
from ray.exceptions import RayError

from actors.pair import Pair
from actors.placement import Seats
from actors.shells import Parcel
from simulee.engine.requests import QUEUE, Request, Result
from simulee.errors import SimuleeError
from simulee.models.bound import Located

PLACING_SECONDS = 600  # long enough for an autoscaler to bring up a node
SUSPECT_AFTER = 2  # deaths, after which a request is run alone to see if it is the cause
PATIENCE = 6  # deaths for each pair with nothing finished in between


class Pool:
    def __init__(self, seats: list[Seats], upper: Located, lower: Located, dtype: str) -> None:
        self._setup = (Parcel.pack(upper), Parcel.pack(lower), dtype)
        self.pairs = [Pair(each, *self._setup) for each in seats]
        self._queue: deque[Request] = deque()
        self._suspects: deque[Request] = deque()
        self._deaths: Counter[str] = Counter()
        self._deaths_in_a_row = 0
        self._last_placed = time.monotonic()

    @property
    def has_room(self) -> bool:
        return len(self._queue) < QUEUE * len(self.pairs)

    @property
    def underway(self) -> float:
        return sum(pair.report.underway for pair in self.pairs if pair.report)

    def submit(self, request: Request) -> None:
        self._queue.append(request)

    def collect(self) -> list[Result]:
        self._check_placed()
        self._deal()
        calls = {pair.call: pair for pair in self.pairs if pair.call is not None}
        ray.wait(list(calls), timeout=1)
        answered, _ = ray.wait(list(calls), num_returns=len(calls), timeout=0)
        results = [result for call in answered for result in self._receive(calls[call])]
        self._deal()  # at once, so that no pair idles while the caller stores these
        return results

    def wait_until_loaded(self) -> None:
        """Wait for the pairs that have a place now. Any others join when they get one."""
        placed = [pair.group.ready() for pair in self.pairs]
        count = len(ray.wait(placed, num_returns=len(placed), timeout=2)[0])
        while sum(pair.report is not None for pair in self.pairs) < max(1, count):
            self.collect()

    def close(self) -> None:
        for pair in self.pairs:
            pair.close()

    def _check_placed(self) -> None:
        """Give up if no pair has had a place for long, at the start or after nodes are lost."""
        if any(pair.report or pair.placed for pair in self.pairs):
            self._last_placed = time.monotonic()
        elif time.monotonic() - self._last_placed > PLACING_SECONDS:
            raise no_place([seat.bundle for seat in self.pairs[0].seats])

    def _deal(self) -> None:
        loaded = [pair for pair in self.pairs if pair.report]
        outstanding = len(self._queue) + sum(len(pair.held) for pair in loaded)
        for pair in loaded:
            if pair.call is not None or pair.report is None:
                continue
            if self._suspects and not pair.held:
                pair.advance([self._suspects.popleft()])
            elif self._holds_suspect(pair):
                pair.advance([])
            else:
                fair = math.ceil(outstanding / len(loaded)) - len(pair.held)
                count = min(pair.report.room, fair, len(self._queue))
                pair.advance([self._queue.popleft() for _ in range(count)])

    def _holds_suspect(self, pair: Pair) -> bool:
        return len(pair.held) == 1 and self._deaths[next(iter(pair.held))] >= SUSPECT_AFTER

    def _receive(self, pair: Pair) -> list[Result]:
        try:
            results = pair.receive().results
        except RayError as error:
            cause: BaseException = error
            while isinstance(inner := getattr(cause, "cause", None), BaseException):
                cause = inner
            if isinstance(cause, SimuleeError):
                raise SimuleeError(str(cause)) from None
            # The kind and the place alone, because a message could quote an item.
            places = re.findall(r'File "(.+)", line (\d+)', getattr(error, "traceback_str", ""))
            place = "".join(f" at {file}:{line}" for file, line in places[-1:])
            return self._replace(pair, type(cause).__name__ + place)
        if results:
            self._deaths_in_a_row = 0
        return results

    def _replace(self, pair: Pair, cause: str) -> list[Result]:
        """Start a new pair and queue the old one's work again."""
        self._deaths_in_a_row += 1
        if self._deaths_in_a_row > PATIENCE * len(self.pairs):
            raise SimuleeError(
                f"the workers keep stopping ({cause}). If memory is short, free some or "
                "choose a smaller pair. Finished items are kept."
            )
        logging.getLogger(__name__).warning("A pair stopped (%s). Starting another.", cause)
        pair.close()
        self.pairs[self.pairs.index(pair)] = Pair(pair.seats, *self._setup)
        if self._holds_suspect(pair):
            self._deaths_in_a_row = 0
            return [
                Result(key, [], [], f"it stops any worker that it runs on ({cause})")
                for key in pair.held
            ]
        for key, request in reversed(pair.held.items()):
            self._deaths[key] += 1
            (self._suspects if self._deaths[key] >= SUSPECT_AFTER else self._queue).appendleft(
                request
            )
        return []


def no_place(bundles: list[dict[str, float]]) -> SimuleeError:
    return SimuleeError(
        f"the cluster found no room for {bundles} in {PLACING_SECONDS // 60} minutes. "
        "Stop other jobs on it, or add a node."
    )
