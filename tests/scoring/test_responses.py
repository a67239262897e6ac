import pytest

from simulee import Item, ItemType, Population
from simulee.engine.requests import Reply, Result
from simulee.scoring.responses import judge

CHOICE = Item("q", ItemType.SINGLE_CHOICE, "Which?", ("w", "x", "y", "z"), ("A",))
ONE = Population(ratios=[1])


def verdicts(item, population, replies, marks=None):
    return [v for *_, v in judge(item, population, Result("key", [], replies), marks)]


def read(prompt, law, students=1):
    return Reply(prompt, list(range(students)), "", 0, False, probabilities=[law] * students)


def test_always_saying_a_earns_a_quarter_on_an_item_keyed_a():
    population = Population(students=400, working=False)
    judged = verdicts(CHOICE, population, [read(p, [1, 0, 0, 0], 400) for p in range(4)])
    assert {verdict.expected for verdict in judged} == {0.25}
    assert sum(verdict.score for verdict in judged) / 400 == pytest.approx(0.25, abs=0.07)


def test_a_letter_in_the_working_is_kept_beside_the_one_that_is_read():
    reply = Reply(0, [0], "so the answer is C.", 6, False, probabilities=[[0.6, 0, 0.4, 0]])
    (verdict,) = verdicts(CHOICE, ONE, [reply])
    assert (verdict.choice, verdict.written_choice) == ("A", "C")


def test_rotated_choices_come_back_in_the_banks_letters():
    follows_y = [read(p, [float((place + p) % 4 == 2) for place in range(4)]) for p in range(4)]
    (verdict,) = verdicts(CHOICE, Population(ratios=[1], working=False), follows_y)
    assert (verdict.choice, verdict.probabilities, verdict.score) == ("C", [0, 0, 1, 0], 0)


def test_greedy_students_take_the_likeliest_and_sampled_ones_follow_the_law():
    replies = [read(0, [0.3, 0.6, 0.1, 0], 1000)]
    assert {v.choice for v in verdicts(CHOICE, Population(students=1000), replies)} == {"B"}
    sampled = verdicts(CHOICE, Population(students=1000, temperature=0.7), replies)
    assert sum(v.score for v in sampled) / 1000 == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize(
    ("item", "answer", "cut", "status", "score"),
    [
        (Item("q", ItemType.NUMERIC, "?", keys=("5/4",)), "1 1/4", False, "ok", 1),
        (Item("q", ItemType.NUMERIC, "?", keys=("3",), tolerance=0.2), "3.3", False, "ok", 0),
        (Item("q", ItemType.NUMERIC, "?", keys=("3",)), "", False, "unparsed", None),
        (Item("q", ItemType.NUMERIC, "?", keys=("3",)), "1 + 1 + 3", True, "truncated", None),
        (Item("q", ItemType.SHORT_TEXT, "?", keys=("heart",)), "The heart.", False, "ok", 1),
    ],
)
def test_only_an_answer_that_was_read_is_scored(item, answer, cut, status, score):
    (verdict,) = verdicts(item, ONE, [Reply(0, [0], "working", 96, True, answer, cut)])
    assert (verdict.status, verdict.score, verdict.expected) == (status, score, score)


def test_open_answers_take_the_markers_verdict_and_empty_ones_none():
    item = Item("q", ItemType.OPEN, "Why?", keys=("Because.",))
    replies = [Reply(0, [s], text, 1, False) for s, text in enumerate(["b", " a ", "\n"])]
    marks = Result("marks", [], [read(1, [0.2, 0.8]), read(0, [0.9, 0.1])])
    judged = verdicts(item, Population(students=3), replies, marks)
    assert [(v.score, v.expected) for v in judged] == [(0, 0.2), (1, 0.9), (None, None)]
    failed = verdicts(item, Population(students=3), replies, Result("marks", [], [], "too long"))
    assert {verdict.status for verdict in failed} == {"failed"}


def test_several_keys_are_right_only_if_exactly_they_are_ticked():
    item = Item("q", ItemType.MULTIPLE_KEYS, "?", ("x", "y", "z"), ("A", "C"))
    ticks = [(0.9, 0.9), (0.2, 0.6), (0.7, 0.7)]  # by option, for two students
    replies = [
        Reply(0, [0, 1], "", 0, False, probabilities=[[p, 1 - p] for p in chances], cue=cue)
        for cue, chances in enumerate(ticks)
    ]
    exact, eager = verdicts(item, Population(students=2), replies)
    assert (exact.choice, exact.score, exact.expected) == ("A,C", 1, pytest.approx(0.9 * 0.8 * 0.7))
    assert (eager.choice, eager.score) == ("A,B,C", 0)


@pytest.mark.parametrize(
    ("text", "cut_off", "answer"),
    [
        (" it pumps.\nAnswer: heart\n", False, "heart"),
        (" it pumps.\nAnswer: hea", True, "after the cue"),
        (" it pumps.\nAnswer:", False, "after the cue"),
        ("\nAnswer: lung\nNo, wait.", False, "after the cue"),
    ],
)
def test_an_answer_line_that_closes_the_working_stands(text, cut_off, answer):
    item = Item("q", ItemType.SHORT_TEXT, "Which organ?", keys=("heart",))
    (verdict,) = verdicts(item, ONE, [Reply(0, [0], text, 9, cut_off, "after the cue")])
    assert (verdict.answer, verdict.score) == (answer, answer == "heart")


def test_any_of_a_single_choices_keys_is_right():
    either = Item("q", ItemType.SINGLE_CHOICE, "Which?", CHOICE.options, ("A", "C"))
    (verdict,) = verdicts(either, ONE, [read(0, [0.25, 0.25, 0.5, 0])])
    assert (verdict.choice, verdict.score, verdict.expected) == ("C", 1, 0.75)
