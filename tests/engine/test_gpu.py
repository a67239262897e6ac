"""The GPU's cache, kernel and replayed steps. With no GPU, Triton's interpreter runs the kernel."""

import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given, settings
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from simulee.engine.hardware import survey
from simulee.engine.lineage import Lineage
from simulee.engine.network import Rows
from simulee.engine.requests import Aside, Student
from simulee.engine.scheduler import Limits
from simulee.errors import SimuleeError
from tests import tiny
from tests.engine.helpers import QUESTIONS, SAMPLED, ask, assert_equals_oracle, load, run, texts

pytest.importorskip("triton")
from simulee.engine.gpu.kernel import TILE, tree_attention
from simulee.engine.gpu.plan import Layout, Plan

DEVICE = survey().device
OPTIONS = (" A", " B")
COMPILING = """
import sys, triton
from triton.backends.compiler import GPUTarget
from simulee.engine.gpu.kernel import attend, sizes
for generation, kind, size, width in (90, "bf16", 2, 128), (80, "fp32", 4, 64):
    fixed = sizes(8, 3, width, size)
    kinds = [f"*{kind}"] * 4 + ["*i32"] * 3 + ["fp32", "i32"] + ["constexpr"] * len(fixed)
    source = triton.compiler.ASTSource(attend, dict(zip(attend.arg_names, kinds)), fixed)
    print(triton.compile(source, GPUTarget("cuda", generation, 32)).metadata.shared)
"""


def pooled(pair, slots, monkeypatch, replayed=(), **more):
    """Few steps are replayed, as the interpreter is slow over their padding."""
    monkeypatch.setattr("simulee.engine.local.capacity_for", lambda _: slots)
    monkeypatch.setattr("simulee.engine.gpu.graphs.SIZES", replayed)
    return load(*pair, pooled=True, **more)


@settings(max_examples=15)
@given(st.integers(0, 999), st.floats(0, 1), st.sampled_from([1, 3, 4]), st.sampled_from([None, 3]))
@example(seed=0, branching=1, sharing=4, window=None)  # more runs than a node has bits for
def test_the_kernel_equals_masked_attention(seed, branching, sharing, window):
    rng = np.random.default_rng(seed)
    lineages, parents, slots = {}, {}, {}
    free = iter(rng.permutation(np.arange(1, 400)))
    for tree, size in enumerate([130, rng.integers(1, 30)]):
        shape = [rng.integers(n) if n and rng.random() < branching else n - 1 for n in range(size)]
        lineages[tree], slots[tree] = Lineage([]), np.array([next(free) for _ in shape])
        lineages[tree].grow(list(map(int, shape)), [False] * size)
        parents[tree] = shape[rng.integers(size // 2 + 1) :]
    positions = [p for t, new in parents.items() for p in lineages[t].positions[-len(new) :]]
    count = len(positions)
    plan = Plan.of(Rows([0] * count, positions, [0], parents, lineages), slots, TILE // sharing)
    layout = Layout(count + 3, 1, len(plan.tiles) + 1)
    rows, _, tiles, nodes = layout.unpack(torch.from_numpy(layout.pack(plan)).to(DEVICE))
    torch.manual_seed(seed)
    query = torch.randn(count + 3, 2 * sharing, 24, device=DEVICE)
    keys, values = torch.randn(2, 400, 2, 24, device=DEVICE)
    expected, queries = [], query[:count].split([len(new) for new in parents.values()])
    for (tree, lineage), own in zip(lineages.items(), queries, strict=True):
        places = np.array(lineage.positions)
        near = places[-len(own) :, None] - places < (window or 999)
        visible = lineage.seen_by(range(len(lineage) - len(own), len(lineage))) & near
        heads = (x.transpose(0, 1) for x in (own, keys[slots[tree]], values[slots[tree]]))
        mask = torch.tensor(visible, device=DEVICE)
        expected.append(F.scaled_dot_product_attention(*heads, mask, enable_gqa=True))
    found = tree_attention(query, keys, values, (rows, tiles, nodes), None, window)[0]
    torch.testing.assert_close(found[:count], torch.cat(expected, 1).transpose(0, 1))
    assert not found[count:].any()


def test_the_kernel_compiles_for_real_gpus(tmp_path):
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    shared = subprocess.check_output([sys.executable, "-c", COMPILING], env=environment).split()
    assert [int(size) <= 99 * 1024 for size in shared] == [True, True]  # what the least GPU has


def test_greedy_tokens_equal_the_oracles_replayed_or_not(tmp_path, monkeypatch):
    shape = {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1}
    pair = [tiny.save(tmp_path / str(n), "qwen2", seed=n, **shape) for n in (1, 2)]
    engine = pooled(pair, 999, monkeypatch, (8, 16))
    assert_equals_oracle(engine, *map(tiny.load, pair), QUESTIONS[:2], max_tokens=5)
    assert engine._upper._cache._graphs._replays


def test_trees_share_slots_and_give_them_back(pair, monkeypatch):
    asides = {"hasty": Aside("Answer:", OPTIONS, with_state=True)}
    requests = [ask(f"Question {n}", SAMPLED[:1], 1, asides=asides) for n in range(2)]
    engine = pooled(pair, 999, monkeypatch)
    engine.keep(2)
    for found, plain in zip(run(engine, requests), run(load(*pair), requests), strict=True):
        states = (np.frombuffer(r.glimpses["hasty"].state, np.float16) for r in (found, plain))
        np.testing.assert_allclose(*states, atol=5e-3)
    pool = engine._upper._cache
    assert pool._holders.max() == 2
    engine.keep(0)
    engine.collect()
    assert sorted(pool._free) == list(range(1, len(pool._holders)))


def test_running_out_of_memory_costs_a_smaller_batch_and_no_reply(pair, monkeypatch):
    requests = [ask(f"{n} " * 12, SAMPLED[-1:], 1) for n in range(3)]
    engine = pooled(pair, 80, monkeypatch, limits=Limits(512, 64, 120))
    assert texts(engine, requests) == texts(load(*pair), requests)
    assert engine.scheduler.limits.tokens < 512
    assert "context of 80" in run(engine, [ask("word " * 99)])[0].error
    pool = engine._upper._cache
    pool._free, pool._holders = [], pool._holders + 1  # as if another held every slot
    with pytest.raises(SimuleeError, match="ran out of memory"):
        run(engine, requests[:1])


def test_with_no_room_for_graphs_steps_run_plainly(pair, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError

    engine, requests = pooled(pair, 999, monkeypatch, (8,)), [ask("Why?", SAMPLED[-1:], 2)]
    monkeypatch.setattr("simulee.engine.gpu.graphs.Graphs._run", full)
    assert texts(engine, requests) == texts(load(*pair), requests)
    assert engine.scheduler.limits.tokens == 512


class Counting(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = Counter()

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        self.calls[function.overloadpacket.__name__] += 1
        return function(*arguments, **keywords or {})


def test_a_replayed_step_neither_reads_from_the_host_nor_waits_for_it(pair, monkeypatch):
    engine = pooled(pair, 999, monkeypatch, (8,))
    run(engine, [ask("Why?", SAMPLED[-1:], 2)])
    with torch.inference_mode(), Counting() as counted:
        engine._upper._cache._graphs._run(Layout(8, 8, 8))
    assert counted.calls["index_copy_"] == 2
    assert not counted.calls.keys() & {"item", "_local_scalar_dense", "nonzero", "lift_fresh"}


def test_the_device_is_waited_for_no_more_often_for_more_rows(pair, monkeypatch):
    waits = []
    for name in "tolist", "item", "cpu", "__bool__":
        plain = getattr(torch.Tensor, name)
        monkeypatch.setattr(torch.Tensor, name, lambda x, plain=plain: waits.append(1) or plain(x))
    monkeypatch.setattr("simulee.engine.mixing._at_once", lambda _: 256)
    students = [Student("greedy", 0.5), *SAMPLED[1:3]]
    asked = {"options": OPTIONS, "top_p": 0.9, "asides": {"a": Aside("So", OPTIONS, True)}}
    engine, most = load(*pair, limits=Limits(9999, 999, 10**5)), 0
    for n in range(30):
        engine.submit(ask(f"Question {n}", students, 4, **asked))
    while engine.busy:
        waits.clear()
        engine.collect()
        most = max(most, len(waits))
    assert 0 < most <= 7
