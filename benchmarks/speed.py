"""The engine beside its peers, on the same models, prompts, precision and cores."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from benchmarks import peers
from benchmarks.common import SMALL_UPPER, WORDINGS, choice_items, parser, timed
from simulee.engine.bounds import Reader
from simulee.engine.hardware import survey
from simulee.engine.local import LocalEngine
from simulee.engine.requests import Result
from simulee.models.bound import Bound
from simulee.students.population import Population
from simulee.students.prompts import request_for

WORKLOADS: dict[str, tuple[int, dict[str, Any]]] = {  # items, and the class
    "greedy-7": (12, {"students": 7}),
    "greedy-100": (2, {"students": 100}),
    "sampled-14": (6, {"students": 14, "temperature": 0.7}),
    "no-working": (32, {"students": 7, "working": False}),
}


def main() -> None:
    arguments = parser(__doc__, SMALL_UPPER)
    arguments.add_argument("--only", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    arguments.add_argument("--items", type=int, help="for every workload")
    arguments.add_argument("--max-tokens", type=int, default=96)
    arguments.add_argument("--batch", type=int, default=64, help="the peers' rows at once")
    arguments.add_argument("--wording", choices=WORDINGS, default="plain")
    arguments.add_argument("--read-once", action="store_true", help="add a third, stronger peer")
    args = arguments.parse_args()
    hardware = survey(args.dtype)
    checkpoints = [Bound(name).locate().fetch() for name in (args.upper, args.lower)]
    reader = Reader(checkpoints[0])
    models = [
        AutoModelForCausalLM.from_pretrained(c.model, dtype=hardware.dtype).to(hardware.device)
        for c in checkpoints
    ]
    print(f"{hardware.device}, {hardware.dtype}, {torch.get_num_threads()} threads")
    for name in args.only:
        count, settings = WORKLOADS[name]
        population = Population(
            **settings, max_tokens=args.max_tokens, wording=WORDINGS[args.wording]
        )
        requests = [
            request_for(i, population) for i in choice_items(args.bank, args.items or count)
        ]
        # A new engine each time, so that nothing is left cached from the workload before.
        ours, results = timed(LocalEngine.load(*checkpoints, hardware), requests)
        work = peers.Work(
            [reader.renderer.encode(prompt) for result in results for prompt in result.prompts],
            [student.ratio for student in population.students],
            population.students[0].temperature,
            args.max_tokens,
            sorted(reader.ends),
        )
        length = sum(map(len, work.prompts)) / len(work.prompts)
        print(f"{name}: {len(results)} items, prompts of {length:.0f} tokens")
        print(f"  {'simulee':<34}{ours:7.1f} s", flush=True)
        if population.working:
            _with_working(models, work, args.batch, ours, results, reader)
            if args.read_once:
                seconds, _ = _clock(partial(peers.loop, *models, work, args.batch, True))
                _show("loop, reading each prompt once", seconds, ours)
        else:
            options = reader.renderer.encode_cue("", max((r.options for r in requests), key=len))[1]
            _without_working(models, work, options, ours, results)


def _with_working(
    models: list[Any],
    work: peers.Work,
    batch: int,
    ours: float,
    results: list[Result],
    reader: Reader,
) -> None:
    upper, lower = models
    seconds, written = _clock(lambda: peers.loop(upper, lower, work, batch))
    replies = {
        (prompt, student): reply
        for prompt, result in enumerate(results)
        for reply in result.replies
        for student in reply.students
    }
    same = sum(
        replies[row].text == reader.renderer.decode(tokens) for row, tokens in written.items()
    )
    theirs, mine = sum(map(len, written.values())), sum(r.tokens for r in replies.values())
    note = f"{theirs} tokens to our {mine}" + f"; {same}/{len(written)} same" * (
        not work.temperature
    )
    _show("two-model loop", seconds, ours, note)
    guided, projected = peers.oracle(upper, lower, work, batch, seconds)
    _show("oracle in batches", guided, ours, "projected" * projected)


def _without_working(
    models: list[Any], work: peers.Work, options: list[int], ours: float, results: list[Result]
) -> None:
    upper, lower = models
    seconds, laws = _clock(lambda: peers.forward(upper, lower, work, options, batch=8))
    mine = [
        r.probabilities
        for result in results
        for r in sorted(result.replies, key=lambda r: r.prompt)
    ]
    error = 0.0
    for law, theirs in zip(map(torch.tensor, mine), laws.cpu(), strict=True):
        offered = theirs[:, : law.shape[1]]
        error = max(error, (law - offered / offered.sum(-1, keepdim=True)).abs().max().item())
    _show("batched forward pass", seconds, ours, f"probabilities within {error:.0e}")


def _clock(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def _show(peer: str, seconds: float, ours: float, note: str = "") -> None:
    print(f"  {peer:<34}{seconds:7.1f} s {seconds / ours:6.1f}x  {note}", flush=True)


if __name__ == "__main__":
    main()
