import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulee import Item
from simulee.analysis.evidence import caution
from simulee.analysis.forecast import TERMS, forecast


@given(st.integers(0, 99))
def test_it_is_the_sum_of_its_parts_whatever_is_missing_or_beside_it(seed):
    rng = np.random.default_rng(seed)
    signals = {name: np.where(rng.random(9) < 0.3, np.nan, rng.normal(3, 2, 9)) for name in TERMS}
    signals["class"] = np.r_[np.nan, np.ones(8)]
    parts = forecast(signals)
    difficulty = parts.pop("difficulty")
    assert np.isnan(difficulty).tolist() == [True] + [False] * 8
    assert difficulty[1:] == pytest.approx(sum(parts.values())[1:])
    assert forecast({n: s[3:4] for n, s in signals.items()})["difficulty"][0] == difficulty[3]


@pytest.mark.parametrize("name", TERMS)
def test_each_signal_raises_its_own_part_alone(name):
    found = forecast(dict.fromkeys(TERMS, np.ones(2)) | {name: np.array([1, 2])})
    assert {n for n, (low, high) in found.items() if high > low} == {"difficulty", TERMS[name].part}


SUM = Item("sum", "single_choice", "Which is 3 + 4?", ("seven", "eight"), "A")
FACT = Item("fact", "single_choice", "Who ruled in 1588?", ("Elizabeth", "Mary"), "A")
OPEN = Item("open", "open", "Why does ice float?", keys="It is less dense than water.")


@pytest.mark.parametrize(
    ("items", "said"),
    [
        ([SUM] * 9 + [FACT], None),
        ([Item("n", "numeric", "Halve eight.", keys="4")], None),
        ([SUM, FACT], "not maths, which make up about 50%"),
        ([FACT, OPEN], "not maths and for open questions, which make up about 100%"),
    ],
)
def test_kinds_with_weak_evidence_are_named(items, said):
    assert said in caution(items) if said else caution(items) is None
