"""The pool on a real Ray, with two logical GPUs."""

import os
import shutil
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest
import ray
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from actors.launch import open_pool
from actors.placement import Placement, Seat
from actors.pool import Pool
from actors.shells import Parcel
from cluster.runtime import embedded
from simulee.engine.requests import Checkpoint
from simulee.errors import SimuleeError
from simulee.models.bound import Bound
from tests import tiny
from tests.engine.helpers import SAMPLED, ask, assert_equals_oracle, by_student, load, run, texts

REQUESTS = [ask(f"Question {n}", SAMPLED, max_tokens=60) for n in range(3)]


@pytest.fixture(scope="module", autouse=True)
def _ray():
    with embedded(num_cpus=2, num_gpus=2):
        yield


@pytest.fixture(scope="module")
def bounds(pair):
    return [Bound(str(folder)).locate() for folder in pair]


@pytest.fixture(scope="module")
def undisturbed(pair):
    return texts(load(*pair), REQUESTS)


def whereabouts(pool):
    return [ray.get([actor.whereabouts.remote() for actor in pair.actors]) for pair in pool.pairs]


def test_auto_splits_over_two_gpus_and_matches_the_oracle(pair, bounds):
    with open_pool(*bounds, "float32", embedded=False) as (pool, _):
        ((upper, lower),) = whereabouts(pool)
        assert sorted(upper["gpus"] + lower["gpus"]) == ["0", "1"]
        assert upper["threads"] == lower["threads"] == 1
        assert_equals_oracle(pool, *map(tiny.load, pair))


def test_a_linked_peer_that_stalls_cannot_hang_the_other(bounds, undisturbed, monkeypatch, caplog):
    monkeypatch.setattr("actors.pair.LINK_SECONDS", 5)
    with open_pool(*bounds, "float32", embedded=False) as (pool, _):
        ((_, lower),) = whereabouts(pool)
        linked = pool.pairs[0].actors[0].__ray_call__.remote(lambda me: bool(me._remote._link))
        assert ray.get(linked)
        (stalled := psutil.Process(lower["pid"])).suspend()
        try:
            assert texts(pool, REQUESTS) == undisturbed
        finally:
            with suppress(psutil.NoSuchProcess):
                stalled.kill()
    assert "A pair stopped (GetTimeoutError" in caplog.text


def test_together_fills_both_gpus_and_matches_the_oracle(pair, bounds):
    with open_pool(*bounds, "float32", Placement.TOGETHER, embedded=False) as (pool, _):
        (first,), (second,) = whereabouts(pool)
        assert first["gpus"] != second["gpus"]
        assert_equals_oracle(pool, *map(tiny.load, pair))
        assert all(ray.get(p.actors[0].seconds.remote())["steps"] > 0 for p in pool.pairs)


def test_a_request_that_keeps_stopping_its_worker_fails_alone(
    pair, bounds, undisturbed, monkeypatch
):
    class Fatal:
        def __reduce__(self):
            return os._exit, (1,)

    monkeypatch.setattr("actors.pool.GUILTY_AFTER", 3)  # each death costs a worker's start
    poison = replace(ask("poison"), opening=Fatal())
    pool = Pool([(Seat(1),)], *bounds, "float32")
    try:
        failed, *others = run(pool, [poison, *REQUESTS])
    finally:
        pool.close()
    assert "stops any worker" in failed.error
    assert [[reply.text for reply in by_student(result)] for result in others] == undisturbed


def test_a_pool_that_can_never_be_placed_says_so(bounds, monkeypatch):
    monkeypatch.setattr("actors.nodes.JOINING_SECONDS", 1)
    pool = Pool([(Seat(64),)], *bounds, "float32")
    with pytest.raises(SimuleeError, match=r"no room for 64 CPU even when idle"):
        pool.wait_until_loaded()
    pool.close()


def test_an_adapter_reaches_a_worker_that_cannot_see_its_folder(pair, tmp_path):
    config = LoraConfig(r=4, target_modules="all-linear", init_lora_weights=False)
    folder = tmp_path / "adapter"
    get_peft_model(AutoModelForCausalLM.from_pretrained(pair[1]), config).save_pretrained(folder)
    expected = texts(load(pair[0], Checkpoint("tuned", pair[1], folder)), REQUESTS[:1])
    parcel = Parcel.pack(Bound(str(folder)).locate())
    shutil.rmtree(folder)
    assert texts(load(pair[0], parcel.unpack(tmp_path / "worker")), REQUESTS[:1]) == expected


def test_a_lower_actors_refusal_reaches_the_user_as_one_line(bounds, tmp_path):
    capped = Bound(str(tiny.save(tmp_path, "gemma2"))).locate()
    with (
        pytest.raises(SimuleeError, match=r"^cannot load .*soft-capping is not supported$"),
        open_pool(bounds[0], capped, "float32", Placement.SPLIT),
    ):
        pass
