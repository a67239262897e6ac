"""Runs vLLM in a process of its own, as importing it changes torch for good."""

import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.engine.helpers import run

SHIM = Path(__file__).with_name("shim")
ON_CPU = {
    "PYTHONPATH": os.pathsep.join(map(str, [SHIM, Path(__file__).parents[3]])),
    "VLLM_TARGET_DEVICE": "cpu",
    "CUDA_VISIBLE_DEVICES": "",  # or it takes Triton for broken, as it finds no driver
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_CPU_CI_ENV": "1",
}
ENVIRONMENT = {} if shutil.which("nvidia-smi") else ON_CPU


class Shimmed:
    """`engine.do(function, ...)` calls it with the engine, in the engine's process."""

    def __init__(self, upper, lower, environment=None, **settings):
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        environment = ENVIRONMENT | (environment or {})
        self._process.submit(_load, upper, lower, environment, settings).result()

    def do(self, function, *arguments):
        return self._process.submit(_call, function, *arguments).result()

    def run(self, requests):
        return self.do(run, requests)

    def close(self):
        self.do(_close)
        self._process.shutdown()


def _load(upper, lower, environment, settings):
    import sys

    from simulee.engine.vllm.loading import load_vllm

    global _engine
    os.environ.update(environment)
    sys.path += environment.get("PYTHONPATH", "").split(os.pathsep)
    _engine = load_vllm(upper, lower, "float32", **settings)


def _call(function, *arguments):
    return function(_engine, *arguments)


def _close(engine):
    engine.close()


def run_counting(engine, requests):
    """The results, how many requests were preempted, and how many tokens the prefix cache gave."""
    scheduler, seen, cached = engine.inner.engine_core.engine_core.scheduler, set(), []
    step = engine.inner.step

    def watched():
        seen.update(scheduler.requests.values())
        outputs = step()
        cached.extend(output.num_cached_tokens or 0 for output in outputs)
        return outputs

    engine.inner.step = watched
    results = run(engine, requests)
    engine.inner.step = step
    return results, sum(request.num_preemptions > 0 for request in seen), max(cached)


def cancel_one(engine, kept, dropped):
    """The draft that was dropped, the other's result, and whether vLLM is left with work."""
    for request in kept, dropped:
        engine.submit(request)
    results = []
    while not (draft := engine.drafts([dropped.key]).get(dropped.key)) and engine.busy:
        results += engine.collect()
    engine.cancel(dropped.key)
    while engine.busy:
        results += engine.collect()
    return draft, results, engine.inner.has_unfinished_requests()
