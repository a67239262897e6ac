import json
import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import sqrtm

import simulee
from simulee.analysis.realism import diversity_kl, fid
from simulee.analysis.shares import compare_shares


@given(st.integers(0, 99), st.integers(1, 6))
def test_fid_is_the_frechet_distance(seed, width):
    a, b = np.random.default_rng(seed).normal([[[0]], [[1]]], [[[1]], [[2]]], (2, 40, width))
    first, second = np.atleast_2d(np.cov(a.T), np.cov(b.T))
    by_root = np.trace(first + second - 2 * sqrtm(first @ second).real)
    assert fid(a, b) == pytest.approx(np.square(a.mean(0) - b.mean(0)).sum() + by_root)


def test_few_wide_embeddings_are_no_distance_from_themselves():
    vectors = np.random.default_rng(0).normal(size=(50, 768))
    assert (fid(vectors, vectors), diversity_kl(vectors, vectors)) == pytest.approx(
        (0, 0), abs=1e-9
    )
    assert diversity_kl(vectors, vectors[[0, 1] * 25]) > 1


def test_answers_like_real_ones_reach_the_floor_and_others_do_not(tmp_path):
    rng, words = (
        random.Random(0),
        ["water", "salt", "heat", "rock", "melts", "dries", "sinks", "it"],
    )

    def written(count, words):
        texts = [" ".join(rng.choices(words, k=3)) for _ in range(count)]
        return pl.DataFrame(
            {"item": [f"q{n % 4}" for n in range(count)], "text": texts, "status": "ok"}
        )

    def measured(responses):
        return simulee.realism(
            responses, tmp_path / "real.csv", "sentence-transformers/all-MiniLM-L6-v2"
        )

    written(200, words).rename({"item": "Item ID"}).write_csv(tmp_path / "real.csv", separator=";")
    like, unlike = measured(written(400, words)), measured(written(100, ["king", "war", "tax"]))
    assert (like.answers, like.items) == (unlike.answers, unlike.items) == (100, 4)
    assert like.simulated.fid.value == pytest.approx(like.real.fid.value, rel=0.3)
    assert unlike.simulated.fid.low > 5 * unlike.real.fid.high
    assert unlike.simulated.mauve.high < 0.1 < 0.7 < like.simulated.mauve.value
    assert like.simulated.mauve.low < like.simulated.mauve.high
    assert "too few" in repr(measured(written(20, words)))
    with pytest.raises(simulee.SimuleeError, match="items include 'other'"):
        measured(written(20, words).with_columns(item=pl.lit("other")))


def test_shares_are_compared_among_distractors_whatever_the_accuracy(tmp_path):
    real = np.random.default_rng(0).dirichlet([1] * 4, 30)
    ids, truth = [f"q{n}" for n in range(30)], tmp_path / "truth.csv"
    items = pl.DataFrame({"id": ids, "type": "single_choice", "key": "B"})
    responses = pl.DataFrame({"item": ids, "probabilities": (real * [1, 50, 1, 1]).tolist()})
    cells = [json.dumps(row) for row in (100 * real).tolist()]
    pl.DataFrame({"id": ids, "option_shares": cells}).write_csv(truth)
    found = compare_shares(items, responses, truth)
    assert (found.pearson.low, found.likeliest.low, found.by_chance) == pytest.approx((1, 1, 1 / 3))
    pl.DataFrame({"id": ids, "option_shares": "[1, 2]"}).write_csv(truth)
    with pytest.raises(simulee.SimuleeError, match="line 2: option_shares must list 4"):
        compare_shares(items, responses, truth)
