import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logsumexp

from simulee.analysis import irt
from tests.sittings import DATA, needs_data, two_parameter


def public(name):
    long = pl.read_csv(DATA / "irt" / f"{name}_responses.csv")
    return long.pivot("item", index="student", values="correct").drop("student").to_numpy() * 1.0


@needs_data
def test_published_estimates_are_matched():
    published = json.loads((DATA / "irt" / "published_estimates.json").read_text())
    ltm, fit = published["lsat6_2pl_ltm"], irt.fit(public("lsat6"), rasch=False)
    assert [*fit.slope, *fit.difficulty] == pytest.approx(ltm["a"] + ltm["b"], abs=0.01)
    rasch, fit = published["lsat6_rasch_mirt"], irt.fit(public("lsat6"), rasch=True)
    assert -fit.difficulty == pytest.approx(rasch["d"], abs=0.01)
    assert fit.spread**2 == pytest.approx(rasch["theta_variance"], abs=0.01)
    mirt, fit = published["lsat7_2pl_mirt"], irt.fit(public("lsat7"), rasch=False)
    found = [*fit.slope, *(-fit.slope * fit.difficulty), fit.log_likelihood]
    assert found == pytest.approx([*mirt["a"], *mirt["d"], mirt["loglik"]], abs=0.01)


def test_a_short_test_agrees_with_the_mirt_library():
    import mirt

    scores = two_parameter(600, 8)[0]
    theirs = mirt.fit_mirt(scores.astype(int), model="2PL", n_quadpts=41, tol=1e-6).model.parameters
    ours = irt.fit(scores, rasch=False)
    assert ours.slope == pytest.approx(theirs["discrimination"], abs=0.02)
    assert ours.difficulty == pytest.approx(theirs["difficulty"], abs=0.02)


def test_a_long_tests_slopes_are_not_shrunk_and_its_errors_are_the_right_size():
    scores, a, b, ability = two_parameter(1000, 2000)
    fit = irt.fit(scores, rasch=False)
    assert fit.converged
    assert np.median(fit.slope / a) == pytest.approx(1, abs=0.02)
    assert np.corrcoef(fit.difficulty, b)[0, 1] > 0.99
    assert np.abs(fit.ability - ability).mean() < 0.05
    assert np.std((fit.slope - a) / fit.slope_se) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("rasch", [False, True])
def test_errors_equal_those_from_the_likelihoods_numerical_curvature(rasch):
    scores = two_parameter(1000, 4, slopes=(1, 1.5))[0]
    scores[::7, 0] = np.nan
    fit, nodes = irt.fit(scores, rasch=rasch), np.linspace(-6, 6, 61)

    def log_likelihood(x):
        b, a = x[:4, None], x[4:, None]
        right = expit(a * nodes - b if rasch else a * (nodes - b))
        joint = (scores == 1) @ np.log(right) + (scores == 0) @ np.log(1 - right)
        return logsumexp(joint - nodes**2 / 2, axis=1).sum()

    x = np.concatenate([fit.difficulty, [fit.spread] if rasch else fit.slope])
    steps = 1e-3 * np.eye(len(x))
    corners = [(1, 1), (-1, -1), (1, -1), (-1, 1)]
    curvature = [
        [sum(j * k * log_likelihood(x + j * u + k * v) for j, k in corners) / 4e-6 for v in steps]
        for u in steps
    ]
    errors = np.sqrt(np.linalg.inv(-np.array(curvature)).diagonal())
    assert fit.difficulty_se == pytest.approx(errors[:4], rel=0.01)
    if not rasch:
        assert fit.slope_se == pytest.approx(errors[4:], rel=0.01)


@pytest.mark.parametrize("rasch", [False, True])
def test_a_long_tests_short_cut_gives_nearly_the_exact_errors(rasch, monkeypatch):
    scores = two_parameter(500, 150)[0]
    exact = irt.fit(scores, rasch=rasch)
    monkeypatch.setattr(irt, "_EXACT_ERRORS", 0)
    assert irt.fit(scores, rasch=rasch).difficulty_se == pytest.approx(
        exact.difficulty_se, rel=0.06
    )


def test_signs_and_extremes():
    scores, *_, ability = two_parameter(4000, 20)
    draws = np.random.default_rng(1).random((2, 4000))
    scores[:, 0], scores[:, 1] = draws < expit([2 * ability + 1, -ability])
    scores[:, 2], scores[:, 3] = 1, 0
    fit = irt.fit(scores, rasch=False)
    assert (fit.slope[0], fit.difficulty[0], fit.slope[1]) == pytest.approx((2, -0.5, -1), abs=0.15)
    assert np.flatnonzero(np.isnan(fit.difficulty)).tolist() == [2, 3]
    assert fit.information(np.array([0.0]))[0] == pytest.approx(1 / np.mean(fit.ability_se**2), 0.3)


def test_a_perfectly_ordered_class_has_no_estimates():
    scores = (np.linspace(0, 1, 300)[:, None] > np.linspace(0.1, 0.9, 10)).astype(float)
    assert not irt.fit(scores, rasch=True).converged
    assert not irt.fit(scores, rasch=False).converged


@settings(max_examples=15)
@given(st.integers(0, 1000), st.integers(40, 150), st.integers(4, 20))
def test_under_rasch_more_right_answers_mean_an_abler_student_and_an_easier_item(seed, s, i):
    scores = two_parameter(s, i, seed)[0]
    scores = scores[:, irt.varies(scores)]
    fit = irt.fit(scores, rasch=True)
    assert (np.diff(fit.ability[np.argsort(scores.sum(axis=1))]) > -1e-6).all()
    assert (np.diff(fit.difficulty[np.argsort(scores.sum(axis=0))]) < 1e-6).all()
