"""How many pairs fit on a cluster, and what each actor holds. Pure arithmetic."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from simulee.engine.backend import TORCH, Backend
from simulee.errors import SimuleeError

CORES_A_PAIR = 8  # past this, a second pair gains more than further threads do
CORES_A_GPU = 4
MAX_SHARING = 8  # lower bounds on one GPU


class Placement(StrEnum):
    AUTO = "auto"
    SPLIT = "split"
    TOGETHER = "together"


@dataclass(frozen=True)
class Seat:
    """One actor's resources, and the engine that it runs on them."""

    cpus: float
    gpus: float = 0
    memory: int = 0
    backend: Backend = TORCH

    @property
    def bundle(self) -> dict[str, float]:
        amounts = {"CPU": self.cpus, "GPU": self.gpus, "memory": self.memory}
        return {name: amount for name, amount in amounts.items() if amount}


Seats = tuple[Seat, ...]  # one for `together`; the upper bound's and the lower's for `split`


def resolve(placement: Placement, nodes: Sequence[Mapping[str, float]]) -> Placement:
    if placement is not Placement.AUTO:
        return placement
    return Placement.SPLIT if count_gpus(nodes) >= 2 else Placement.TOGETHER


def count_gpus(nodes: Sequence[Mapping[str, float]]) -> int:
    return sum(int(node.get("GPU", 0)) for node in nodes)


def plan(
    nodes: Sequence[Mapping[str, float]],
    placement: Placement,
    pair_bytes: int,
    sharing: int,
    pairs: int | None = None,
) -> list[Seats]:
    """`nodes` are Ray's resources by node; `sharing` is how many lower bounds keep a GPU busy."""
    split = resolve(placement, nodes) is Placement.SPLIT
    if count_gpus(nodes):
        return _on_gpus([node for node in nodes if node.get("GPU")], split, sharing)[:pairs]
    nodes = sorted((node for node in nodes if node.get("CPU")), key=lambda node: -node["CPU"])
    planned: list[Seats] = []
    for node in nodes:
        wanted = math.ceil(pairs / len(nodes)) if pairs else node["CPU"] // CORES_A_PAIR
        count = max(1, int(min(wanted, node["CPU"], node.get("memory", 0) // pair_bytes)))
        cores = node["CPU"] // count or node["CPU"]
        lower = max(1, cores // (sharing + 1)) if cores >= 2 else cores / 2
        planned += [(Seat(cores - lower), Seat(lower)) if split else (Seat(cores),)] * count
    return planned[:pairs]


def plan_vllm(
    nodes: Sequence[Mapping[str, float]], backend: Backend, pair_bytes: int, pairs: int | None
) -> list[Seats]:
    """Always `together`. A model that is spread over GPUs has them all on one node."""
    each, planned = backend.tensor_parallel, plan(nodes, Placement.TOGETHER, pair_bytes, 1, pairs)
    if not count_gpus(nodes) and each == 1:
        return [(replace(seat, backend=backend),) for (seat,) in planned]
    if not (count := sum(int(node.get("GPU", 0)) // each for node in nodes)):
        raise SimuleeError(f"--tensor-parallel {each} needs a node with as many GPUs. Give fewer.")
    seat = Seat(_share(planned[0][0].cpus * each, 1), each, backend=backend)
    return [(seat,)] * min(count, pairs or count)


def spare(planned: Sequence[Seats], bound_bytes: Sequence[int]) -> Seats:
    """A pair for a node that has yet to join. On CPUs, Ray is to check that it has the memory."""
    seats = planned[-1]
    sizes = bound_bytes if len(seats) > 1 else [sum(bound_bytes)]
    return tuple(s if s.gpus else replace(s, memory=n) for s, n in zip(seats, sizes, strict=True))


def training_seat(nodes: Sequence[Mapping[str, float]], workers: int, most_gpus: int = 0) -> Seat:
    """A GPU each where there are any, and otherwise an equal share of the cores."""
    if gpus := max(count_gpus(nodes), most_gpus):
        if workers > gpus:
            raise SimuleeError(f"--workers {workers} needs as many GPUs, and there are {gpus}.")
        return _on_gpus([node for node in nodes if node.get("GPU")], False, 1)[0][0]
    cores = sorted((node["CPU"] for node in nodes if node.get("CPU")), reverse=True)[:workers]
    return Seat(_share(min(cores, default=1), math.ceil(workers / max(1, len(cores)))))


def _on_gpus(nodes: Sequence[Mapping[str, float]], split: bool, sharing: int) -> list[Seats]:
    gpus = count_gpus(nodes)
    cores = min(CORES_A_GPU, *(node.get("CPU", 0) / node["GPU"] for node in nodes))
    if not split:
        return [(Seat(_share(cores, 1), 1),)] * gpus
    if gpus == 1:
        return [(Seat(_share(cores, 2), 0.5),) * 2]
    lower_gpus = math.ceil(gpus / (min(sharing, MAX_SHARING) + 1))
    pairs = min(gpus - lower_gpus, lower_gpus * sharing)
    sharers = math.ceil(pairs / lower_gpus)
    return [(Seat(_share(cores, 1), 1), Seat(_share(cores, sharers), _share(1, sharers)))] * pairs


def _share(amount: float, ways: int) -> float:
    """Rounded down to what Ray takes: a whole number, or a fraction of one."""
    share = amount / ways
    return math.floor(share) if share >= 1 else math.floor(share * 1000) / 1000
