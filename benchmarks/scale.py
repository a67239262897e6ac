"""A large run on tiny random models, so that what is measured is everything but the models.

Usage: python -m benchmarks.scale --items 10000 --students 100 --cores 2
It runs a pair on each core, and confines itself and Ray to those cores (Linux only).
"""

import argparse
import os
import random
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import simulee
from actors.placement import Placement
from benchmarks import made_up
from cluster.runtime import embedded


def nonsense(count: int) -> Iterator[simulee.Item]:
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=5)) for _ in range(5000)]
    for number in range(count):
        question = f"{' '.join(rng.choices(words, k=8))}?"
        yield simulee.Item(f"q{number}", "single_choice", question, rng.sample(words, 4), "A")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"items": 1000, "students": 100, "cores": 2, "max-tokens": 4}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: given.cores])
    spent: list[float] = []

    @contextmanager
    def launch(upper: Any, lower: Any, dtype: str) -> Iterator[Any]:
        with embedded(num_cpus=given.cores):
            from actors.launch import open_pool

            with open_pool(upper, lower, dtype, Placement.TOGETHER, given.cores) as opened:
                began = time.process_time(), time.thread_time()
                yield opened
                spent.extend([time.process_time() - began[0], time.thread_time() - began[1]])

    with tempfile.TemporaryDirectory() as folder:
        models = made_up.tiny_pair(Path(folder))
        population = simulee.Population(*models, given.students, max_tokens=given.max_tokens)
        items, out = list(nonsense(given.items)), Path(folder, "run")
        run = simulee.simulate(items, population, out, launch=launch, second_look=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    phases = ", ".join(f"{name} {value:.1f} s" for name, value in run.record["seconds"].items())
    whole, loop = (seconds / given.items * 1e6 for seconds in spent)
    print(f"{run.record['counts']['ok']:,} responses: {phases}. The driver's peak: {peak:.2f} GiB.")
    print(f"While generating it spent {whole:.0f} µs an item, of which its loop {loop:.0f}.")


if __name__ == "__main__":
    main()
