import pytest

from simulee.items.media import can_do_without

WORDS = ("Every morning", "Once a week")
ADVICE = "How often should you water a cactus in winter?"


@pytest.mark.parametrize(
    ("question", "spare"),
    [
        (ADVICE, True),
        ("If I get a 3, I must have done something wrong.", True),
        ("Which student sold more tickets than Maria on Monday?", False),
        ("Which type of cell division is taking place in cell number 3?", False),
        ("What kind of cloud forms before a heavy storm?", False),
        ("What kind of triangle have I drawn for you?", False),
        ("How often should you water a plant like Maria's?", False),
        ("How often should you water plant 3 in winter?", False),
        ("How often should you water this plant in winter?", False),
        ("What should you do next in order to stay safe?", False),
        ("Wie oft sollte man diese Pflanze im Winter giessen?", False),
    ],
)
def test_only_general_advice_can_do_without_its_picture(question, spare):
    assert can_do_without(f"{question} [picture: image.png]", WORDS) == spare


@pytest.mark.parametrize(
    ("question", "options", "spare"),
    [
        ("[picture: KEEP OFF GRASS TODAY]\n\nWhat does it say?", WORDS, True),
        ("[picture: sign.png]\n\nWhat does it say?", WORDS, False),
        ("[picture: a red road sign]\n\nWhat does it say?", WORDS, False),
        (f"{ADVICE} [picture: rainfall by month]", WORDS, False),
        (f"{ADVICE} [picture: rainfall.png]", WORDS, False),
        (f"{ADVICE} [picture]", WORDS, False),
        (f"{ADVICE} [picture: image.png]", ("2", "3"), False),
        (f"[picture: image.png] {ADVICE}", WORDS, False),
        (ADVICE, WORDS, False),  # it is elsewhere
    ],
)
def test_only_an_ornament_or_a_picture_of_words_can_be_done_without(question, options, spare):
    assert can_do_without(question, options) == spare
