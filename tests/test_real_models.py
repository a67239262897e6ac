"""A few checks on the smallest real models, which are downloaded on first use."""

import pytest
import torch

import simulee
from simulee.students.prompts import request_for
from tests import tiny
from tests.engine.helpers import GREEDY, assert_equals_oracle, load, run

NAMES = ("HuggingFaceTB/SmolLM2-360M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture(scope="module")
def folders():
    yield [simulee.Bound(name).locate().fetch().model for name in NAMES]
    tiny.load.cache_clear()


def test_float32_tokens_equal_the_oracles(folders):
    engine = load(*folders)
    (result,) = assert_equals_oracle(
        engine, *map(tiny.load, folders), ["Why is the sky blue?"], 12, (2,)
    )
    assert len(result.replies) > 1


def test_bfloat16_log_probabilities_stay_near_float32s(folders, example_bank):
    population = simulee.Population(students=GREEDY, working=False)
    requests = [request_for(item, population) for item in simulee.read_bank(example_bank).items[:3]]

    def log_probabilities(dtype):
        results = run(load(*folders, dtype), requests)
        replies = [r for result in results for r in sorted(result.replies, key=lambda r: r.prompt)]
        return torch.tensor([reply.probabilities for reply in replies]).log()

    error = (log_probabilities("bfloat16") - log_probabilities("float32")).abs()
    assert error.exp().mean() < 1.08
    assert error.max() < 0.4


def test_the_lower_bound_in_the_package_is_the_one_that_stored_runs_name():
    located = simulee.Population().lower.locate()
    assert (located.model.name, located.adapter.revision) == (
        NAMES[1],
        "f9b15eb0de2d6b1fff24abe2572ce0b073d014d6",
    )
    assert sum(file.stat().st_size for file in located.adapter.folder.iterdir()) <= 5_000_000


def test_a_real_class_over_it_gets_an_easy_item_right():
    item = simulee.Item(
        "q", simulee.ItemType.SHORT_TEXT, "What is the capital of France?", keys=("Paris",)
    )
    run = simulee.simulate([item], simulee.Population(NAMES[0], ratios=[0.5, 1]))
    assert run.responses["score"].to_list() == [1, 1]
    assert run.items["from_grade"][0] != 0
