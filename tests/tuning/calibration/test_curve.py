"""The search's arithmetic, on made-up banks whose every item turns at known ratios."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulee import Item
from simulee.students.prompts import digest
from tuning.calibration.curve import FIRST, Curve, tolerance
from tuning.calibration.held_out import standings


def searched(accuracy, targets, slack):
    points, ratios, rounds = {}, FIRST, 0
    while ratios:
        points |= {ratio: accuracy(ratio) for ratio in ratios}
        ratios, rounds = Curve(points).refinements(targets, slack), rounds + 1
    return Curve(points), rounds


def jagged(seed, items, scale):
    """An item turns an odd number of times, so that accuracy often falls."""
    turns = (np.random.default_rng(seed).beta(1.5, 4, (items, 3)) * scale).round(5)
    return lambda ratio: ((turns < ratio).sum(axis=1) % 2).mean()


@settings(max_examples=60)
@given(
    st.integers(0, 999),
    st.integers(5, 400),
    st.sampled_from([0.02, 0.3, 1]),
    st.lists(st.floats(0, 1), min_size=1, max_size=5),
)
def test_every_target_in_range_is_hit_however_steep_or_jagged_the_curve(
    seed, items, scale, targets
):
    curve, rounds = searched(jagged(seed, items, scale), targets, tolerance(items))
    assert curve.misses(targets).max() <= tolerance(items)
    assert rounds <= 10


def test_thousands_of_targets_share_their_ratios_which_gather_where_it_is_steep():
    targets = np.random.default_rng(0).uniform(0.05, 0.95, 5000).tolist()
    curve, _ = searched(jagged(0, 300, 0.3), targets, 0.01)
    assert curve.misses(targets).max() <= 0.01
    assert len(curve.ratios) < 200
    assert (curve.ratios < 0.3).mean() > 0.9


def test_a_peak_between_the_first_ratios_is_found():
    curve, _ = searched(
        lambda ratio: np.interp(ratio, [0, 0.6, 0.83, 1], [0, 0.5, 0.8, 0.5]), [0.79], 0.01
    )
    assert curve.misses([0.79]) <= 0.01


@pytest.mark.parametrize(
    "accuracy", [lambda ratio: 0.5 * ratio, lambda ratio: 0.2 + 0.8 * (ratio > 0.3)]
)
def test_a_search_that_cannot_succeed_ends(accuracy):
    curve, rounds = searched(accuracy, [0.7], 0.01)
    assert (curve.misses([0.7]) > 0.1, rounds < 20) == (True, True)


def test_held_out_items_show_up_a_ratio_that_was_only_lucky():
    items = [Item(n, "open", digest(n), keys="x") for n in range(100)]
    coins = (np.random.default_rng(0).random((100, 300)) < 0.5).astype(float)
    ((_, lucky),) = standings(items, np.linspace(0, 1, 300), coins, [0.62])
    assert lucky.accuracy == pytest.approx(0.62, abs=0.011)
    assert lucky.held_out < 0.57
    assert lucky.high - lucky.low == pytest.approx(2 * 1.98 * 0.05, abs=0.01)


def test_an_answer_that_was_not_scored_counts_for_nothing():
    items = [Item(n, "open", digest(n), keys="x") for n in range(12)]
    expected = np.tile([0.25, 0.75], (12, 1))
    expected[:3, 1] = np.nan
    ((ratio, found),) = standings(items, np.array([0.0, 1.0]), expected, [0.7])
    assert (ratio, found.accuracy, found.held_out) == (1, 0.75, 0.75)
