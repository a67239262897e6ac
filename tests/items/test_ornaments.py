import pytest

from simulee.items.media import can_do_without

WORDS = ("Every morning", "Once a week")


@pytest.mark.parametrize(
    ("question", "options", "spare"),
    [
        ("How often should you water a cactus in winter? [picture: cactus.png]", WORDS, True),
        ("[picture: KEEP OFF GRASS TODAY]\n\nWhat does it say?", WORDS, True),
        ("[picture: sign.png]\n\nWhat does it say?", WORDS, False),
        ("[picture: photo of a road sign]\n\nWhat does it say?", WORDS, False),
        ("How often should you water this plant in winter? [picture]", WORDS, False),
        ("How often should you water the plant in winter? [picture]", WORDS, False),
        ("Which of two kinds of cell is shown dividing? [picture]", WORDS, False),
        ("Which of two kinds of cell lies at point X? [picture]", WORDS, False),
        ("How many sides of equal length can you count? [picture]", ("2", "3"), False),
        ("Which organ? [picture: a drawing of a heart]", WORDS, False),
        ("[picture] How often should you water a cactus in winter?", WORDS, False),
        ("Wie oft sollte man diese Pflanze im Winter giessen? [picture]", WORDS, False),
        ("How often should you water a cactus in winter?", WORDS, False),  # it is elsewhere
    ],
)
def test_only_an_ornament_or_a_picture_of_words_can_be_done_without(question, options, spare):
    assert can_do_without(question, options) == spare
