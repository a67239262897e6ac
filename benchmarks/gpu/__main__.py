"""Checks the engine against a batched transformers loop, then times both, and the hardware."""

import argparse
import gc
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
import transformers

from benchmarks import peers
from benchmarks.gpu.models import SHAPES, config_of, made, text_of, weights
from benchmarks.gpu.scripts import Shape, diverged, following, requests_of, work_of
from simulee.engine.hardware import survey
from simulee.engine.local import LocalEngine
from simulee.engine.requests import Request, Result, results_of

TREES = json.loads(Path(__file__).with_name("trees.json").read_bytes())


def seconds(work: Callable[[], object]) -> float:
    wait = torch.cuda.synchronize if torch.cuda.is_available() else torch.cpu.synchronize
    wait()
    began = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - began


class Bench:
    def __init__(self, shapes: tuple[str, str], folder: Path, dtype: str, layers: int = 99) -> None:
        hardware, self.configs = survey(dtype), [config_of(shape, layers) for shape in shapes]
        self.device, self.dtype = hardware.device, getattr(torch, hardware.dtype)
        saved = [
            made(config, folder / f"{shape}-{layers}-{n}", self.device, hardware.dtype)
            for n, (shape, config) in enumerate(zip(shapes, self.configs, strict=True))
        ]
        self.models = [model for _, model in saved]
        self.load = partial(LocalEngine.load, saved[0][0], saved[1][0], hardware)

    def check_tokens(self) -> None:
        work = replace(work_of(diverged(7, 70, 12), 4), script={})
        written = peers.loop(*self.models, work, 28)
        for result in run(self.load(), requests_of(work)):
            for reply in result.replies:
                expected = {text_of(written[int(result.key), s]) for s in reply.students}
                if expected != {reply.text}:
                    raise SystemExit("Parity failed: the engine wrote other tokens.")
        print("Parity: in float32, at these widths, 28 greedy students write the same tokens.")

    def check_laws(self, engine: LocalEngine) -> None:
        work, options = replace(work_of(diverged(7, 70, 0), 16), max_tokens=0), [2, 3, 4, 5]
        expected, worst = peers.forward(*self.models, work, options, 16).cpu(), 0.0
        names = tuple(f" {text_of([option])}" for option in options)
        for result in run(engine, requests_of(work, options=names)):
            laws = torch.tensor(result.replies[0].probabilities)
            worst = max(worst, (laws - expected[int(result.key)]).abs().max().item())
        print(f"Parity: at full size in {self.dtype}, probabilities differ by {worst:.4f} at most.")
        if worst > 0.05:
            raise SystemExit("Parity failed: that is more than rounding.")

    def ours(self, engine: LocalEngine, shape: Shape, items: int) -> float:
        for seed in 1, 0:  # the first compiles kernels and captures graphs
            with following(engine, work := work_of(shape, items, seed)):
                taken = seconds(partial(run, engine, requests_of(work)))
        return taken

    def loops(self, shape: Shape, items: int, batches: list[int]) -> list[tuple[float, int]]:
        """The best time and its batch size: for the plain loop, and one that reads prompts once."""
        work, times = work_of(shape, items), [[], []]
        peers.loop(*self.models, work_of(shape, 1), batches[0])
        for once, batch in ((once, batch) for once in (False, True) for batch in batches):
            with suppress(torch.OutOfMemoryError):
                times[once].append(
                    (seconds(partial(peers.loop, *self.models, work, batch, once)), batch)
                )
        return [min(each) for each in times]

    def limits(self, size: int) -> tuple[float, float]:
        """The best operations a second of a matrix product, and bytes a second of a copy."""
        square = torch.randn(size, size, device=self.device, dtype=self.dtype)
        source, target = square.new_zeros(2, 8 * size * size)
        product = min(seconds(lambda: square @ square) for _ in range(20))
        copy = min(seconds(lambda: target.copy_(source)) for _ in range(20))
        return 2 * size**3 / product, 2 * source.nbytes / copy

    def reading(self, engine: LocalEngine, items: int) -> float:
        """Operations a second. Attention and the output layer earn no credit."""
        for seed in 1, 0:
            work = replace(work_of(diverged(2, 400, 0), items, seed), max_tokens=0)
            taken = seconds(partial(run, engine, requests_of(work, options=(" <2>", " <3>"))))
        return 2 * sum(weights(config)[0] for config in self.configs) * 400 * items / taken

    def decoding(self, engine: LocalEngine, rows: int, rate: float, bandwidth: float) -> str:
        work, steps = work_of(diverged(8, 100, 48), rows // 8, seed=2), []
        with following(engine, work := replace(work, ratios=[n / 9 for n in range(1, 9)])):
            for request in requests_of(work):
                engine.submit(request)
            while engine.busy:
                before, taken = engine.scheduler.tokens_read[0], seconds(engine.collect)
                steps.append((engine.scheduler.tokens_read[0] - before, taken))
        read, taken = map(statistics.median, zip(*steps, strict=True))
        both = sum(sum(weights(config)) for config in self.configs)
        keys = sum(
            2 * c.num_hidden_layers * c.num_key_value_heads * c.head_dim for c in self.configs
        )
        moved = (both + keys * read * (100 / 8 + 24)) * self.dtype.itemsize  # half-way through
        limit = max(moved / bandwidth, 2 * both * read / rate)
        return f"{read:.0f} rows: {taken * 1e3:.1f} ms, {limit / taken:.0%} of the limit"


def run(engine: LocalEngine, requests: list[Request]) -> list[Result]:
    return list(results_of(engine, requests))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--upper", nargs="+", default=["3B", "8B"], choices=SHAPES)
    parser.add_argument("--lower", default="1B", choices=SHAPES)
    parser.add_argument("--replies", type=int, default=900, help="in each comparison")
    parser.add_argument("--batches", type=int, nargs="+", default=[64, 128, 256, 512])
    parser.add_argument("--matrix", type=int, default=8192, help="the side of the timed product")
    given = parser.parse_args()
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    print(torch.cuda.get_device_name() if torch.cuda.is_available() else "No GPU: on the CPU.")
    cases = {"7 students, fully diverged": (7, diverged(7, 100, 96))}
    cases |= {f"{n} students, recorded trees": (int(n), shape) for n, shape in TREES.items()}
    for upper in given.upper:
        print(f"\n{upper} over {given.lower}")
        with tempfile.TemporaryDirectory() as folder:
            Bench((upper, given.lower), Path(folder), "float32", layers=2).check_tokens()
            compare(Bench((upper, given.lower), Path(folder), "auto"), cases, given)


def compare(bench: Bench, cases: dict[str, tuple[int, Shape]], given: argparse.Namespace) -> None:
    """The engine takes most of the GPU's memory, so it is gone before the loop runs."""
    rate, bandwidth = bench.limits(given.matrix)
    print(f"Measured: {rate / 1e12:.2f} TFLOP/s and {bandwidth / 1e9:.0f} GB/s.")
    bench.check_laws(engine := bench.load())
    sized = {name: (shape, -(-given.replies // size)) for name, (size, shape) in cases.items()}
    ours = {name: bench.ours(engine, *case) for name, case in sized.items()}
    reading = bench.reading(engine, max(1, given.replies // 8))
    print(f"Prompt reading: {reading / rate:.0%} of the matrix product's rate.")
    for rows in 8, 64, 512:
        if rows <= given.replies:
            print(f"Decode step, {bench.decoding(engine, rows, rate, bandwidth)}.")
    del engine
    gc.collect()
    for name, case in sized.items():
        (plain, batch), (once, other) = bench.loops(*case, given.batches)
        print(
            f"{name}: {ours[name]:.2f} s. The loop takes {plain / ours[name]:.1f}× (batches of "
            f"{batch}), or {once / ours[name]:.1f}× if it reads each prompt once ({other})."
        )


if __name__ == "__main__":
    main()
