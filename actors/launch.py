"""Sizes a pool to the cluster and to the models, and loads it."""

from collections.abc import Iterator
from contextlib import contextmanager

from actors.nodes import worker_hardware
from actors.placement import Placement, Seats, count_gpus, plan, plan_vllm, resolve, spare
from actors.pool import Pool
from simulee.engine.backend import TORCH, Backend
from simulee.engine.hardware import Hardware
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
    backend: Backend = TORCH,
) -> Iterator[tuple[Pool, Hardware]]:
    """A loaded pool on the Ray that this process has started or joined."""
    seats, more, hardware = seat_pairs(upper, lower, dtype, placement, pairs, embedded, backend)
    pool = Pool(seats, upper, lower, hardware.dtype, more, pairs)
    try:
        pool.wait_until_loaded()
        yield pool, hardware
    finally:
        pool.close()


def seat_pairs(
    upper: Located,
    lower: Located,
    dtype: str,
    placement: Placement,
    pairs: int | None,
    embedded: bool,
    backend: Backend,
) -> tuple[list[Seats], Seats | None, Hardware]:
    """The pairs that fit now, and one for a node that may join."""
    nodes, hardware, free = worker_hardware(dtype, embedded)
    split = not backend.is_vllm and resolve(placement, nodes) is Placement.SPLIT
    apart = split and hardware.device == "cuda" and count_gpus(nodes) > 1
    both = [upper, lower] if split else in_one_process(upper, lower)
    for bounds in ([upper], [lower]) if apart else (both,):
        check_fit(bounds, hardware, free * backend.tensor_parallel)
    if embedded:  # download once, with a progress bar, into the cache that the workers share
        upper.fetch()
        lower.fetch()
    sharing = upper.model.parameters // max(1, lower.model.parameters)
    sharing = max(1, min(sharing, free // needed_bytes([lower], hardware)))
    if backend.is_vllm:
        seats = plan_vllm(nodes, backend, needed_bytes(both, hardware), pairs)
    else:
        seats = plan(nodes, placement, needed_bytes(both, hardware), sharing, pairs)
    more = None if embedded else spare(seats, [needed_bytes([b], hardware) for b in both])
    return seats, more, hardware
