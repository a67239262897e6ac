from hypothesis import given
from hypothesis import strategies as st

from serve.conversation import Chat, student_named
from simulee import Population, Student

CLASS = Population("upper", "lower", ratios=[0.3], temperature=0.7, seed=4, max_tokens=50)


def request_of(turns, model="s1", **options):
    messages = [{"role": role, "content": text} for role, text in turns]
    return Chat(model=model, messages=messages, **options).request(CLASS, has_tutor=True)


@given(st.lists(st.sampled_from(["system", "developer", "user", "assistant"]), max_size=8))
def test_any_order_of_turns_alternates_and_loses_nothing(roles):
    turns = [(role, f"<{n}>") for n, role in enumerate([*roles, "user"])]
    rules, *spoken = request_of(turns).prompts[0]
    assert [turn.role for turn in spoken] == ["user", "assistant"] * (len(spoken) // 2) + ["user"]
    for role, text in turns:
        (holder,) = [turn for turn in (rules, *spoken) if text in turn.content]
        assert holder.role == role.replace("developer", "system")


def test_the_populations_settings_are_the_defaults():
    request = request_of([("user", [{"type": "text", "text": "Hi"}])])
    (student,) = request.students
    assert (student.ratio, student.temperature, student.seed, request.max_tokens) == (
        0.3,
        0.7,
        4,
        50,
    )
    assert [turn.content for turn in request.prompts[0]] == [CLASS.wording.dialogue, "Hi"]


def test_the_tutor_is_the_upper_bound_and_is_not_told_that_it_is_a_student():
    request = request_of([("user", "Hi")], "tutor")
    assert request.students[0].ratio == 1
    assert request.prompts[0][0].content.startswith("You are a tutor")


def test_a_students_persona_is_its_own():
    population = Population(students=[Student("ann", 0.2, persona="You add denominators.")])
    told = [student_named(name, population, True).persona for name in ("ann", "tutor", "ratio=1")]
    assert told == ["You add denominators.", "", ""]
