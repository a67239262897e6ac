"""Wall time and peak memory of a whole `simulee` command, over all of its processes.

Usage: python -m benchmarks.command simulate examples/bank.csv --out run
"""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil


@dataclass
class Cost:
    seconds: float = 0.0
    peak: int = 0  # bytes. Pages that processes share count once for each, so it is an upper bound

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak / 2**30:.2f} GiB"


@contextmanager
def measured() -> Iterator[Cost]:
    """Of the block, and of every process that this one has started."""
    cost, ended = Cost(), threading.Event()

    def watch() -> None:
        while not ended.wait(0.2):
            with suppress(psutil.Error):  # a process may end while it is being measured
                family = psutil.Process().children(recursive=True)
                cost.peak = max(cost.peak, sum(each.memory_info().rss for each in family))

    threading.Thread(target=watch, daemon=True).start()
    began = time.perf_counter()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - began
        ended.set()


def python(*arguments: object, **options: Any) -> Cost:
    with measured() as cost:
        subprocess.run([sys.executable, *map(str, arguments)], check=True, **options)
    return cost


def command(*arguments: object, **options: Any) -> Cost:
    return python("-m", "cluster", *arguments, **options)


if __name__ == "__main__":
    print(command(*sys.argv[1:]))
