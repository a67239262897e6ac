"""Statistics and flags from real students' answers."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.special import expit

import simulee
from simulee import Item
from simulee.analysis import classical, statistics
from simulee.analysis.matrix import Matrix
from simulee.analysis.study import study
from tests.sittings import DATA, choices, needs_data, sitting, two_parameter


def flags(found):
    return [[finding.flag for finding in findings] for findings in found.findings]


def test_classical_figures_follow_their_formulas():
    scores = two_parameter(100, 12)[0]
    picked, total = choices(scores), scores.sum(axis=1)
    found = study(sitting(picked))
    assert found.items["p_correct"].to_numpy() == pytest.approx(scores.mean(axis=0))
    corrected = [np.corrcoef(item, total - item)[0, 1] for item in scores.T]
    assert found.items["point_biserial"].to_list() == pytest.approx(corrected)
    of_b = np.corrcoef(picked[:, 0] == "B", total - scores[:, 0])[0, 1]
    assert (found.statistics.option_r[1], found.picked[1]) == pytest.approx(
        (of_b, np.mean(picked[:, 0] == "B"))
    )
    covariance = np.cov(scores.T)
    alpha = 12 / 11 * (1 - covariance.trace() / covariance.sum())
    assert found.statistics.alpha == pytest.approx(alpha)
    assert found.statistics.sem == pytest.approx(total.std(ddof=1) * (1 - alpha) ** 0.5)
    assert found.groups.picked.reshape(5, 12, 4).sum(axis=2) == pytest.approx(np.ones((5, 12)))


def test_the_upper_lower_index_takes_27_per_cent_at_each_end():
    scores = np.random.default_rng(0).random((100, 3))
    ranked = scores[np.argsort(scores.sum(axis=1))]
    expected = ranked[-27:].mean(axis=0) - ranked[:27].mean(axis=0)
    matrix = replace(Matrix.of(sitting(choices(scores))), scores=scores)
    assert classical.upper_lower(matrix) == pytest.approx(expected)


def test_totals_count_each_item_for_its_points():
    scores, points = two_parameter(60, 5)[0], np.array([1, 1, 2, 10, 10])
    plain = sitting(choices(scores))
    entries = (replace(e, points=p) for e, p in zip(plain.entries, points, strict=True))
    found, total = study(replace(plain, entries=tuple(entries))), scores @ points
    alpha = 5 / 4 * (1 - (scores * points).var(axis=0).sum() / total.var())
    assert found.statistics.sem == pytest.approx(total.std(ddof=1) * (1 - alpha) ** 0.5)
    assert found.students["score"].to_numpy() == pytest.approx(total / 24)
    rest = total - 10 * scores[:, 4]
    assert found.items["point_biserial"][4] == pytest.approx(np.corrcoef(scores[:, 4], rest)[0, 1])


@pytest.mark.parametrize("seed", range(8))
def test_a_wrong_key_on_an_item_that_nearly_everyone_gets_is_found(seed):
    picked = choices(two_parameter(100, 12, seed)[0])
    picked[:, 0] = np.random.default_rng(seed).choice([*"ABCD"], 100, p=[0.94, 0.01, 0.03, 0.02])
    assert study(sitting(picked, keys="B" + "A" * 11)).items["likelier_key"][0] == "A"


def test_omitted_is_wrong_and_not_given_is_nothing():
    picked = choices(two_parameter(40, 6)[0])
    picked[:, 0], picked[:, 1] = ["A"] * 20 + [""] * 20, ["A"] * 20 + ["-"] * 20
    items = study(sitting(picked)).items
    assert items["p_correct", "ok", "omitted"].rows()[:2] == [(0.5, 20, 20), (1.0, 20, 0)]
    assert items["irt_note"][1] == "given to fewer than 30 students"


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(1, 60), st.integers(1, 7), st.floats(0, 0.5))
def test_any_small_class_is_analysed_and_its_order_changes_nothing(seed, students, items, gaps):
    rng = np.random.default_rng(seed)
    picked = choices(two_parameter(students + 1, items, seed)[0], seed)
    picked[1:][rng.random((students, items)) < gaps] = rng.choice(["", "-"])
    first, second = (study(sitting(rows)) for rows in (picked, rng.permutation(picked)))
    words = ["flags", "flag_reasons"]  # a figure may round either way
    assert_frame_equal(first.items.drop(words), second.items.drop(words), abs_tol=1e-4)
    assert first.groups.correct == pytest.approx(second.groups.correct, nan_ok=True)


@pytest.mark.parametrize(("students", "left_out"), [(9, 4), (10, 2), (30, 1), (200, 0)])
def test_a_class_too_small_for_a_statistic_leaves_it_out_with_the_reason(students, left_out):
    found = study(sitting(choices(two_parameter(students, 15)[0])))
    assert len(found.statistics.left_out) == left_out
    assert all(f"there are {students}" in why for why in found.statistics.left_out.values())
    columns = found.items["two_pl_a", "rasch_b", "point_biserial", "upper_lower"]
    assert [column.count() == 0 for column in columns] == [n < left_out for n in range(4)]


def test_a_class_that_is_too_regular_has_no_model():
    ordered = (np.linspace(0, 1, 300)[:, None] > np.linspace(0.1, 0.9, 10)).astype(float)
    assert "too regular" in study(sitting(choices(ordered))).statistics.left_out[statistics.RASCH]
    assert len(study(sitting(np.full((300, 5), "A"))).statistics.left_out) == 4


def test_booklets_get_a_common_scale_and_no_alpha():
    scores, _, b, _ = two_parameter(600, 30, slopes=(1, 1))
    picked = choices(scores)
    picked[:300, :10] = picked[300:, 20:] = "-"
    found = study(sitting(picked))
    assert "score on every item" in found.statistics.left_out[statistics.RELIABILITY]
    assert found.items["rasch_b"].to_numpy() == pytest.approx(b, abs=0.6)


def test_each_planted_fault_gets_its_flag_and_sound_items_get_none():
    scores, _, b, ability = two_parameter(800, 30, slopes=(1, 1.2))
    rng, picked = np.random.default_rng(1), choices(scores)

    def right(slope, difficulty):
        return rng.random(800) < expit(slope * (ability - difficulty))

    picked[:, 0] = choices(right(1.2, -0.3))
    picked[:, 1] = np.where(right(1.5, -0.5), rng.choice([*"AB"], 800), rng.choice([*"CD"], 800))
    picked[:, 2] = choices(right(-0.3, 0))
    picked[:, 3] = np.where(right(1.2, 1.8), "A", rng.choice([*"BBBBBBCD"], 800))  # a fair trap
    picked[:, 4] = "A"
    picked[:, 5] = np.where(right(1, 0), "A", rng.choice([*"BC"], 800))
    found = study(sitting(picked, keys="C" + "A" * 29))
    assert flags(found)[:6] == [
        ["suspect_key", "negative_discrimination", "too_hard"],
        ["two_answers"],
        ["negative_discrimination"],
        ["too_hard"],
        ["too_easy"],
        ["unused_distractor"],
    ]
    assert found.items["likelier_key"].drop_nulls().to_list() == ["A"]
    assert found.items["irt_note"][4].startswith("too easy to estimate")
    assert found.items["two_pl_a"].count() == 29
    assert not any(flags(found)[i] for i in range(6, 30) if abs(b[i]) < 1)


def test_a_missing_tick_in_a_key_of_several_and_a_repeated_key_are_flagged():
    scores = two_parameter(200, 12, seed=2)[0]
    picked = choices(scores).astype("U5")
    easiest = scores[:, scores.mean(axis=0).argmax()]
    picked[:, 0] = np.where(easiest > 0, "A,B,D", "A,B")
    items = [entry.item for entry in sitting(picked).entries]
    items[0] = Item("q0", "multiple_keys", "Which?", [*"wxyz"], ("A", "B"))
    items[1] = replace(items[1], options=("w", "x", "w", "z"))
    found = study(sitting(picked, items=items))
    assert found.items["likelier_key"][0] == "A | B | D"
    assert "C reads exactly like the key" in found.items["flag_reasons"][1]


@needs_data
def test_sat12s_item_32_alone_has_a_suspect_key():
    items = simulee.analyse(DATA / "irt" / "sat12_responses.csv").items
    assert items.drop_nulls("likelier_key")["id", "likelier_key"].rows() == [("32", "C")]
