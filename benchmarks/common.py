"""What the benchmarks share."""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from simulee import Population, Run, load_run, simulate
from simulee.analysis.validity import Validity, evaluate
from simulee.engine.hardware import Precision
from simulee.engine.requests import Engine, Request, Result
from simulee.items import Item, ItemType, read_bank
from simulee.simulation import in_process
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
    arguments.add_argument("--lower", default=defaults.STOCK_LOWER)
    arguments.add_argument("--dtype", default=Precision.AUTO, choices=list(Precision))
    return arguments


def choice_items(bank: str, count: int) -> list[Item]:
    """Single-choice items, taken evenly from the whole bank."""
    items = [item for item in read_bank(bank) if item.type is ItemType.SINGLE_CHOICE]
    return items[:: max(1, len(items) // count)][:count]


def paired(items: pl.DataFrame, rival: pl.DataFrame, *truth: Any, **how: Any) -> Validity:
    """Two frames' `difficulty`, on the same resamples. The rival's takes text length's place."""
    other = rival.select("id", characters="difficulty")
    return evaluate(items.drop("characters", strict=False).join(other, on="id"), *truth, **how)


def share_wrong(run: Run) -> pl.DataFrame:
    """Its items, with the paper's estimator as their `difficulty`."""
    return run.items.with_columns(difficulty=1 - pl.col("p_correct"))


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
def rerun_of(
    folder: str, second_look: bool = False
) -> Iterator[tuple[tuple[Item, ...], Callable[..., Run]]]:
    """A finished run's items, and a function that simulates them again from a copy of it.

    Second looks are kept in the run itself, as they hold whatever the keys.
    """
    record = load_run(folder).record
    population, looks = Population.from_json(record["population"]), Path(folder, "looks").resolve()
    with ExitStack() as stack:
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "run")
        shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("looks"))
        if second_look:
            looks.mkdir(exist_ok=True)
            (copy / "looks").symlink_to(looks)
        loaded = cache(lambda *bounds: nullcontext(stack.enter_context(in_process(*bounds))))
        rerun = partial(simulate, population=population, out=copy, launch=loaded)
        yield read_bank(record["bank"]).items, partial(rerun, second_look=second_look)
