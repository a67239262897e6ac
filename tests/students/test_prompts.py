from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulee import Item, ItemType, Population
from simulee.students.prompts import orders, request_for


def choice(*options):
    return Item("q", ItemType.SINGLE_CHOICE, "Which {x}?", options, ("A",))


@given(st.integers(2, 26))
def test_with_no_working_every_option_stands_once_in_every_place(count):
    item = choice(*(f"option text {n}" for n in range(count)))
    for place in zip(*orders(item, working=False), strict=True):
        assert sorted(place) == list(range(count))
    assert orders(item, working=True) == orders(item, working=False)[:1] == [list(range(count))]


@pytest.mark.parametrize(
    ("options", "moving"),
    [
        (("x", "y", "z", "All of the above"), {0, 1, 2}),
        (("x", "y", "z", "none of these."), {0, 1, 2}),
        (("x", "y", "Both of the above", "z"), {0, 1}),
        (("x", "y", "z", "w", "Both A and C"), {1, 3}),
        (("x", "y", "z", "(a), (b) or (c)"), set()),
        (("x", "y", "z", "Same as option B"), {0, 2}),
        (("x", "y", "z", "A & B only"), set()),
        (
            ("Add the previous two terms", "3 m above", "x", "None of the options above"),
            {0, 1, 2},
        ),
        (("A cat and a dog", "Vitamin C", "1 and 2", "Above the line"), {0, 1, 2, 3}),
    ],
)
def test_options_that_lean_on_others_stay_put(options, moving):
    shown = orders(choice(*options), working=False)
    assert {
        place for order in shown for place, option in enumerate(order) if option != place
    } == moving


@pytest.mark.parametrize("working", [True, False])
def test_a_request_shows_the_item_and_nothing_of_its_key_or_id(working):
    item, population = choice("x", "y"), Population(working=working)
    request = request_for(item, population)
    assert request.prompts[0][-1].content == "Which {x}?\nA. x\nB. y"
    assert request == request_for(replace(item, id="other", keys=("B",)), population)
