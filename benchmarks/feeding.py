"""How many GPU pairs one driver can feed.

Usage: python -m benchmarks.feeding RUN --rate 100
The run loop, the pool and the run folder are the real ones. Each pair is an actor that replays
RUN's results at `rate` items a second, so all that is measured is the driver.
"""

import argparse
import itertools
import pickle
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import simulee
from cluster.runtime import embedded
from simulee.engine.hardware import Hardware
from simulee.engine.requests import QUEUE, Result
from simulee.runs import RunFolder
from simulee.simulation import sit


def replaying(results: list[Result], rate: float) -> Any:
    import ray

    from actors.shells import TURN_SECONDS, Report

    @ray.remote
    class Replay:
        def __init__(self, *_: object) -> None:
            self._waiting: deque[str] = deque()
            self._turn = 0

        def load(self, *_: object) -> Report:
            return Report([], QUEUE, 0)

        def advance(self, requests: bytes) -> Report:
            self._waiting += [request.key for request in pickle.loads(requests)]
            time.sleep(TURN_SECONDS)
            self._turn += 1
            count = min(len(self._waiting), round(rate * TURN_SECONDS))
            stored = itertools.islice(itertools.cycle(results), self._turn, self._turn + count)
            done = [replace(result, key=self._waiting.popleft()) for result in stored]
            return Report(done, max(0, QUEUE - len(self._waiting)) + count, 0)

    return Replay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--rate", type=float, default=100, help="items a second, for each pair")
    parser.add_argument("--pairs", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=10)
    given = parser.parse_args()
    folder = RunFolder(given.run)
    results = list(filter(None, map(folder.replies.get, folder.replies.keys())))
    population = simulee.Population.from_json(folder.record["population"])
    real = itertools.cycle(simulee.read_bank(folder.record["bank"]))
    count = int(given.rate * given.pairs * given.seconds)
    items = [
        replace(item, id=str(n), question=f"{n}. {item.question}")
        for n, item in zip(range(count), real, strict=False)
    ]

    @contextmanager
    def launch(upper: Any, lower: Any, dtype: str) -> Iterator[Any]:
        with embedded(num_cpus=given.pairs):
            from actors import pair
            from actors.placement import Seat
            from actors.pool import Pool

            pair.EngineActor = replaying(results, given.rate)
            pool = Pool([(Seat(1),)] * given.pairs, upper, lower, dtype)
            while not all(each.report for each in pool.pairs):
                pool.collect()
            began = time.process_time(), time.perf_counter()
            yield pool, Hardware("cpu", "float32", False, False)
            spent, took = time.process_time() - began[0], time.perf_counter() - began[1]
        print(
            f"{len(population.students)} students: fed {count / took:,.0f} items a second at "
            f"{spent / count * 1e6:.0f} µs each. One core could feed "
            f"{count / spent / given.rate:.0f} pairs of {given.rate:g} items a second."
        )

    with (
        tempfile.TemporaryDirectory() as out,
        sit(simulee.Bank(tuple(items)), population, out, launch, progress=False),
    ):
        pass


if __name__ == "__main__":
    main()
