"""Wall time and peak memory of a whole `simulee` command, over all of its processes.

Usage: python -m benchmarks.command simulate examples/bank.csv --out run
"""

import sys
import time
from contextlib import suppress

import psutil


def main() -> None:
    began, peak = time.perf_counter(), 0
    command = psutil.Popen([sys.executable, "-m", "cluster", *sys.argv[1:]])
    while True:
        with suppress(psutil.Error):  # a process may end while it is being measured
            # Pages that processes share count once for each, so this is an upper bound.
            family = [command, *command.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        with suppress(psutil.TimeoutExpired):
            status = command.wait(0.5)
            break
    print(f"{time.perf_counter() - began:.1f} s, peak {peak / 2**30:.2f} GiB resident")
    sys.exit(status)


if __name__ == "__main__":
    main()
