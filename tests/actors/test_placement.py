import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.placement import Placement, Seat, plan, plan_vllm
from simulee.engine.backend import Backend
from simulee.errors import SimuleeError

GIB = 2**30


def seats(nodes, placement=Placement.AUTO, sharing=8, pairs=None):
    return plan(nodes, placement, 8 * GIB, sharing, pairs)


def test_a_laptop_gets_one_pair_with_every_core():
    assert seats([{"CPU": 4, "memory": 6 * GIB}]) == [(Seat(4),)]


def test_a_large_machine_gets_as_many_pairs_as_its_memory_holds():
    assert seats([{"CPU": 64, "memory": 256 * GIB}]) == [(Seat(8),)] * 8
    assert seats([{"CPU": 64, "memory": 17 * GIB}]) == [(Seat(32),)] * 2


def test_auto_splits_from_two_gpus_up():
    assert seats([{"CPU": 8, "GPU": 1}]) == [(Seat(4, 1),)]
    assert seats([{"CPU": 8, "GPU": 2}]) == [(Seat(4, 1), Seat(4, 1))]


def test_small_lower_bounds_share_a_gpu():
    assert seats([{"CPU": 0}, {"CPU": 64, "GPU": 8}]) == [(Seat(4, 1), Seat(0.571, 0.142))] * 7
    assert seats([{"CPU": 64, "GPU": 8}], sharing=1) == [(Seat(4, 1), Seat(4, 1))] * 4


@given(
    st.integers(1, 5),
    st.integers(1, 96),
    st.integers(0, 8),
    st.sampled_from(Placement),
    st.integers(1, 30),
    st.none() | st.integers(1, 9),
)
def test_a_plan_is_never_empty_and_never_asks_for_more_than_there_is(
    nodes, cpus, gpus, placement, sharing, pairs
):
    planned = seats(
        [{"CPU": cpus, "GPU": gpus, "memory": 40 * GIB}] * nodes, placement, sharing, pairs
    )
    every = [seat for pair in planned for seat in pair]
    assert 1 <= len(planned) <= (pairs or math.inf)
    assert sum(seat.cpus for seat in every) <= nodes * cpus + 1e-9
    assert sum(seat.gpus for seat in every) <= nodes * gpus + 1e-9
    for amount in [seat.cpus for seat in every] + [seat.gpus for seat in every if gpus]:
        assert 0 < amount < 1 or amount == int(amount) > 0  # Ray takes nothing else


def test_vllm_spreads_a_pair_over_one_nodes_gpus():
    nodes = [{"CPU": 32, "GPU": 4}, {"CPU": 24, "GPU": 3}]
    two, five = (Backend("vllm", count) for count in (2, 5))
    assert plan_vllm(nodes, two, GIB, None) == [(Seat(8, 2, backend=two),)] * 3
    with pytest.raises(SimuleeError, match="needs a node with as many GPUs"):
        plan_vllm(nodes, five, GIB, None)
    with pytest.raises(SimuleeError, match="needs --engine vllm"):
        Backend("torch", 2)
