"""A bar on standard error. In a log it is a line every half minute."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

_FORMAT = "{percentage:3.0f}% |{bar:30}| {n:.0f}/{total} {unit}, {remaining} left{postfix}"

Progress = (
    bool | Callable[[float, int, str], object]
)  # a bar or none, or who is told done, total, unit


@contextmanager
def reporting(
    total: int, done: int, unit: str, progress: Progress
) -> Iterator[Callable[[float], object]]:
    """Yields what is to be told how much is done."""
    if callable(progress):
        yield lambda done: progress(done, total, unit)
        return
    with progress_bar(total, done, unit, progress) as bar:
        yield lambda done: bar.update(max(0, done - bar.n))


def progress_bar(total: int, done: int, unit: str, shown: bool = True) -> tqdm:
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        total=total,
        initial=done,
        unit=unit,
        disable=not shown,
        smoothing=0,
        miniters=0,
        mininterval=0.2 if watched else 30,
        bar_format=_FORMAT,
    )
