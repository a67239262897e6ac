"""A bar on standard error. In a log it is a line every half minute."""

import sys

from tqdm import tqdm

_FORMAT = "{percentage:3.0f}% |{bar:30}| {n:.0f}/{total} {unit}, {remaining} left{postfix}"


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
