from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulee import Anchors, Item, SimuleeError
from simulee.analysis import folds, linking
from simulee.analysis.anchors import link_items, match


def world(count, seed=0, signal=1.0):
    """Items in topics of ten, with difficulty partly in their signals and partly in their state."""
    rng = np.random.default_rng(seed)
    seen, hidden, noise = rng.normal(size=(3, count))
    real = signal * (seen + hidden) + 0.6 * noise + 0.3 * rng.normal(size=count).repeat(10)[:count]
    signals = seen + rng.normal(size=count) / 2
    states = np.outer(hidden, rng.normal(size=64)) + rng.normal(size=(count, 64))
    words = ["".join(letters) for letters in rng.choice([*"abcdefgh"], (count, 9))]
    items = [
        Item(f"q{n}", "numeric", word, keys="1", extra={"topic": f"t{n // 10}"})
        for n, word in enumerate(words)
    ]
    return items, signals, states.astype(np.float16), real


@pytest.fixture
def anchors(tmp_path):
    def write(header, rows, **options):
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        (tmp_path / "anchors.csv").write_text("\n".join(lines))
        return Anchors(tmp_path / "anchors.csv", **options)

    return write


@pytest.fixture
def link(anchors):
    def link(count, items, signals, states, real, column="difficulty"):
        rows = [(item.id, value) for item, value in zip(items[:count], real, strict=False)]
        return link_items(match(anchors(f"id,{column}", rows), items), items, signals, states)

    return link


def test_intervals_cover_four_in_five_on_unseen_topics(link):
    covered = []
    for seed in range(8):
        *_, real = made = world(400, seed)
        columns = link(100, *made).columns
        covered += [
            *((columns["difficulty_low"] < real) & (real < columns["difficulty_high"]))[100:]
        ]
        assert np.corrcoef(columns["difficulty"][100:], real[100:])[0, 1] > 0.75
    assert 0.75 < np.mean(covered) < 0.85


@pytest.mark.parametrize(
    ("count", "inputs"),
    [(8, "the class"), (25, "the class and the hidden state")],
)
def test_fewer_anchors_get_fewer_features(count, inputs, link):
    assert link(count, *world(100)).links[0].inputs == inputs


def test_too_few_anchors_and_useless_signals_are_said(link):
    linked = link(4, *world(100))
    assert (linked.links, "needs 5 anchors" in linked.notes[0]) == ([], True)
    verdicts = [str(link(80, *world(100, seed, signal=0)).links[0]) for seed in range(6)]
    assert all(verdict.startswith("Linking does not help") for verdict in verdicts)
    assert str(link(80, *world(100)).links[0]).startswith("Linking helps")


def test_an_anchors_forecast_ignores_its_own_figure_and_its_topics(link):
    *rest, real = world(100)
    before = link(100, *rest, real).columns["difficulty"]
    after = link(100, *rest, real + 50 * (np.arange(100) < 10)).columns["difficulty"]
    assert after[:10] == pytest.approx(before[:10])
    assert after[10:] != pytest.approx(before[10:])


def test_shares_stay_shares_and_run_the_other_way(link):
    *rest, real = world(200)
    shares = (0.55 - 0.2 * real).clip(0, 1)
    linked = link(100, *rest, shares, "p_correct")
    columns = linked.columns
    assert columns["p_real"] == pytest.approx(1 - columns["difficulty"])
    assert np.corrcoef(columns["p_real"], shares)[0, 1] > 0.7
    assert (np.diff([columns[f"p_real{end}"] for end in ("_low", "", "_high")], axis=0) >= 0).all()
    assert (columns["p_real_low"].min(), columns["p_real_high"].max()) == (0, 1)
    assert linked.trusted.all()


def test_grades_are_linked_separately(anchors):
    items, signals, states, real = world(205)
    grades = np.repeat(["4", "8", "12"], [100, 100, 5])
    items = [replace(i, extra=i.extra | {"grade": g}) for i, g in zip(items, grades, strict=True)]
    real += 10 * (grades == "8")
    rows = [(f"q{n}", real[n], grades[n]) for n in range(0, 205, 2)]
    file = anchors("id,difficulty,grade", [*rows, ("q1", 3, "8"), ("gone", 1, "4")])
    linked = link_items(match(file, items), items, signals, states)
    assert [link.group for link in linked.links] == ["grade 4", "grade 8"]
    assert linked.columns["difficulty"][:200] == pytest.approx(real[:200], abs=5)
    assert np.isnan(linked.columns["difficulty"][200:]).all()
    assert linked.matched.unmatched == ("q1 (grade 8)", "gone")
    assert "Not linked in grade 12" in linked.notes[-1]
    assert match(replace(file, by="none"), items).by is None


@pytest.mark.parametrize(
    ("header", "rows", "options", "message"),
    [
        ("id,difficulty", [("q0", 0.2), ("q1", 0.9)], {}, "--higher-is"),
        ("id,p_correct", [("Q-0", 0.2)], {}, "no anchor .* 'Q-0'.* 'q0'"),
        ("id,p_correct,grade", [("q0", 0.2, 4), ("q1", 0.3, 8)], {}, "--by none"),
        ("id,p_correct", [("q0", 0.2)], {"topic": "unit"}, "not a column"),
    ],
)
def test_anchors_that_leave_a_doubt_are_refused(header, rows, options, message, anchors):
    with pytest.raises(SimuleeError, match=message):
        match(anchors(header, rows, **options), world(10)[0])


def test_a_stated_direction_is_followed(anchors):
    items, rows = world(10)[0], [("q0", 0.2), ("q1", 0.9)]
    easier = match(anchors("id,difficulty", rows, higher_is="easier"), items)
    assert (easier.difficulty["q0"], easier.p_correct["q0"]) == (0.8, 0.2)
    harder = match(anchors("id,difficulty", rows, higher_is="harder"), items)
    assert (harder.difficulty["q0"], harder.p_correct) == (0.2, {})


def test_near_twins_share_a_family_even_across_topics():
    texts = [item.question for item in world(60)[0]]
    texts[3] = "Tom says that 7 × 12 is 84 and Katie says that it is 72. Who is right?"
    texts[45] = "Tom says that 6 × 9 is 56, and Katie says that it is 54. Who is right?"
    kin, kind = folds.families(texts, [f"t{n // 10}" for n in range(60)])
    assert (kind, len(set(kin)), kin[0] == kin[49]) == (folds.TOPICS, 5, True)
    kin, kind = folds.families(texts, ["maths"] * 60)
    assert (kind, len(set(kin)), kin[3] == kin[45]) == (folds.NEAR_TWINS, 59, True)


@given(st.lists(st.integers(0, 12), min_size=1, max_size=60), st.integers(1, 10))
def test_folds_hold_every_item_once_and_never_split_a_family(numbers, count):
    kin = np.array(numbers)
    masks = folds.deal(kin, count)
    assert (np.sum(masks, axis=0) == 1).all()
    assert all(mask.any() and not {*kin[mask]} & {*kin[~mask]} for mask in masks)


@settings(max_examples=20)
@given(st.integers(5, 45), st.booleans(), st.booleans())
def test_constant_signals_states_or_anchors_give_finite_forecasts(count, flat_inputs, flat_real):
    _, signals, states, real = world(50)
    real = np.where(np.arange(50) < count, real * (not flat_real), np.nan)
    link = linking.link(
        signals * (not flat_inputs), states * (not flat_inputs), real, np.arange(count)
    )
    assert np.isfinite(link.interval).all()
