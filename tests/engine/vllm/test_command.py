"""`--engine vllm`, as a user gives it."""

import os
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import pytest

import simulee
from simulee.engine.requests import Checkpoint
from simulee.engine.vllm.checks import readers_of
from tests import tiny
from tests.engine.vllm.shimmed import ENVIRONMENT


@pytest.mark.skipif(not find_spec("vllm"), reason="needs the vllm extra")
def test_a_run_on_ray_with_a_separate_engine_process_equals_the_oracle(tmp_path):
    pair = [tiny.save(tmp_path / str(n), seed=n, head_dim=32) for n in (1, 2)]
    (tmp_path / "bank.csv").write_text("question,A,B,answer\nWhich is more?,1,2,B\n")
    given = "bank.csv --out run --upper 1 --lower 2 --ratios 0,0.5,1 --max-tokens 6 --engine vllm"
    subprocess.run(
        [sys.executable, "-m", "cluster", "simulate", *given.split(), "--dtype", "float32"],
        env=os.environ | ENVIRONMENT | {"VLLM_ENABLE_V1_MULTIPROCESSING": "1"},
        cwd=tmp_path,
        check=True,
    )
    run, (upper, lower) = simulee.load_run(tmp_path / "run"), map(tiny.load, pair)
    assert (run.record["engine"], run.record["counts"]["ok"]) == ("vllm", 3)
    for prompt, ratio, text in run.responses.select("prompt", "ratio", "text").rows():
        tokens = tiny.oracle(upper, lower, prompt, ratio, 6)
        assert text == upper[1].decode(tokens, skip_special_tokens=True)


@pytest.mark.parametrize(
    ("tokenizer", "prefix", "activated", "reason"),
    [
        (lambda: tiny.byte_level(350), "", False, "vocabularies"),
        (lambda: tiny.byte_level(template=tiny.NO_SYSTEM_ROLE), "", False, "templates"),
        (tiny.byte_level, "Um,", False, "prefixes"),
        (tiny.byte_level, "", True, "activated"),
    ],
)
def test_what_it_cannot_run_is_refused_before_any_weights(
    pair, tmp_path, tokenizer, prefix, activated, reason
):
    lower = Checkpoint("weak", tiny.save(tmp_path, tokenizer=tokenizer()), prefix=prefix)
    (tmp_path / "model.safetensors").unlink()
    if activated:
        (tmp_path / "adapter").mkdir()
        (tmp_path / "adapter/adapter_config.json").write_text('{"alora_invocation_tokens": [7]}')
        lower = replace(lower, adapter=tmp_path / "adapter")
    with pytest.raises(simulee.SimuleeError, match=rf"strong over weak.*{reason}.*--engine torch"):
        readers_of(Checkpoint("strong", pair[0]), lower)


def test_heads_that_the_gpus_cannot_share_are_refused(pair):
    with pytest.raises(simulee.SimuleeError, match="3 GPUs cannot share"):
        readers_of(Checkpoint("strong", pair[0]), Checkpoint("weak", pair[1]), gpus=3)
