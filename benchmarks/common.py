"""What the benchmarks share."""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from simulee import Population, Run, load_run, simulate
from simulee.engine.hardware import Precision
from simulee.engine.requests import Engine, Request, Result
from simulee.items import Item, ItemType, read_bank
from simulee.students import defaults
from simulee.students.wording import Wording

SMALL_UPPER = "HuggingFaceTB/SmolLM2-360M-Instruct"
# The default wording has a long shared prompt and short replies, which flatters the engine. With
# the paper's, the prompt is short and most students use all of their tokens.
WORDINGS = {
    "plain": Wording(working="Think step by step.", opening="", choice_examples=()),
    "default": Wording(),
}


def parser(description: str | None, upper: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("bank", nargs="?", default="examples/bank.csv")
    arguments.add_argument("--upper", default=upper)
    arguments.add_argument("--lower", default=defaults.LOWER)
    arguments.add_argument("--dtype", default=Precision.AUTO, choices=list(Precision))
    return arguments


def choice_items(bank: str, count: int) -> list[Item]:
    """Single-choice items, taken evenly from the whole bank."""
    items = [item for item in read_bank(bank) if item.type is ItemType.SINGLE_CHOICE]
    return items[:: max(1, len(items) // count)][:count]


def timed(engine: Engine, requests: Iterable[Request]) -> tuple[float, list[Result]]:
    """Seconds from the first request to the last reply, and the results in order."""
    unique = {request.key: request for request in requests}
    results: dict[str, Result] = {}
    began = time.perf_counter()
    for request in unique.values():
        engine.submit(request)
    while len(results) < len(unique):
        results |= {result.key: result for result in engine.collect()}
    return time.perf_counter() - began, [results[key] for key in unique]


@contextmanager
def rerun_of(folder: str) -> Iterator[tuple[tuple[Item, ...], Callable[..., Run]]]:
    """A finished run's items, and a function that simulates them again from a copy of it."""
    record = load_run(folder).record
    population = Population.from_json(record["population"])
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch, "run"))
        yield read_bank(record["bank"]).items, partial(simulate, population=population, out=copy)
