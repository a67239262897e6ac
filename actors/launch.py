"""Sizes a pool to the cluster and to the models, and loads it."""

from collections.abc import Iterator
from contextlib import contextmanager

import ray
from ray._private.state import available_resources_per_node
from ray.exceptions import RayError

from actors.placement import Placement, count_gpus, plan, resolve
from actors.pool import PLACING_SECONDS, Pool, no_place
from actors.shells import survey_worker
from simulee.engine.hardware import Hardware
from simulee.errors import SimuleeError
from simulee.models.bound import Located
from simulee.models.memory import check_fit, in_one_process, needed_bytes


@contextmanager
def open_pool(
    upper: Located,
    lower: Located,
    dtype: str,
    placement: Placement = Placement.AUTO,
    pairs: int | None = None,
    embedded: bool = True,
) -> Iterator[tuple[Pool, Hardware]]:
    """A loaded pool on the Ray that this process has started or joined."""
    nodes, hardware, free = worker_hardware(dtype, embedded)
    split = resolve(placement, nodes) is Placement.SPLIT
    apart = split and hardware.device == "cuda" and count_gpus(nodes) > 1
    both = [upper, lower] if split else in_one_process(upper, lower)
    for bounds in ([upper], [lower]) if apart else (both,):
        check_fit(bounds, hardware, free)
    if embedded:  # download once, with a progress bar, into the cache that the workers share
        upper.fetch()
        lower.fetch()
    sharing = upper.model.parameters // max(1, lower.model.parameters)
    sharing = max(1, min(sharing, free // needed_bytes([lower], hardware)))
    seats = plan(nodes, placement, needed_bytes(both, hardware), sharing, pairs)
    pool = Pool(seats, upper, lower, hardware.dtype)
    try:
        pool.wait_until_loaded()
        yield pool, hardware
    finally:
        pool.close()


def worker_hardware(dtype: str, embedded: bool) -> tuple[list[dict[str, float]], Hardware, int]:
    """Resources by node, and a worker's hardware and free memory."""
    nodes = _nodes(embedded)
    hardware, free = _survey(dtype, min(1, count_gpus(nodes)))
    if embedded and hardware.device != "cuda":  # Ray also finds GPUs that torch cannot use
        nodes = [node | {"GPU": 0} for node in nodes]
    return nodes, hardware, free


def _nodes(embedded: bool) -> list[dict[str, float]]:
    """Resources by node, less the cores that other jobs hold. A full node is waited for."""
    idle = {} if embedded else available_resources_per_node()
    return [
        node["Resources"] | ({"CPU": cpus} if cpus else {})
        for node in ray.nodes()
        if node["Alive"]
        for cpus in [idle.get(node["NodeID"], {}).get("CPU", 0) // 1]
    ]


def _survey(dtype: str, gpus: int) -> tuple[Hardware, int]:
    """A worker's hardware and free memory. The driver's own may be nothing like them."""
    surveying = survey_worker.options(num_gpus=gpus, num_cpus=1 - gpus).remote(dtype)
    if not ray.wait([surveying], timeout=PLACING_SECONDS)[0]:
        raise no_place([{"GPU" if gpus else "CPU": 1}])
    try:
        return ray.get(surveying)
    except RayError as error:
        reason = str(error).strip().rpartition("\n")[2]
        raise SimuleeError(
            f"a worker could not start. Install simulee on every node. ({reason})"
        ) from None
