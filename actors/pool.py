"""An engine made of as many pairs as fit. A request stays on one pair, and outlives its death."""

import logging
import math
import re
import time
from collections import Counter, deque

import ray
from ray.exceptions import RayError

from actors.nodes import check_patience
from actors.pair import Pair
from actors.placement import Seats
from actors.shells import Parcel
from simulee.engine.requests import QUEUE, Request, Result
from simulee.errors import SimuleeError
from simulee.models.bound import Located

GROW_AFTER = 5  # seconds of backlog, after which more pairs are asked for
SUSPECT_AFTER = 2  # deaths, after which a request is run alone to see if it is the cause
GUILTY_AFTER = 4  # so twice alone, as one death may be a lost node's doing
GUILTY = "it stops any worker that it runs on"
PATIENCE = 6  # deaths for each pair with nothing finished in between


class Pool:
    def __init__(
        self,
        seats: list[Seats],
        upper: Located,
        lower: Located,
        dtype: str,
        spare: Seats | None = None,
        most: int | None = None,
    ) -> None:
        """With a `spare` pair's seats it grows under load, to at `most` so many pairs."""
        self._spare, self._most = spare, most
        self._setup = (Parcel.pack(upper), Parcel.pack(lower), dtype)
        self.pairs = [Pair(each, *self._setup) for each in seats]
        self._queue: deque[Request] = deque()
        self._suspects: deque[Request] = deque()
        self._deaths: Counter[str] = Counter()
        self._deaths_in_a_row = 0
        self._wanted = QUEUE * len(self.pairs)  # requests to keep at hand
        self._last_placed = self._kept_up = time.monotonic()

    @property
    def has_room(self) -> bool:
        return len(self._queue) < self._wanted

    @property
    def underway(self) -> float:
        return sum(pair.report.underway for pair in self.pairs if pair.report)

    def submit(self, request: Request) -> None:
        if not self._queue and not any(pair.held for pair in self.pairs):
            self._kept_up = time.monotonic()  # time spent idle is no backlog
        self._queue.append(request)

    def collect(self) -> list[Result]:
        self._check_placed()
        self._grow()
        self._deal()
        calls = {pair.call: pair for pair in self.pairs if pair.call is not None}
        ray.wait(list(calls), timeout=1)
        answered, _ = ray.wait(list(calls), num_returns=len(calls), timeout=0)
        results = [result for call in answered for result in self._receive(calls[call])]
        self._deal()  # at once, so that no pair idles while the caller stores these
        self._wanted = sum(max(QUEUE, p.report.room if p.report else 0) for p in self.pairs)
        return results

    def wait_until_loaded(self) -> None:
        """Wait for the pairs that have a place now. Any others join when they get one."""
        placed = [pair.group.ready() for pair in self.pairs]
        ray.wait(placed, num_returns=len(placed), timeout=2)
        while not self._any_loaded or any(not p.report and p.placed for p in self.pairs):
            self.collect()

    def close(self) -> None:
        for pair in self.pairs:
            pair.close()

    @property
    def _any_loaded(self) -> bool:
        return any(pair.report for pair in self.pairs)

    def _check_placed(self) -> None:
        """Give up if no pair has had a place for long, at the start or after nodes are lost."""
        if any(pair.report or pair.placed for pair in self.pairs):
            self._last_placed = time.monotonic()
        else:
            bundles = [seat.bundle for seat in self.pairs[-1].seats]
            check_patience(bundles, time.monotonic() - self._last_placed)

    def _grow(self) -> None:
        """Ask for as many pairs again. As they wait for nodes, an autoscaler adds some."""
        if not (self._spare and self._queue and all(pair.report for pair in self.pairs)):
            self._kept_up = time.monotonic()
        elif time.monotonic() - self._kept_up > GROW_AFTER:
            count = len(self.pairs)
            wanted = min(2 * count, self._most or 2 * count) - count
            self.pairs += [Pair(self._spare, *self._setup) for _ in range(wanted)]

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
            joining = pair.report is None and any(other.held for other in self.pairs)
            results = pair.receive().results
        except RayError as error:
            cause: BaseException = error
            while isinstance(inner := getattr(cause, "cause", None), BaseException):
                cause = inner
            if isinstance(cause, SimuleeError) and not pair.report and self._any_loaded:
                logging.getLogger(__name__).warning("Going on without one pair: %s", cause)
                pair.close()
                self.pairs.remove(pair)
                self._spare = None
                return []
            if isinstance(cause, SimuleeError):
                raise SimuleeError(str(cause)) from None
            # The kind and the place alone, because a message could quote an item.
            places = re.findall(r'File "(.+)", line (\d+)', getattr(error, "traceback_str", ""))
            place = "".join(f" at {file}:{line}" for file, line in places[-1:])
            return self._replace(pair, type(cause).__name__ + place)
        if joining:
            working = sum(other.report is not None for other in self.pairs)
            logging.getLogger(__name__).warning("A pair joined. There are now %d.", working)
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
        self._deaths.update(pair.held.keys())
        if len(pair.held) == 1 and self._deaths[next(iter(pair.held))] >= GUILTY_AFTER:
            self._deaths_in_a_row = 0
            return [Result(key, [], [], f"{GUILTY} ({cause})") for key in pair.held]
        for key, request in reversed(pair.held.items()):
            (self._suspects if self._deaths[key] >= SUSPECT_AFTER else self._queue).appendleft(
                request
            )
        return []
