import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulee.analysis.forecast import PARTS, forecast
from simulee.analysis.signals import SIGNALS


@given(st.integers(0, 99))
def test_it_is_the_sum_of_its_parts_whatever_is_missing_or_beside_it(seed):
    rng = np.random.default_rng(seed)
    signals = np.where(rng.random((9, 6)) < 0.3, np.nan, rng.normal(3, 2, (9, 6)))
    signals[0], signals[1:, 0] = np.nan, 1
    found = forecast(signals)
    assert np.isnan(found["difficulty"]).tolist() == [True] + [False] * 8
    assert found["difficulty"][1:] == pytest.approx(sum(found[part] for part in PARTS)[1:])
    assert forecast(signals[3:4])["difficulty"][0] == found["difficulty"][3]


@pytest.mark.parametrize(("part", "name"), [(p, n) for p, names in PARTS.items() for n in names])
def test_each_signal_raises_its_own_part_alone(part, name):
    signals = np.ones((2, len(SIGNALS)))
    signals[1, SIGNALS.index(name)] += 1
    assert {n for n, (low, high) in forecast(signals).items() if high > low} == {"difficulty", part}
