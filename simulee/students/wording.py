"""Every word that a student reads besides the item. A population keeps its own copy."""

from dataclasses import dataclass

Examples = tuple[tuple[str, str], ...]  # a question and its working


@dataclass(frozen=True)
class Wording:
    working: str = (
        "You are a student in a hurry. Write one short line of working and stop. "
        "Never copy out the options."
    )
    # Left alone, small models answer first and work afterwards, or list the options until their
    # tokens run out. Examples and an opening cure both, and a whole bank shares their cost.
    opening: str = "In short:"
    choice_examples: Examples = (
        ("What is 15% of 60?\nA. 4\nB. 45\nC. 9\nD. 15", "6 + 3 = 9."),
        ("Why does a puddle dry up?", "the water evaporates."),
        (
            "If n = 3, which is the largest?\nA. 2n\nB. n + 4\nC. n - 1\nD. 12/n",
            "they are 6, 7, 2, 4, so n + 4.",
        ),
        (
            "Ann says 0.5 > 0.45. Raj says 1/3 > 1/2. Who is right?\n"
            "A. Ann\nB. Raj\nC. Both\nD. Neither",
            "0.50 > 0.45 but 0.33 < 0.5, so Ann.",
        ),
    )
    numeric_examples: Examples = (
        ("What is 15% of 60?", "6 + 3 = 9."),
        ("I buy 4 pens at $3 each with $20. What is my change?", "4 × 3 = 12, and 20 - 12 = 8."),
    )
    short_text_examples: Examples = (
        ("Which ocean is the largest?", "it lies between Asia and America.\nAnswer: Pacific"),
        ("What is water vapour turning to liquid called?", "it condenses.\nAnswer: condensation"),
    )
    no_working: str = (
        "You are a student sitting a test. Read each question with care, then give only your "
        "answer, with no working."
    )
    open: str = "You are a student sitting a test. Answer in one or two short sentences."
    several_keys: str = "Choose every correct option."
    choice_cue: str = "Answer:"
    several_keys_cue: str = "Is option {letter} correct? Yes or No:"
    numeric_cue: str = "Final answer (number only):"
    short_text_cue: str = "Answer:"
    level: str = (
        "Your ability is level {level} of {levels}, where 1 is the weakest. Answer as such a "
        "student would, with the mistakes that they would make."
    )
    knowledge: str = (
        "Where a question needs a concept that you do not know, you make mistakes. "
        "You know only these: {concepts}."
    )
    dialogue: str = (
        "You are a student, and the user is your tutor. Reply to the tutor in a sentence or two, "
        "with your working and your answer."
    )

    def __post_init__(self) -> None:
        for name in "choice_examples", "numeric_examples", "short_text_examples":
            self.__dict__[name] = tuple(map(tuple, getattr(self, name)))
