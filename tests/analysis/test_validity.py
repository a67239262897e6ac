import json
import tracemalloc
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from simulee.analysis import validity
from simulee.errors import SimuleeError

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def sample(n=60):
    rng = np.random.default_rng(1)
    real = rng.normal(size=n)
    return pl.DataFrame(
        {
            "id": [f"{i:03}" for i in range(n)],
            "real": real,
            "difficulty": (real + rng.normal(size=n)).round(1),
            "characters": (100 + 10 * real + rng.normal(0, 20, size=n)).astype(int),
            "grade": ["12" if i % 3 else "4" for i in range(n)],
        }
    )


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory):
    path = tmp_path_factory.mktemp("validity") / "truth.csv"

    def evaluate(items, truth=None, **options):
        (items.select("id", difficulty="real") if truth is None else truth).write_csv(path)
        return validity.evaluate(items, path, **options)

    return evaluate


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.tuples(*[st.integers(2, 6)] * 3), min_size=3, max_size=20))
def test_figures_are_scipys_even_with_ties(evaluate, rows):
    real, forecast, length = np.array([(2, 3, 4), (3, 4, 5), *rows]).T
    items = sample(len(real)).with_columns(real=real, difficulty=forecast, characters=length)
    result = evaluate(items)
    for ours, theirs in (result.pearson, stats.pearsonr), (result.spearman, stats.spearmanr):
        r, baseline = theirs(real, forecast).statistic, theirs(real, length).statistic
        assert ours.forecast.value == pytest.approx(r)
        assert ours.baseline.value == pytest.approx(baseline)
        assert ours.difference.value == pytest.approx(r - baseline)
        assert -1 <= ours.forecast.low <= ours.forecast.high <= 1


def test_intervals_are_scipys_paired_bootstrap(evaluate):
    def figures(real, forecast, length, axis):
        r, baseline = (stats.pearsonr(real, x, axis=axis).statistic for x in (forecast, length))
        return np.array([r, baseline, r - baseline])

    items = sample()
    columns = items.select("real", "difficulty", "characters").to_numpy().T
    theirs = stats.bootstrap(columns, figures, paired=True, method="percentile", rng=0)
    ours = vars(evaluate(items).pearson).values()
    assert [e.low for e in ours] == pytest.approx(theirs.confidence_interval.low, abs=0.03)
    assert [e.high for e in ours] == pytest.approx(theirs.confidence_interval.high, abs=0.03)


def test_the_result_depends_on_the_seed_and_not_on_row_order(evaluate):
    assert evaluate(sample()) == evaluate(sample().reverse()) != evaluate(sample(), seed=1)


def test_p_correct_is_turned_to_point_the_same_way(evaluate):
    items = sample()
    result = evaluate(items, items.select("id", p_correct=0.5 - pl.col("real") / 10))
    assert result.pearson.forecast.value == pytest.approx(evaluate(items).pearson.forecast.value)
    assert "real p_correct (higher is easier)" in str(result)


def test_groups_are_pooled_without_their_means(evaluate):
    offset = (pl.col("grade") == "4") * 50
    items = sample().with_columns(pl.col("real", "difficulty") + offset)
    result = evaluate(items, by="Grade")
    both = pl.col("real", "difficulty")
    for ours, column in (result.pearson, both), (result.spearman, both.rank() / pl.len()):
        centred = items.select((column - column.mean()).over("grade"))
        assert ours.forecast.value == pytest.approx(stats.pearsonr(*centred).statistic)
        assert ours.forecast.high < 0.9
    assert list(result.groups) == ["4", "12"]
    alone = evaluate(items.filter(grade="4"))
    assert result.groups["4"].pearson == alone.pearson


def test_the_group_may_come_from_the_truth_file(evaluate):
    items = sample()
    truth = items.select("id", "grade", difficulty="real")
    assert evaluate(items.drop("grade"), truth, by="grade") == evaluate(items, by="grade")


def test_a_small_group_is_pooled_but_has_no_figure_of_its_own(evaluate):
    result = evaluate(sample(9), by="grade")
    assert (result.n, result.groups["4"].pearson.forecast) == (9, None)
    assert "No figure (4): fewer than 5 items" in str(result)


def test_every_item_left_out_is_shown(evaluate):
    def blank(column, id_):
        return pl.when(pl.col("id") != id_).then(column)

    items = sample().with_columns(
        blank("difficulty", "001"), blank("real", "002"), blank("grade", "003")
    )
    truth = items.select(pl.col("id").replace("007", "7"), difficulty="real")
    result = evaluate(items, truth, by="grade")
    assert result.n == 56
    assert result.left_out == {
        "only_in_run": ("007",),
        "only_in_truth": ("7",),
        "no_forecast": ("001",),
        "no_truth": ("002",),
        "no_group": ("003",),
    }
    assert "1 in the truth file but not in the run: '7'" in str(result)


@pytest.mark.parametrize(
    ("column", "value", "reason", "kept"),
    [
        ("difficulty", 0.1, "the forecast does not vary", ["baseline"]),
        ("characters", 80, "text length does not vary", ["forecast"]),
        ("characters", None, "text length is not known for every item", ["forecast"]),
        ("real", 1.1, "real difficulty does not vary", []),
    ],
)
def test_a_missing_figure_has_a_reason_and_is_never_nan(evaluate, column, value, reason, kept):
    result = evaluate(sample().with_columns(pl.lit(value).alias(column)))
    data = json.loads(json.dumps(asdict(result), allow_nan=False))
    assert data["why_missing"] == reason
    for method in "pearson", "spearman":
        assert [name for name, figure in data[method].items() if figure] == kept
    assert reason in str(result)
    assert "nan" not in str(result).lower()


@pytest.mark.parametrize(
    ("items", "by", "message"),
    [
        (sample(4), None, "needs 5 items.*there are 4"),
        (sample(), "year", "has a column 'year'.*grade"),
        (sample(), "id", "60 items into 60 groups"),
        (sample().drop("characters"), None, "no characters column"),
        (pl.concat([sample(), sample(60)]), None, "repeat an id"),
    ],
)
def test_mistakes_are_named(evaluate, items, by, message):
    with pytest.raises(SimuleeError, match=message):
        evaluate(items, by=by)


def test_ids_that_never_match_are_shown_from_both_sides(evaluate):
    items = sample()
    with pytest.raises(SimuleeError, match=r"there are 0; 60 .*'000'.*'0'"):
        evaluate(items, items.select(pl.col("id").cast(int), difficulty="real"))


def test_a_large_bank_is_resampled_in_bounded_memory(evaluate, monkeypatch):
    monkeypatch.setattr(validity, "RESAMPLES", 200)
    tracemalloc.start()
    try:
        assert evaluate(sample(10_000)).n == 10_000
        assert tracemalloc.get_traced_memory()[1] < 80e6
    finally:
        tracemalloc.stop()


@pytest.mark.skipif(not DATA.exists(), reason="the real data is not here")
@pytest.mark.parametrize(
    ("name", "by", "r"), [("eedi", None, 0.32), ("naep_history", "grade", 0.04)]
)
def test_the_baseline_on_real_data(name, by, r):
    length = pl.col("question").str.len_chars() + pl.col("options").list.join("").str.len_chars()
    items = pl.read_ndjson(DATA / name / "items.jsonl")
    items = items.with_columns(characters=length, difficulty=0.0)
    result = validity.evaluate(items, DATA / name / "truth.jsonl", by)
    assert result.pearson.baseline.value == pytest.approx(r, abs=0.005)
