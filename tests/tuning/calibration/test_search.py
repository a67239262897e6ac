"""Rounds on tiny models, and whole searches on a real Ray Tune."""

from contextlib import contextmanager, nullcontext
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import simulee
from cluster.runtime import embedded
from simulee import Bank, Item, Population, SimuleeError
from simulee.simulation import in_process
from simulee.students.prompts import digest
from tuning.calibration.curve import FIRST
from tuning.calibration.rounds import Rounds, SearchFolder
from tuning.calibration.search import check_hit, search

BANK = Bank(tuple(Item(n, "single_choice", digest(n)[:9], ("x", "y"), "A") for n in range(30)))


@pytest.fixture
def rounds_of(tmp_path):
    """`rounds_of.asked` counts the students that have reached the engine."""

    @contextmanager
    def watched(*arguments):
        with in_process(*arguments) as (engine, hardware):

            def submit(request, submit=engine.submit):
                rounds_of.asked += len(request.students)
                submit(request)

            engine.submit = submit
            yield engine, hardware

    @contextmanager
    def rounds_of(population, bank=BANK):
        with SearchFolder.open(tmp_path / "search") as folder:
            yield Rounds(folder, bank, population, watched, None, "float32")

    rounds_of.asked = 0
    return rounds_of


@pytest.fixture(scope="module")
def cluster():
    with embedded(num_cpus=1):
        yield nullcontext


@pytest.mark.parametrize("working", [True, False])
def test_inferred_replies_equal_generated_ones_for_every_type(
    working, pair, example_bank, rounds_of
):
    bank, later = simulee.read_bank(example_bank), (0.31, 0.33, 0.5)
    population = Population(*pair, ratios=later, max_tokens=3, working=working)
    with rounds_of(population, bank) as rounds:
        rounds.measure((0, 0.3, 0.35, 1))
        before = rounds_of.asked
        accuracies = rounds.measure(later)
    assert rounds_of.asked - before < 0.8 * len(later) * len(bank)
    fresh = simulee.simulate(bank, population, dtype="float32")
    expected = fresh.responses["expected"].to_numpy().reshape(-1, len(later))
    np.testing.assert_allclose([rounds.expected[r] for r in later], expected.T, atol=1e-4)
    assert accuracies == pytest.approx(fresh.students["accuracy"].to_list(), abs=1e-4)


@pytest.mark.parametrize("temperature", [0, 0.8])
def test_targets_are_hit_afresh_and_an_unreachable_one_keeps_the_search(
    temperature, pair, rounds_of, cluster, tmp_path
):
    from ray.tune import ExperimentAnalysis

    population = Population(*pair, temperature=temperature, max_tokens=3)
    with rounds_of(population) as rounds:
        seen = rounds.measure(FIRST)
        wanted = np.linspace(min(seen), max(seen), 7)[1:-1].tolist()
        targets = {f"<{n}>": target for n, target in enumerate(wanted)}
        with pytest.raises(SimuleeError, match=r"reaches 100.0%.*from .* to .*stronger --upper"):
            check_hit(search(rounds, targets | {"star": 1}, None, cluster), None)
    paid = rounds_of.asked
    with rounds_of(population) as rounds:
        check_hit(outcome := search(rounds, targets, None, cluster), None)
    assert rounds_of.asked == paid
    outcome.population.save(tmp_path / "class.json")
    loaded = Population.load(tmp_path / "class.json")
    fresh = simulee.simulate(BANK, loaded, dtype="float32").students["accuracy"].to_list()
    assert fresh == pytest.approx(wanted, abs=1 / 30)
    figures = loaded.calibration.students.values()
    assert [each.accuracy for each in figures] == pytest.approx(fresh, abs=1e-4)
    assert all(each.low < each.held_out < each.high for each in figures)

    trials = ExperimentAnalysis(tmp_path / "search" / "tune").trial_dataframes.values()
    assert sorted(r for trial in trials for r in trial["ratio"]) == pytest.approx(
        outcome.curve.ratios
    )
    assert "<4>" in "".join(
        ElementTree.parse(tmp_path / "search" / "curve.svg").getroot().itertext()
    )
    with (
        rounds_of(replace(population, max_tokens=4)) as rounds,
        pytest.raises(SimuleeError, match="max_tokens was 3"),
    ):
        search(rounds, targets, None, cluster)


def test_an_interrupted_search_resumes_and_the_papers_grid_tries_nothing_else(
    pair, rounds_of, cluster
):
    population = Population(*pair, max_tokens=3)

    @contextmanager
    def interrupted(*arguments):
        with in_process(*arguments) as (engine, hardware):
            finished = []

            def collect(collect=engine.collect):
                if finished:
                    raise KeyboardInterrupt
                finished.extend(collect())
                return finished

            engine.collect = collect
            yield engine, hardware

    with rounds_of(population) as rounds, pytest.raises(KeyboardInterrupt):
        search(replace(rounds, launch=interrupted), {"a": 0.5}, 4, cluster)
    with rounds_of(population) as rounds:
        outcome = search(rounds, {"a": 0.5}, 4, cluster)
    assert 0 < rounds_of.asked < 4 * len(BANK)
    assert outcome.curve.ratios.tolist() == [0.25, 0.5, 0.75, 1]
