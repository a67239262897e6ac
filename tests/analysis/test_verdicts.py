from dataclasses import replace

import pytest

from simulee import Item, Population
from simulee.analysis.verdicts import Vote, disputed, incompetence, suspect_key, vote
from simulee.engine.requests import Reply, Result

ITEM = Item("q", "single_choice", "Which?", ("w", "x", "y"), "A")


def reply(students, upper, tokens=10, prompt=0):
    return Reply(
        prompt, students, "", tokens, False, "", False, [[1, 0, 0]] * len(students), 0, upper
    )


def test_the_vote_is_the_upper_bounds_reading_weighted_by_ratio():
    population = Population(ratios=[0.25, 1, 0.75])
    result = Result("k", [], [reply([0], [0, 0, 1], 3), reply([2, 1], [0, 1, 0], 20)])
    assert vote(ITEM, population, result) == Vote("B", 0.875, 20)
    assert vote(replace(ITEM, extra={"media": "a picture"}), population, result) is None
    assert vote(replace(ITEM, options=("True", "False")), population, result) is None
    assert vote(ITEM, Population(ratios=[0]), Result("k", [], [reply([0], None)])) is None


def test_with_no_working_a_liking_for_one_letter_is_no_vote():
    always_a = Result("k", [], [reply([0], [1, 0, 0], 0, prompt) for prompt in range(3)])
    found = vote(ITEM, Population(ratios=[1], working=False), always_a)
    assert found.share == pytest.approx(1 / 3)
    assert disputed([replace(ITEM, keys=("B",))], {"q": found}) == []


@pytest.mark.parametrize(
    ("voted", "look", "flagged"),
    [
        (Vote("B", 0.6, 90), [0, 1, 0], True),
        (Vote("B", 1.0, 5), [1, 0, 0], False),
        (Vote("B", 1.0, 5), [0, 0, 1], False),
        (Vote("B", 0.8, 5), None, True),
        (Vote("B", 0.8, 90), None, False),
        (Vote("B", 0.6, 5), None, False),
    ],
)
def test_a_second_look_decides_and_without_one_the_vote_must_be_firm(voted, look, flagged):
    found = suspect_key(ITEM, voted, look and reply([0], look))
    assert [finding.likelier_key for finding in found] == ["B"] * flagged


def test_a_class_that_cannot_do_the_bank_disputes_no_key():
    items = [replace(ITEM, id=str(n)) for n in range(10)]
    for agreeing, doubted in (7, 3), (3, 0):
        votes = {str(n): Vote("AB"[n >= agreeing], 1, 5) for n in range(10)}
        assert len(disputed(items, votes)) == doubted
    assert "agrees with only 3 of 10" in incompetence(items, votes)
