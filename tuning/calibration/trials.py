"""Runs Tune's trials on what the driver holds: the loaded pool, the items and the stored replies.

A trial hands its ratios in at a desk and gets its results back, so it loads no model, and no item
reaches Tune's files.
"""

import asyncio
import io
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.search import Searcher

from simulee.errors import SimuleeError, ending

Results = list[dict[str, float]]


@ray.remote(num_cpus=0)
class _Desk:
    def __init__(self) -> None:
        self._asked: asyncio.Queue[list[float]] = asyncio.Queue()
        self._answers: asyncio.Queue[Results] = asyncio.Queue()

    async def ask(self, ratios: list[float]) -> Results:
        self._asked.put_nowait(ratios)
        return await self._answers.get()

    async def next(self, answer: Results | None) -> list[float]:
        if answer is not None:
            self._answers.put_nowait(answer)
        return await self._asked.get()


def run_trials(searcher: Searcher, measure: Callable[[list[float]], Results], into: Path) -> None:
    """`into` becomes Tune's experiment folder. `measure` is called in this thread."""
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # it would report Ctrl-C as a fault
    # Beside the driver, so that they share its disk and outlive any worker node.
    here = {f"node:{ray.util.get_node_ip_address()}": 0.001}
    desk = _Desk.options(resources=here).remote()  # type: ignore[attr-defined]

    def ratios(config: dict[str, Any]) -> None:
        for result in ray.get(desk.ask.remote(config["ratios"])):
            tune.report(result)

    tuner = tune.Tuner(
        tune.with_resources(ratios, tune.PlacementGroupFactory([here])),
        tune_config=tune.TuneConfig(
            search_alg=searcher,
            num_samples=-1,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,  # the usual name lists every ratio
        ),
        run_config=tune.RunConfig(name=into.name, storage_path=str(into.parent), verbose=0),
    )
    fitted: Future[tune.ResultGrid] = Future()

    def fit() -> None:
        try:
            with redirect_stdout(io.StringIO()):  # it prints even when told not to
                results = tuner.fit()
            fitted.set_result(results)
        except Exception as error:
            fitted.set_exception(error)

    (thread := threading.Thread(target=fit, daemon=True)).start()
    try:
        call = desk.next.remote(None)
        while not fitted.done():
            if ray.wait([call], timeout=0.1)[0]:
                call = desk.next.remote(measure(ray.get(call)))
    finally:
        ray.kill(desk)  # which ends a trial that is waiting, and with it the search
        thread.join(timeout=20)
    if failure := fitted.exception() or next(iter(fitted.result().errors), None):
        raise SimuleeError(
            f"Ray Tune stopped ({ending(failure)}). The same command goes on from here."
        )
