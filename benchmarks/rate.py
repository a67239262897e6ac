"""How near the engine comes to this CPU's fastest matrix product."""

import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM

from benchmarks.common import choice_items, parser, timed
from simulee.engine.bounds import Reader
from simulee.engine.hardware import Hardware, survey
from simulee.engine.kernels import pack
from simulee.engine.local import LocalEngine
from simulee.engine.network import Network
from simulee.engine.requests import Checkpoint
from simulee.engine.runner import ModelRunner, capacity_for
from simulee.engine.scheduler import Step
from simulee.models.bound import Bound
from simulee.students import defaults
from simulee.students.defaults import STOCK_LOWER
from simulee.students.population import Population
from simulee.students.prompts import request_for


class Counted(ModelRunner):
    """A runner that counts the arithmetic of its weights. Attention earns no credit."""

    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        super().__init__(network := Network(checkpoint, hardware), capacity_for([network]))
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(checkpoint.model))
        self._head = model.get_output_embeddings().weight.numel()
        linears = [layer for layer in model.modules() if isinstance(layer, nn.Linear)]
        self._body = sum(layer.weight.numel() for layer in linears) - self._head
        self.operations = 0

    def start(self, step: Step) -> Callable[[], Tensor]:
        self.operations += 2 * (self._body * len(step.tokens) + self._head * len(step.wanted))
        return super().start(step)


@torch.inference_mode()
def best_rate(hardware: Hardware) -> float:
    """Operations a second of a 512 x 2048 x 8192 product: the best of ten, on the best kernel."""
    dtype = getattr(torch, hardware.dtype)
    plain, packed = (nn.Sequential(nn.Linear(2048, 8192, bias=False)) for _ in range(2))
    nn.init.normal_(packed[0].weight)
    pack(packed.bfloat16(), hardware)
    x, seconds = torch.randn(512, 2048, dtype=dtype), []
    for layer in [plain.to(dtype)] * 10 + [packed] * 10:
        began = time.perf_counter()
        layer(x)
        seconds.append(time.perf_counter() - began)
    return 2 * 512 * 2048 * 8192 / min(seconds)


def main() -> None:
    arguments = parser(__doc__, defaults.UPPER)
    arguments.add_argument("--items", type=int, default=32)
    args = arguments.parse_args()
    hardware = survey(args.dtype)
    checkpoints = [Bound(name).locate().fetch() for name in (args.upper, args.lower)]
    runners = Counted(checkpoints[0], hardware), Counted(checkpoints[1], hardware)
    engine = LocalEngine([Reader(c) for c in checkpoints], runners)
    population, best = Population(lower=STOCK_LOWER), best_rate(hardware)
    seconds, _ = timed(
        engine, [request_for(i, population) for i in choice_items(args.bank, args.items)]
    )
    best, ours = max(best, best_rate(hardware)), sum(r.operations for r in runners) / seconds
    print(
        f"{seconds:.0f} s, {engine.scheduler.tokens_read[0]} upper tokens, "
        f"{engine.scheduler.evictions} evictions: {ours / 1e9:.0f} GFLOP/s, "
        f"{ours / best:.0%} of the best matrix product's {best / 1e9:.0f}"
    )


if __name__ == "__main__":
    main()
