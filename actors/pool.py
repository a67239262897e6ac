"""An engine made of as many pairs as fit. A request stays on one pair, and outlives its death."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

import ray
from ray.exceptions import RayError

from actors.pair import Pair
from actors.placement import Placement, Seats, count_gpus, plan, resolve
from actors.shells import Parcel, survey_worker
from simulee.engine.hardware import Hardware
from simulee.engine.requests import QUEUE, Request, Result
from simulee.errors import SimuleeError
from simulee.models.bound import Located
from simulee.models.memory import check_fit, needed_bytes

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

    @property
    def has_room(self) -> bool:
        return len(self._queue) < QUEUE * len(self.pairs)

    @property
    def underway(self) -> float:
        return sum(pair.report.underway for pair in self.pairs if pair.report)

    def submit(self, request: Request) -> None:
        self._queue.append(request)

    def collect(self) -> list[Result]:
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
        if not ray.wait(placed, timeout=PLACING_SECONDS)[0]:
            raise _no_place([seat.bundle for seat in self.pairs[0].seats])
        count = len(ray.wait(placed, num_returns=len(placed), timeout=1)[0])
        while sum(pair.report is not None for pair in self.pairs) < count:
            self.collect()

    def close(self) -> None:
        for pair in self.pairs:
            pair.close()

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
            return self._replace(pair, type(cause).__name__)
        if results:
            self._deaths_in_a_row = 0
        return results

    def _replace(self, pair: Pair, cause: str) -> list[Result]:
        """Start a new pair and queue the old one's work again."""
        self._deaths_in_a_row += 1
        if self._deaths_in_a_row > PATIENCE * len(self.pairs):
            raise SimuleeError(
                f"the workers keep dying ({cause}), most often for want of memory. Free some or "
                "choose a smaller pair. Finished items are kept."
            )
        pair.close()
        self.pairs[self.pairs.index(pair)] = Pair(pair.seats, *self._setup)
        if self._holds_suspect(pair):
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


@contextmanager
def open_pool(
    upper: Located,
    lower: Located,
    dtype: str,
    placement: Placement = Placement.AUTO,
    pairs: int | None = None,
    download_here: bool = True,
) -> Iterator[tuple[Pool, Hardware]]:
    """A loaded pool on the Ray that this process has joined."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    gpus = min(1, count_gpus(nodes))
    surveying = survey_worker.options(num_gpus=gpus, num_cpus=1 - gpus).remote(dtype)
    if not ray.wait([surveying], timeout=PLACING_SECONDS)[0]:
        raise _no_place([{"GPU" if gpus else "CPU": 1}])
    try:
        hardware, free = ray.get(surveying)
    except RayError as error:
        reason = str(error).strip().rpartition("\n")[2]
        raise SimuleeError(
            f"a worker could not start. Install simulee on every node. ({reason})"
        ) from None
    split = resolve(placement, nodes) is Placement.SPLIT
    apart = split and hardware.device == "cuda" and count_gpus(nodes) > 1
    for bounds in ([upper], [lower]) if apart else ([upper, lower],):
        check_fit(bounds, hardware, free)
    if download_here:  # once, with a progress bar, where the workers share this cache
        upper.fetch()
        lower.fetch()
    sharing = upper.model.parameters // max(1, lower.model.parameters)
    sharing = max(1, min(sharing, free // needed_bytes([lower], hardware)))
    seats = plan(nodes, placement, needed_bytes([upper, lower], hardware), sharing, pairs)
    pool = Pool(seats, upper, lower, hardware.dtype)
    try:
        pool.wait_until_loaded()
        yield pool, hardware
    finally:
        pool.close()


def _no_place(bundles: list[dict[str, float]]) -> SimuleeError:
    return SimuleeError(
        f"the cluster found no room for {bundles} in {PLACING_SECONDS // 60} minutes. "
        "Stop other jobs on it, or add a node."
    )
